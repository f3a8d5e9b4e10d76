package cli_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func TestCall(t *testing.T) {
	u := clitest.New(t, "")
	u.OK("call", "write", "path=a.txt", "content=x=1\n")
	u.OK("call", "edit", `{"path":"a.txt","edits":[{"oldText":"1","newText":"2"}]}`)
	Contains(t, u.OK("call", "read", "path=a.txt", "--json"), `{"content":[{"type":"text","text":"x=2\n"}],"details":{`, `"isError":false`)
	Contains(t, u.OK("call", "exec", "command=sleep 0.1; echo $A", "env.A=set", "background=true"), "set\n")
	failure, _ := u.Run(1, "call", "read", "path=absent")
	Contains(t, failure, "does not exist")
	for _, args := range [][]string{{"call"}, {"call", "nope"}, {"call", "read"}, {"call", "read", "a.txt"}, {"call", "read", "{"}, {"nope"}, {"tools", "nope"}, {"--config", "absent", "tools"}} {
		if _, problem := u.Run(2, args...); problem == "" {
			t.Errorf("%v fails in silence", args)
		}
	}
	Contains(t, u.OK("log"), "cli   edit", "allowed", "does not exist")
	Contains(t, u.OK("undo", "--list"), "edit", "a.txt")
	u.OK("undo")
	u.Holds("a.txt", "x=1\n")
	u.Put("a.txt", "mine")
	_, refusal := u.Run(1, "undo", "1")
	Contains(t, refusal, "a.txt has changed")

	u.OK("call", "--session", "s", "read", "path=a.txt")
	u.Put("a.txt", "newer")
	u.Run(1, "call", "--session", "s", "write", "path=a.txt", "content=")
}

func TestToolsHelpAndCompletion(t *testing.T) {
	u := clitest.New(t, `{tools:{deny:["exec"],toolSearch:false}}`)
	listed, notice := u.Run(0, "tools", "--json")
	Lacks(t, listed, `"name":"exec"`)
	if strings.Count(notice, "\n") != 1 || !strings.Contains(notice, "tools.toolSearch") {
		t.Errorf("the notice is %q", notice)
	}
	Contains(t, u.OK("tools", "--all"), "not offered: it is denied by tools.deny")
	Contains(t, u.OK("tools", "edit"), "edits[].oldText", "chela call edit path=")
	Contains(t, u.OK("completion", "bash"), "__start_chela")
	Contains(t, u.OK("__complete", "call", "process", "action="), "action=send-keys")
	Contains(t, u.OK("--version"), "chela version")
	u.Run(1, "call", "exec", "command=true")
	if content, failed := u.MCP(nil).Call("exec", Args{"command": "true"}); !failed || !strings.Contains(content, "tools.deny") {
		t.Errorf("over MCP, a denied tool gives %q", content)
	}
}

func TestHomeIsNoWorkspace(t *testing.T) {
	u := clitest.New(t, "")
	u.Workspace = u.UserHome
	u.OK("call", "write", "path=a", "content=x")
	u.Holds(".chela/workspace/a", "x")
	asked, _ := u.Run(1, "--workspace", u.UserHome, "call", "write", "path=.profile", "content=x")
	Contains(t, asked, "approval")
}

func TestLogFollows(t *testing.T) {
	u := clitest.New(t, "")
	follower := u.Command("log", "--follow", "--json")
	out, err := follower.StdoutPipe()
	Check(t, err)
	Check(t, follower.Start())
	lines := bufio.NewScanner(out)
	for _, path := range []string{".", "./"} {
		u.OK("call", "read", "path="+path)
		lines.Scan()
		Contains(t, lines.Text(), `"door":"cli"`, `"args":{"path":"`+path+`"}`, `"decision":"allowed"`, "durationMs")
	}
	Check(t, follower.Process.Signal(os.Interrupt))
	Check(t, follower.Wait())
}

func TestKilledPatchIsRolledBack(t *testing.T) {
	u := clitest.New(t, "")
	patch := "*** Begin Patch\n"
	for i := range 400 {
		u.Put(fmt.Sprint("f", i), "old\n")
		patch += fmt.Sprintf("*** Update File: f%d\n-old\n+new\n", i)
	}
	before := u.Tree()
	args, _ := json.Marshal(Args{"input": patch + "*** End Patch"})
	for range 20 {
		patcher := u.Command("call", "apply_patch", string(args))
		Check(t, patcher.Start())
		for limit := time.Now().Add(time.Minute); u.Get("f0") == "old\n"; { // a pause would miss the moment
			if time.Now().After(limit) {
				t.Fatal("the patch never began")
			}
		}
		_ = patcher.Process.Kill()
		_ = patcher.Wait()
		halfway := u.Get("f399") == "old\n"
		if shown := u.OK("call", "read", "path=f0"); shown == "new\n" && !halfway {
			u.OK("undo")
		}
		if !maps.Equal(u.Tree(), before) {
			t.Fatal("the workspace is not as it was")
		}
		if halfway {
			return
		}
	}
	t.Fatal("the patch was never caught halfway")
}

func TestSchemasKeepToTheCommonSubset(t *testing.T) {
	u := clitest.New(t, "")
	var lint func(path string, schema map[string]any)
	lint = func(path string, schema map[string]any) {
		for key, value := range schema {
			if !slices.Contains([]string{"type", "description", "enum", "items", "properties", "required"}, key) || value == nil {
				t.Errorf("%s has %s: %v", path, key, value)
			}
		}
		kind, _ := schema["type"].(string)
		if kind == "" || schema["enum"] != nil && kind != "string" {
			t.Errorf("%s has the type %v", path, schema["type"])
		}
		if items, _ := schema["items"].(map[string]any); kind == "array" {
			lint(path+"[]", items)
		}
		properties, _ := schema["properties"].(map[string]any)
		for name, property := range properties {
			lint(path+"."+name, property.(map[string]any))
		}
	}
	var tools []struct {
		Name        string
		InputSchema map[string]any
	}
	Check(t, json.Unmarshal([]byte(u.OK("tools", "--all", "--json")), &tools))
	for _, each := range tools {
		if lint(each.Name, each.InputSchema); each.InputSchema["type"] != "object" {
			t.Errorf("the root of %s is no object", each.Name)
		}
	}
	if offered := u.OK("tools", "--json"); offered != u.OK("tools", "--json") || len(offered) > 20_000 {
		t.Errorf("the list of %d bytes varies or is too long", len(offered))
	}
}
