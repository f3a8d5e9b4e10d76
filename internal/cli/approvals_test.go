package cli_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

// onlyApproval returns the id of the one request that waits.
func onlyApproval(u *clitest.User) string {
	u.TB.Helper()
	var waiting []struct{ ID string }
	Check(u.TB, json.Unmarshal([]byte(u.OK("approvals", "list", "--json")), &waiting))
	if len(waiting) != 1 {
		u.TB.Fatalf("waiting: %v", waiting)
	}
	return waiting[0].ID
}

func TestApprovalsFromAnotherTerminal(t *testing.T) {
	u := clitest.New(t, "")
	call := []string{"call", "exec", "command=echo hi", "host=gateway"}
	refusal, _ := u.Run(1, call...)
	id := onlyApproval(u)
	Contains(t, refusal, id)
	Contains(t, u.OK("approvals", "list"), id, "run echo hi", "would add the rule")
	Contains(t, u.OK("approvals", "rules"), "No rules")

	model := *u
	model.Env = append(u.Environ(), "CHELA_SHELL=exec")
	_, problem := model.Run(1, "approvals", "resolve", id)
	Contains(t, problem, "is for the user")
	u.Run(2, "approvals", "resolve", id, "perhaps")
	u.Run(1, "approvals", "resolve", "nothing")

	Contains(t, u.OK("approvals", "resolve", id, "allow-always"), "Added the rule")
	Contains(t, u.OK(call...), "hi")
	Contains(t, u.OK("approvals", "rules"), "1 ", "echo with any arguments")
	u.OK("approvals", "rules", "remove", "1")
	u.Run(1, call...)
	u.OK("approvals", "resolve", onlyApproval(u))
	u.OK(call...)
	u.Run(1, call...)

	u.Put(filepath.Join(u.UserHome, "notes/a"), "a note")
	u.OK("approvals", "rules", "add", "--read", "~/notes")
	Contains(t, u.OK("call", "read", "path=~/notes/a"), "a note")
	u.OK("approvals", "rules", "add", "bash")
	report, _ := u.Command("doctor").Output() // other topics may fail
	Contains(t, string(report), "security allowlist, ask on-miss", "allows every program", "waiting for a decision: 1 request")
}

func TestApprovalAtTheTerminal(t *testing.T) {
	u := clitest.New(t, "")
	for typed, want := range map[string]string{"what\ny\n": "42", "\n": "The user refused"} {
		command := u.Command("call", "exec", "command=expr 40 + 2", "host=gateway")
		terminal, err := pty.Start(command)
		Check(t, err)
		screen := bufio.NewReader(terminal)
		question, err := screen.ReadString('?')
		Check(t, err)
		Contains(t, question, "run expr 40 + 2", "outside the sandbox")
		_, err = io.WriteString(terminal, typed)
		Check(t, err)
		rest, _ := io.ReadAll(screen) // a terminal ends with an error
		Contains(t, string(rest), want)
		if failed := command.Wait() != nil; failed != (typed == "\n") {
			t.Errorf("after %q: %v", typed, command.ProcessState)
		}
		Check(t, terminal.Close())
	}
}

func TestApprovalByElicitation(t *testing.T) {
	for _, protocol := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(protocol, func(t *testing.T) {
			u := clitest.New(t, "")
			answers := make(chan *mcp.ElicitResult, 1)
			client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
				ElicitationHandler: func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					if !strings.Contains(request.Params.Message, "run echo hi") || len(answers) == 0 {
						t.Errorf("unexpected question: %s", request.Params.Message)
						return &mcp.ElicitResult{Action: "cancel"}, nil
					}
					return <-answers, nil
				},
			})
			session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: u.Command("mcp")}, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
			Check(t, err)
			defer session.Close()
			Contains(t, session.InitializeResult().ProtocolVersion, protocol)
			call := func(answer *mcp.ElicitResult, want string) {
				t.Helper()
				if answer != nil {
					answers <- answer
				}
				result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "exec", Arguments: Args{"command": "echo hi | tr a-z A-Z", "host": "gateway"}})
				Check(t, err)
				Contains(t, result.Content[0].(*mcp.TextContent).Text, want)
			}
			choose := func(action, decision string) *mcp.ElicitResult {
				return &mcp.ElicitResult{Action: action, Content: Args{"decision": decision}}
			}
			call(choose("accept", "allow-once"), "HI")
			call(choose("accept", "deny"), "The user refused")
			call(&mcp.ElicitResult{Action: "decline"}, "The user refused")
			call(choose("cancel", "allow-once"), "chela approvals resolve")
			call(&mcp.ElicitResult{Action: "accept"}, "chela approvals resolve")
			u.OK("approvals", "resolve", onlyApproval(u))
			call(nil, "HI")
			call(choose("accept", "allow-always"), "HI")
			call(nil, "HI")
		})
	}
}

func TestOneGateAtEveryDoor(t *testing.T) {
	u := clitest.New(t, `{tools: {deny: ["write"]}, gateway: {tools: {allow: ["read", "write"]}}}`)
	outside := filepath.Join(u.UserHome, "note")
	u.Put(outside, "private words")
	client, embedded, gateway := u.MCP(nil), u.Open(), u.Gateway()
	for door, call := range map[string]func(name string, args Args) string{
		"Go":   func(name string, args Args) string { return embedded.Call(name, args).Text() },
		"MCP":  func(name string, args Args) string { text, _ := client.Call(name, args); return text },
		"HTTP": func(name string, args Args) string { _, body := gateway.Invoke(name, args); return body },
		"CLI": func(name string, args Args) string {
			encoded, _ := json.Marshal(args)
			out, _ := u.Command("call", name, string(encoded)).Output()
			return string(out)
		},
	} {
		t.Log(door)
		Contains(t, call("write", Args{"path": "a", "content": "x"}), "not available")
		Contains(t, call("read", Args{"path": outside}), "chela approvals resolve")
		u.OK("approvals", "resolve", onlyApproval(u))
		Contains(t, call("read", Args{"path": outside}), "private words")
	}
}
