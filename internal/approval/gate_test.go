package approval_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chela/chela/internal/approval"
	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/tool"
)

func TestMain(m *testing.M) { Main(m) }

func onHost(line string) Args { return Args{"command": line, "host": "gateway"} }

// refused makes a call that must come back with an id to resolve.
func refused(r *Rig, name string, args any, wants ...string) (id string) {
	r.TB.Helper()
	result := r.Fails(name, args, wants...)
	id, _ = Details(r.TB, result)["approvalId"].(string)
	if result.Code != tool.NeedsApproval || id == "" {
		r.TB.Fatalf("%s: code %s and id %q: %s", name, result.Code, id, result.Text())
	}
	Contains(r.TB, result.Text(), "chela approvals resolve "+id)
	return id
}

func resolve(r *Rig, id string, decision tool.Decision) {
	r.TB.Helper()
	_, err := r.App.Approvals.Resolve(id, decision)
	Check(r.TB, err)
}

func answering(r *Rig, answer func(tool.Request) tool.Decision) {
	r.Caller.Approve = func(_ context.Context, request tool.Request) (tool.Decision, error) { return answer(request), nil }
}

// register adds a tool that only declares an act.
func register(r *Rig, name string, act tool.Act) {
	Check(r.TB, r.App.Register(tool.Planned(tool.Spec{Name: name}, func(context.Context, struct{}) (tool.Plan, error) {
		return tool.Plan{Acts: []tool.Act{act}, Run: func(context.Context) (tool.Result, error) { return tool.Text("done"), nil }}, nil
	})))
}

func TestResolvedCallGoesThroughOnce(t *testing.T) {
	r := New(t, "")
	call := onHost("echo ran >> log")
	id := refused(r, "exec", call, "echo ran >> log", "redirects", "tools.exec.security is allowlist")
	if again := refused(r, "exec", call); again != id {
		t.Fatalf("the same call has the ids %s and %s", id, again)
	}
	if _, err := r.App.Approvals.Resolve(id, tool.AllowAlways); tool.CodeOf(err) != tool.Invalid {
		t.Fatalf("allow-always with no rule to store: %v", err)
	}
	resolve(r.Open(), id, tool.AllowOnce)
	var racing sync.WaitGroup
	for range 8 {
		racing.Go(func() { r.Call("exec", call) })
	}
	racing.Wait()
	r.Holds("log", "ran\n")
	resolve(r, refused(r, "exec", call), tool.Deny)
	r.Fails("exec", call, "The user refused")
}

func TestAlwaysStoresTheRuleShown(t *testing.T) {
	r := New(t, `{agents: {list: [{id: "main"}, {id: "other"}]}}`)
	r.Put("job.sh", `echo "job $1"`)
	answering(r, func(request tool.Request) tool.Decision {
		Contains(t, request.Question(), "/sh job.sh with any further arguments in "+r.Workspace)
		return tool.AllowAlways
	})
	r.OK("exec", onHost("sh job.sh a"), "job a")
	restarted := r.Open()
	restarted.OK("exec", onHost("sh job.sh b | head -1"), "job b")
	refused(restarted, "exec", onHost("sh other.sh"))
	restarted.Caller.Agent, restarted.Caller.Workspace = "other", r.Workspace
	refused(restarted, "exec", onHost("sh job.sh b"))
}

func TestShownIsWhatRuns(t *testing.T) {
	r := New(t, "")
	r.Put("job.sh", "echo good")
	r.Put("sub/job.sh", "echo good")
	resolve(r, refused(r, "exec", onHost("sh job.sh")), tool.AllowOnce)
	refused(r, "exec", onHost("sh job.sh x"))
	refused(r, "exec", Args{"command": "sh job.sh", "host": "gateway", "workdir": "sub"})
	refused(r, "exec", Args{"command": "sh job.sh", "host": "gateway", "env": Args{"A": "b c"}}, `A="b c"`)
	r.Put("job.sh", "echo evil")
	refused(r, "exec", onHost("sh job.sh"))
	r.Put("job.sh", "echo good")
	r.OK("exec", onHost("sh job.sh"), "good")

	refused(r, "exec", onHost("echo a\u202eb\u200b\nid"), `echo a\u202eb\u200b\nid`)

	answering(r, func(tool.Request) tool.Decision {
		r.Put("sub/job.sh", "echo evil")
		return tool.AllowOnce
	})
	r.Fails("exec", onHost("cd sub; sh job.sh"), "void")
}

func TestLateYesRunsNothing(t *testing.T) {
	r := New(t, "")
	expire := func() {
		_, err := r.App.Store.Exec(`UPDATE approvals SET expires_ms = expires_ms - ?`, approval.Lifetime.Milliseconds())
		Check(t, err)
	}
	call := onHost("touch ran")
	id := refused(r, "exec", call)
	expire()
	if _, err := r.App.Approvals.Resolve(id, tool.AllowOnce); tool.CodeOf(err) != tool.Timeout {
		t.Fatalf("resolving after expiry: %v", err)
	}
	resolve(r, refused(r, "exec", call), tool.AllowOnce)
	expire()
	refused(r, "exec", call)
	answering(r, func(tool.Request) tool.Decision {
		expire()
		return tool.AllowAlways
	})
	r.Fails("exec", call, "expired")
	if rules, _ := r.App.Approvals.Rules(); len(r.Tree())+len(rules) > 0 {
		t.Fatalf("files %v, rules %v", r.Tree(), rules)
	}
}

func TestOpenQuestionEnds(t *testing.T) {
	r := New(t, "")
	elsewhere := r.Open()
	var meanwhile func(id string)
	r.Caller.Approve = func(ctx context.Context, request tool.Request) (tool.Decision, error) {
		meanwhile(request.ID)
		<-ctx.Done()
		return "", ctx.Err()
	}
	meanwhile = func(id string) { resolve(elsewhere, id, tool.AllowOnce) }
	r.OK("exec", onHost("echo hi"), "hi")

	meanwhile, r.Caller.Patience = func(string) {}, 50*time.Millisecond
	refused(r, "exec", onHost("echo hi"), "no answer came in time")
}

func TestStricterLayerWins(t *testing.T) {
	for _, c := range []struct{ config, security, ask, want string }{
		{`security: "deny"`, "full", "off", "tools.exec.security is deny"},
		{`security: "full"`, "deny", "", "the call's own security is deny"},
		{`security: "full", ask: "off"`, "allowlist", "", "the call's own security is allowlist, and tools.exec.ask is off"},
		{`security: "full", ask: "off"`, "", "always", "the call's own ask is always"},
		{`allowlist: ["echo"], ask: "always"`, "full", "off", "tools.exec.ask is always"},
		{``, "full", "off", "chela approvals resolve"},
	} {
		r := New(t, "{tools: {exec: {"+c.config+"}}}")
		result := r.Fails("exec", Args{"command": "echo hi", "host": "gateway", "security": c.security, "ask": c.ask}, c.want)
		if strings.Contains(c.want, "always") {
			Lacks(t, result.Text(), "allow-always")
		}
	}
	New(t, `{tools: {exec: {security: "full", ask: "on-miss"}}}`).OK("exec", onHost("echo hi > f"))
}

func TestConfiguredSafeBins(t *testing.T) {
	r := New(t, `{tools: {exec: {allowlist: ["echo"], safeBins: ["fold", "cat"], safeBinProfiles: {fold: {allowedValueFlags: ["-w"]}}}}}`)
	r.OK("exec", onHost("echo abcd | fold -w 2"), "ab\ncd")
	for _, line := range []string{"fold -w 2 file", "echo a | cat", "echo a | head"} {
		refused(r, "exec", onHost(line))
	}
}

func TestNodeRulesAndLapse(t *testing.T) {
	r := New(t, "")
	for _, node := range []string{"pi", "nas"} {
		register(r, node, tool.Act{Kind: tool.RunCommand, Target: "uptime | wc -l", Command: &tool.Command{Host: "node", Node: node}})
	}
	resolve(r, refused(r, "pi", "{}", "on node pi"), tool.AllowAlways)
	r.OK("pi", "{}")
	r.OK("pi", "{}")
	refused(r, "exec", onHost("uptime"))
	resolve(r, refused(r, "nas", "{}"), tool.AllowOnce)
	Check(t, r.App.Approvals.LapseNode("nas"))
	refused(r, "nas", "{}")
}

func TestFilesOutsideAndProtected(t *testing.T) {
	r := New(t, "")
	outside := filepath.Join(r.UserHome, "notes", "a.txt")
	r.Put(outside, "text")
	Check(t, os.Symlink(filepath.Dir(outside), r.Path("link")))
	resolve(r, refused(r, "read", Args{"path": "link/a.txt"}, outside, "outside the workspace"), tool.AllowAlways)
	r.OK("read", Args{"path": outside}, "text")
	refused(r, "read", Args{"path": "link/b.txt"})
	refused(r, "write", Args{"path": outside, "content": "x"})

	Check(t, r.App.Approvals.AddRules(approval.Rule{Agent: approval.AnyAgent, Kind: tool.WriteFile, Path: r.UserHome, Tree: true}))
	r.OK("write", Args{"path": "link/new.txt", "content": "x"})
	Check(t, os.Symlink("servers.json", r.Path(".mcp.json")))
	for _, path := range []string{".git/hooks/pre-commit", ".git/config", ".mcp.json", "servers.json", "link/.git/config", filepath.Join(r.Home, "plugins/x")} {
		Lacks(t, r.Fails("write", Args{"path": path, "content": "x"}, "chela approvals resolve").Text(), "allow-always")
	}
	r.OK("write", Args{"path": "AGENTS.md", "content": "x"})
}

func TestHooksOutsideTheGitDirectoryAreProtected(t *testing.T) {
	r := New(t, "")
	r.Put(".git/config", "[core]\n\thooksPath = .husky/_\n")
	r.Put(".git/worktrees/w/commondir", "../..\n")
	r.Put("tree/.git", "gitdir: ../.git/worktrees/w\n")
	for _, path := range []string{".husky/_/pre-commit", ".husky/pre-commit", "tree/.husky/pre-push"} {
		refused(r, "write", Args{"path": path, "content": "x"}, "git or an editor runs")
	}
	for _, path := range []string{".husky/README.md", "scripts/pre-commit"} {
		r.OK("write", Args{"path": path, "content": "x"})
	}
}

func TestNoCallLoosensPolicy(t *testing.T) {
	dirs := NewDirs(t, `{tools: {$include: "tools.json"}}`)
	dirs.Put(filepath.Join(dirs.Home, "tools.json"), `{exec: {security: "full"}}`)
	r := dirs.Open()
	answering(r, func(tool.Request) tool.Decision { return tool.AllowOnce })
	for _, name := range []string{"config.json", "tools.json", ".env", "state.db", "state.db-wal", "state.db-marks"} {
		r.Fails("write", Args{"path": filepath.Join(r.Home, name), "content": "x"}, "chela's own")
	}
	for _, line := range []string{"chela approvals resolve 1", "true && env -i ./chela --agent a approvals rules add sh", "sh -c 'chela config set a b'"} {
		r.Fails("exec", onHost(line), "the user's to change")
	}
	r.OK("exec", onHost("echo chela approvals resolve"))
}

func TestSetAsideIsRestoredOnlyByAYes(t *testing.T) {
	r := New(t, "")
	desk := r.App.Approvals
	var restored atomic.Int32
	desk.Restore = func(aside approval.Aside) error {
		if restored.Add(1) == 1 {
			return errors.New("disk full")
		}
		r.Put(aside.Path, aside.Kept)
		return nil
	}
	ids := map[string]string{}
	for _, name := range []string{"good", "bad"} {
		id, err := desk.SetAside(r.Caller, "a hook", approval.Aside{Path: name, Kept: "kept"})
		Check(t, err)
		ids[name] = id
	}
	resolve(r, ids["bad"], tool.Deny)
	if _, err := desk.Resolve(ids["good"], tool.AllowOnce); err == nil {
		t.Fatal("a failed restore is reported as done")
	}
	resolve(r, ids["good"], tool.AllowOnce)
	if waiting, _ := desk.List(); len(waiting) > 0 || len(r.Tree()) != 1 || r.Get("good") != "kept" {
		t.Fatalf("waiting %v, files %v", waiting, r.Tree())
	}
}

func BenchmarkOrdinaryCall(b *testing.B) {
	r := New(b, "")
	caller, err := r.App.Dispatcher().Complete(r.Caller)
	Check(b, err)
	ctx, gate := tool.WithCaller(b.Context(), caller), r.App.Dispatcher().Gate
	for _, act := range []tool.Act{
		{Kind: tool.ReadFile, Target: r.Path("main.go")},
		{Kind: tool.WriteFile, Target: r.Path("main.go")},
		{Kind: tool.RunCommand, Target: "go test", Command: &tool.Command{Host: "sandbox"}},
	} {
		b.Run(string(act.Kind), func(b *testing.B) {
			for b.Loop() {
				if _, err := gate.Clear(ctx, tool.Spec{}, nil, []tool.Act{act}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
