package shell

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/shell/output"
	"github.com/chela/chela/internal/tools/shell/terminal"
	"github.com/chela/chela/tool"
)

const (
	defaultLogLines = 200
	// defaultWait is the timeout of a wait for a pattern or for quiet.
	defaultWait = 30 * time.Second
)

type processArgs struct {
	Action    string   `json:"action" enum:"list,poll,log,write,send-keys,submit,paste,kill,clear,remove"`
	SessionID string   `json:"sessionId,omitempty"`
	Timeout   float64  `json:"timeout,omitempty" alias:"timeoutMs" jsonschema:"Milliseconds to wait for exit, until or quietMs"`
	Until     string   `json:"until,omitempty" jsonschema:"Wait for this text or regexp since the last input"`
	QuietMs   float64  `json:"quietMs,omitempty" jsonschema:"Wait for this much silence"`
	Data      string   `json:"data,omitempty" arg:"private" jsonschema:"write, submit: text; submit adds Enter"`
	EOF       bool     `json:"eof,omitempty" jsonschema:"write: then end the input"`
	Literal   string   `json:"literal,omitempty" arg:"private" jsonschema:"send-keys: text, sent before hex and keys"`
	Hex       []string `json:"hex,omitempty" arg:"private" jsonschema:"send-keys: bytes"`
	Keys      []string `json:"keys,omitempty" arg:"private" jsonschema:"send-keys: enter, esc, up, f5, C-c, M-x"`
	Text      string   `json:"text,omitempty" arg:"private" jsonschema:"paste"`
	Bracketed *bool    `json:"bracketed,omitempty" jsonschema:"paste: default, if the program asks"`
	Offset    *int     `json:"offset,omitempty" jsonschema:"log: first line, from 0; default, the end"`
	Limit     int      `json:"limit,omitempty" jsonschema:"log: most lines"`
	Cursor    int64    `json:"cursor,omitempty" jsonschema:"log: continues a cut line"`
	Pattern   string   `json:"pattern,omitempty" jsonschema:"log: only lines with this text or regexp"`
}

func (s shell) processTool() tool.Tool {
	spec := tool.Spec{
		Name: "process", Group: group, Destructive: true, OpenWorld: true,
		Doc: "Manage exec's jobs. poll returns new output, or a terminal's screen, and can wait. Input returns it once it settles. log reads earlier output.",
	}
	return tool.New(spec, s.process)
}

func (s shell) process(ctx context.Context, args processArgs) (tool.Result, error) {
	if args.Timeout < 0 || args.QuietMs < 0 || args.Limit < 0 || args.Cursor < 0 {
		return tool.Result{}, tool.Errorf(tool.Invalid, "timeout, quietMs, limit and cursor cannot be negative")
	}
	agent := tool.CallerOf(ctx).Agent
	s.jobs.prune(launchOptionsOf(s.cfg.ExecFor(agent), execArgs{}).keepFor)
	jobs, id := s.jobs.visible(agent), strings.TrimSpace(args.SessionID)
	if args.Action == "list" {
		return list(jobs), nil
	}
	at := slices.IndexFunc(jobs, func(j *job) bool { return j.id == id })
	if at < 0 {
		// Long output outlives its job, and the process that ran it.
		if args.Action == "log" && id == filepath.Base(id) {
			if stored, err := output.Open(s.jobs.logPath(agent, id)); err == nil {
				r := &report{Info: Info{Status: "completed", SessionID: id}}
				return readLog(stored, "", args, r), nil
			}
		}
		return tool.Result{}, noSuchJob(id, jobs)
	}
	switch j := jobs[at]; args.Action {
	case "poll":
		return j.poll(ctx, args.waiting(tool.CallerOf(ctx)))
	case "log":
		return j.readLog(args), nil
	case "kill":
		return j.killAndReport(), nil
	case "clear", "remove":
		return s.remove(j, args.Action)
	default:
		return j.input(ctx, args)
	}
}

func noSuchJob(id string, jobs []*job) error {
	problem := fmt.Sprintf("There is no job %q.", id)
	if id == "" {
		problem = "sessionId is missing."
	}
	return tool.Errorf(tool.NotFound, "%s\n%s", problem, list(jobs).Text())
}

func list(jobs []*job) tool.Result {
	sessions, lines := []Info{}, []string{}
	for _, j := range slices.Backward(jobs) {
		s := j.snapshot()
		info := j.info(s)
		status := info.Status
		if info.ExitCode != nil {
			status += fmt.Sprintf(" (exit %d)", *info.ExitCode)
		}
		if s.exit != nil && j.active() {
			status += ", a child still runs"
		}
		sessions = append(sessions, info)
		lines = append(lines, fmt.Sprintf("%s %s %s: %s", j.id, status, (time.Duration(info.RuntimeMs)*time.Millisecond).Round(time.Second), info.Name))
	}
	return tool.Text(cmp.Or(strings.Join(lines, "\n"), "No jobs.")).WithDetails(map[string]any{"status": "completed", "sessions": sessions})
}

func (a processArgs) waiting(caller tool.Caller) waiting {
	w := waiting{limit: duration(a.Timeout, time.Millisecond), until: a.Until, quiet: duration(a.QuietMs, time.Millisecond)}
	if w.limit == 0 && (w.until != "" || w.quiet > 0) {
		w.limit = defaultWait
	}
	w.limit = withinPatience(caller, w.limit)
	return w
}

func (j *job) poll(ctx context.Context, w waiting) (tool.Result, error) {
	matched, err := j.wait(ctx, w)
	if err != nil {
		return tool.Result{}, err
	}
	r := j.report()
	if w.until != "" {
		if r.Matched = &matched; matched {
			r.note("Matched %q.", w.until)
		} else {
			r.note("No match for %q.", w.until)
		}
	}
	if r.state.exit == nil {
		r.note("%s", j.stillRunning(r))
		return r.result("(no new output)"), nil
	}
	if r.output == "" && r.Tail != "" {
		r.output, r.Aggregated = r.Tail, r.Tail
		r.note("No new output; this is the last.")
	}
	r.note("%s", j.ending(r.state))
	if j.active() {
		r.note("A child process is still running.")
	}
	return r.result("(no output)"), nil
}

func (j *job) readLog(args processArgs) tool.Result {
	s := j.snapshot()
	r := &report{Info: j.info(s)}
	if s.exit == nil {
		r.note("%s", j.stillRunning(r))
	} else {
		j.update(func(s *state) { s.exitSeen = true })
		r.note("%s", j.ending(s))
	}
	var result tool.Result
	j.look(func(screen terminal.Screen) { result = readLog(j.log, screen.Text, args, r) })
	return result
}

// readLog pages a log. A terminal's screen follows its last line.
func readLog(log *output.Log, screen string, args processArgs, r *report) tool.Result {
	r.TotalChars, r.TotalLines = log.Size()
	r.Total = r.TotalLines
	limit, first := cmp.Or(args.Limit, math.MaxInt), config.Or(args.Offset, -cmp.Or(args.Limit, defaultLogLines))
	if first < 0 {
		first = max(0, r.TotalLines+first)
	}
	var page output.Page
	switch {
	case args.Pattern != "":
		page = log.Search(matcher(args.Pattern), max(0, config.Or(args.Offset, 0)))
		for line := range strings.Lines(screen) {
			if matcher(args.Pattern)(line) && page.Next == "" {
				page.Text += "screen: " + line
			}
		}
		screen = ""
	case args.Cursor > 0:
		page = log.PageAtByte(args.Cursor, limit)
	default:
		if page = log.PageAtLine(first, limit); first > 0 {
			r.note("From offset=%d of %d lines.", first, r.TotalLines)
		}
	}
	if r.Truncated = page.Next != ""; r.Truncated {
		r.note("There is more, of %d lines in all: continue with %s.", r.TotalLines, page.Next)
	} else {
		page.Text += screen
	}
	r.output = strings.TrimSuffix(page.Text, "\n")
	r.Aggregated = r.output
	return r.result("(no lines)")
}

func (j *job) killAndReport() tool.Result {
	wasActive := j.active()
	j.kill(byRequest)
	r := j.report()
	switch {
	case j.active():
		r.note("It could not be killed.")
		result := r.result("")
		result.IsError = true
		return result
	case wasActive:
		r.note("Killed.")
	default:
		r.note("It had already ended. %s", j.ending(r.state))
	}
	r.Status = "completed" // of the kill
	return r.result("")
}

func (s shell) remove(j *job, action string) (tool.Result, error) {
	if action == "clear" && j.active() {
		return tool.Result{}, tool.Errorf(tool.Conflict, "job %s is still running; kill it first, or use remove", j.id)
	}
	j.kill(byRequest)
	s.jobs.forget(j)
	j.log.Remove()
	return tool.Textf("Removed job %s.", j.id).WithDetails(map[string]any{"status": "completed", "sessionId": j.id}), nil
}
