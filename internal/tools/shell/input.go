package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/shell/terminal"
	"github.com/chela/chela/tool"
)

const (
	// After input, a result waits for the program's first reaction and then for it to stop drawing.
	reactionTime = 500 * time.Millisecond
	settleQuiet  = 100 * time.Millisecond
	settleLimit  = 2 * time.Second

	// A key that follows Escape too closely reads as Alt with that key. Programs wait up to
	// half a second to tell; most redraw once they have decided.
	escapeQuiet = 50 * time.Millisecond
	escapeLimit = 600 * time.Millisecond

	pasteStart = terminal.Escape + "[200~"
	pasteEnd   = terminal.Escape + "[201~"
)

// input serves write, send-keys, submit and paste.
func (j *job) input(ctx context.Context, args processArgs) (tool.Result, error) {
	switch s := j.snapshot(); {
	case s.exit != nil:
		return tool.Result{}, tool.Errorf(tool.Conflict, "job %s has ended and takes no input. %s", j.id, j.ending(s))
	case !s.inputOpen:
		return tool.Result{}, tool.Errorf(tool.Conflict, "the input of job %s is closed; only a job started with background or pty takes input", j.id)
	}
	bursts, err := j.bursts(args)
	if err != nil {
		return tool.Result{}, tool.Errorf(tool.Invalid, "nothing was sent: %w", err)
	}
	if err := j.send(ctx, bursts, args.EOF); err != nil {
		return tool.Result{}, err
	}
	wait := args.waiting(tool.CallerOf(ctx))
	if wait.limit == 0 {
		wait = waiting{limit: settleLimit, quiet: settleQuiet, firstOutput: reactionTime}
	}
	return j.poll(ctx, wait)
}

// bursts spells a call's input. Each burst but the last ends in a press of Escape.
// Text counts under any of its three names, since models mix them up.
func (j *job) bursts(args processArgs) ([]string, error) {
	var modes terminal.Modes
	j.look(func(screen terminal.Screen) { modes = screen.Modes })
	typed := args.Data + args.Literal + args.Text
	if args.Action == "paste" && typed != "" && config.Or(args.Bracketed, modes.BracketedPaste) {
		for strings.Contains(typed, pasteEnd) { // the text must not end its own paste
			typed = strings.ReplaceAll(typed, pasteEnd, "")
		}
		typed = pasteStart + typed + pasteEnd
	}
	raw, err := terminal.Hex(args.Hex)
	if err != nil {
		return nil, err
	}
	bursts, keys := []string{typed + raw}, args.Keys
	if args.Action == "submit" {
		keys = append(keys, "enter")
	}
	for i, token := range keys {
		key := terminal.Key(token, modes)
		if key == "\r" && j.terminal == nil { // a terminal would have turned it into a line end
			key = "\n"
		}
		if bursts[len(bursts)-1] += key; key == terminal.Escape && i < len(keys)-1 {
			bursts = append(bursts, "")
		}
	}
	if bursts[0] == "" && !args.EOF {
		return nil, errors.New("write needs data, paste needs text, and send-keys needs literal, hex or keys")
	}
	return bursts, nil
}

func (j *job) send(ctx context.Context, bursts []string, eof bool) error {
	j.typing.Lock()
	defer j.typing.Unlock()
	if local, ok := j.process.(*localProcess); ok && local.onInput != nil {
		local.onInput(tool.CallerOf(ctx))
	}
	now := j.now()
	j.update(func(s *state) { s.mark = now })
	for i, burst := range bursts {
		if i > 0 {
			if _, err := j.wait(ctx, waiting{limit: escapeLimit, quiet: escapeQuiet, firstOutput: escapeLimit}); err != nil {
				return err
			}
		}
		if sent, err := io.WriteString(j.process, burst); errors.Is(err, os.ErrDeadlineExceeded) {
			return tool.Errorf(tool.Timeout, "job %s is not reading its input; only %d of %d bytes were sent", j.id, sent, len(burst))
		} else if err != nil {
			return tool.Errorf(tool.Conflict, "job %s no longer takes input: %w", j.id, err)
		}
	}
	if !eof {
		return nil
	}
	j.update(func(s *state) { s.inputOpen = s.inputOpen && j.terminal != nil }) // a terminal can be read again
	return j.process.EndInput()
}
