package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode"

	"github.com/mattn/go-isatty"

	"github.com/chela/chela/internal/agent"
	"github.com/chela/chela/internal/text"
)

// turnView shows turns: the model's words on standard output, and all else on standard error.
type turnView struct {
	out, aside io.Writer
	asJSON     bool
	onTerminal bool

	mu      sync.Mutex
	midLine bool
	// failure is the first error in writing the model's words.
	failure error
}

func newTurnView(out, aside io.Writer, asJSON bool) *turnView {
	return &turnView{out: out, aside: aside, asJSON: asJSON, onTerminal: isTerminalFile(out)}
}

func isTerminalFile(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

func (v *turnView) event(event agent.Event) {
	switch {
	case v.asJSON:
		v.json(event)
	case event.Type == agent.EventText:
		v.say(event.Text)
	case event.Type == agent.EventCall:
		v.note("• " + brief(event.Tool+" "+gist(event.Arguments)))
	case event.Type == agent.EventResult && event.IsError:
		v.note("  failed: " + brief(event.Text))
	case event.Type == agent.EventNotice, event.Type == agent.EventRetry:
		v.note("[" + brief(event.Text) + "]")
	}
}

// end shows how a turn ended.
func (v *turnView) end(reply agent.Reply, err error) {
	if v.asJSON {
		last := struct {
			Type string `json:"type"`
			agent.Reply
			Error string `json:"error,omitempty"`
		}{Type: "done", Reply: reply}
		if err != nil {
			last.Type, last.Error = "error", err.Error()
		}
		v.json(last)
	}
	if v.note(""); err != nil {
		v.note("chela: " + printable(err.Error()))
	}
}

func (v *turnView) json(value any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.failure = cmp.Or(v.failure, printJSON(v.out, value))
}

func (v *turnView) say(words string) {
	if v.onTerminal {
		words = printable(words)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if words != "" {
		_, err := io.WriteString(v.out, words)
		v.failure, v.midLine = cmp.Or(v.failure, err), !strings.HasSuffix(words, "\n")
	}
}

// note ends the model's line, and shows one of chela's own unless that is empty.
func (v *turnView) note(line string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.midLine {
		fmt.Fprintln(v.out)
	}
	if v.midLine = false; line != "" {
		fmt.Fprintln(v.aside, line)
	}
}

// printable drops the characters by which text could take the terminal over.
func printable(words string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, words)
}

func brief(words string) string {
	return text.Visible(text.Shorten(strings.Join(strings.Fields(text.Head(words, 1000)), " "), 160))
}

// gist picks what a person wants to know of a call's arguments.
func gist(arguments string) string {
	var args map[string]any
	_ = json.Unmarshal([]byte(arguments), &args) // arguments that are no object are shown as they are
	var parts []string
	for _, name := range []string{"action", "command", "path", "url", "query", "task", "target", "sessionId"} {
		if value, ok := args[name].(string); ok {
			parts = append(parts, value)
		}
	}
	return cmp.Or(strings.Join(parts, " "), strings.TrimPrefix(arguments, "{}"))
}
