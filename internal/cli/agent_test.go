package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/model/modeltest"
)

func TestAgentNeedsOnlyAKey(t *testing.T) {
	fake := modeltest.New(t, modeltest.Script(modeltest.Answer{Text: "Writing."}.And("write", `{"path":"a","content":"b"}`), modeltest.Say("Written.")))
	u := clitest.New(t, "", "ANTHROPIC_API_KEY="+modeltest.Key, "ANTHROPIC_BASE_URL="+fake.URL)
	if stdout, stderr := u.Run(0, "agent", "--message", "go"); stdout != "Written.\n" || stderr != "" {
		t.Fatalf("printed %q and %q", stdout, stderr)
	}
	u.Holds("a", "b")
	doctor, _ := u.Command("doctor").Output() // other findings may fail
	apptest.Contains(t, string(doctor), "main uses anthropic/")

	_, stderr := clitest.New(t, "").Run(2, "agent", "-m", "go")
	apptest.Contains(t, stderr, "OPENAI_API_KEY")
}

func TestAgentPrintsEventsAndFailures(t *testing.T) {
	fake := modeltest.New(t, modeltest.Script(modeltest.Use("session_status", "{}"), modeltest.Say("Fine."), modeltest.Answer{Status: 402, Error: "No credit"}))
	u := clitest.New(t, "{"+fake.Config()+"}")
	var types []string
	var event struct{ Type, Text, Session string }
	for line := range strings.Lines(u.OK("agent", "--json", "-m", "how are you?")) {
		apptest.Check(t, json.Unmarshal([]byte(line), &event))
		types = append(types, event.Type)
	}
	apptest.Contains(t, fmt.Sprint(types, event.Text), "[tool_call tool_result text text done]Fine.")
	stdout, stderr := u.Run(1, "agent", "--session", event.Session, "-m", "sure?")
	apptest.Contains(t, stdout+stderr+fake.Last().Text(), "chela: fake/m: HTTP 402: No credit", "how are you?")

	piped := u.Command("agent")
	piped.Stdin = strings.NewReader("one\r\n/new\ntwo")
	output, err := piped.Output()
	if err != nil || string(output) != "done\ndone\n" || fake.Last().Text() != "two\n" {
		t.Fatalf("%q, %v, after %q", output, err, fake.Last().Text())
	}
}

// chatScreen collects what a terminal shows.
type chatScreen struct {
	mu     sync.Mutex
	unread string
}

func (s *chatScreen) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unread += string(data)
	return len(data), nil
}

func (s *chatScreen) await(t *testing.T, want string) {
	t.Helper()
	apptest.Eventually(t, "the screen shows "+want, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		_, after, found := strings.Cut(s.unread, want)
		if found {
			s.unread = after
		}
		return found
	})
}

func TestAgentChatAtATerminal(t *testing.T) {
	var u *clitest.User
	fake := modeltest.New(t, func(q modeltest.Request) modeltest.Answer {
		switch last := q.Last().Text; {
		case last == "peek":
			return modeltest.Use("read", apptest.Args{"path": filepath.Join(u.UserHome, "note")})
		case last == "nap":
			return modeltest.Use("exec", apptest.Args{"command": "sleep 60"})
		case last == "build":
			return modeltest.Use("exec", apptest.Args{"command": "until [ -e go ]; do sleep 0.02; done; echo built", "background": true})
		case strings.HasPrefix(last, "[System event]"):
			return modeltest.Say("The build is over.")
		}
		return modeltest.Say("Got\x1b: " + q.Last().Text)
	})
	u = clitest.New(t, "{"+fake.Config()+"}")
	u.Put(filepath.Join(u.UserHome, "note"), "outside")
	command, screen := u.Command("agent", "--session", "s"), &chatScreen{}
	terminal, err := pty.Start(command)
	apptest.Check(t, err)
	defer terminal.Close()
	go io.Copy(screen, terminal) //nolint:errcheck // it ends with the terminal
	for _, step := range [][2]string{
		{"", "> "}, {"peek\n", "• read /"}, {"", "Allow?"}, {"y\n", "Got: outside"},
		{"nap\n", "• exec sleep 60"}, {"\x03", "stopped"}, {"", "> "}, {"build\n", "Got: "}, {"", "> "},
	} {
		fmt.Fprint(terminal, step[0])
		screen.await(t, step[1])
	}
	u.Put("go", "")
	screen.await(t, "The build is over.")
	fmt.Fprint(terminal, "\x04")
	apptest.Check(t, command.Wait())
	u.OK("agent", "--session", "s", "-m", "again")
	apptest.Contains(t, fake.Last().Text(), "peek", "nap")
}
