package shell

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/shell/terminal"
	"github.com/chela/chela/tool"
)

const (
	tailSize   = 2000
	noticeSize = 400
	// idleIsWaiting is how long a job that could take input must be silent to count as waiting for it.
	idleIsWaiting = 15 * time.Second
)

// Info describes a job, with OpenClaw's field names.
type Info struct {
	// Status is "running", "completed", "failed" or "killed".
	Status          string `json:"status"`
	SessionID       string `json:"sessionId,omitempty"`
	PID             int    `json:"pid"`
	Name            string `json:"name"`
	Command         string `json:"command"`
	Cwd             string `json:"cwd"`
	StartedAt       int64  `json:"startedAt"`
	EndedAt         int64  `json:"endedAt,omitempty"`
	DurationMs      int64  `json:"durationMs"`
	RuntimeMs       int64  `json:"runtimeMs"`
	ExitCode        *int   `json:"exitCode"`
	ExitSignal      string `json:"exitSignal,omitempty"`
	TimedOut        bool   `json:"timedOut"`
	Aggregated      string `json:"aggregated"`
	Tail            string `json:"tail,omitempty"`
	Truncated       bool   `json:"truncated"`
	Total           int    `json:"total"`
	TotalLines      int    `json:"totalLines"`
	TotalChars      int64  `json:"totalChars"`
	StdinWritable   bool   `json:"stdinWritable"`
	WaitingForInput bool   `json:"waitingForInput"`
	IdleMs          int64  `json:"idleMs"`
	LastOutputAt    int64  `json:"lastOutputAt"`
	Matched         *bool  `json:"matched,omitempty"`
}

func (j *job) info(s state) Info {
	end := time.Now()
	info := Info{
		Status: "running", PID: j.process.PID(), Name: j.name(), Command: j.command.Line, Cwd: j.command.Dir,
		StartedAt: j.started.UnixMilli(), TimedOut: s.timedOut, StdinWritable: s.inputOpen,
		IdleMs: time.Since(s.lastOutput).Milliseconds(), LastOutputAt: s.lastOutput.UnixMilli(),
	}
	if s.listed {
		info.SessionID, info.Tail = j.id, j.tail(tailSize)
	}
	if s.exit == nil {
		info.WaitingForInput = s.inputOpen && (time.Since(s.lastOutput) > idleIsWaiting || j.process.AwaitsKeys())
	} else {
		end, info.EndedAt, info.Status = s.ended, s.ended.UnixMilli(), s.status()
		if s.exit.Signal == 0 {
			info.ExitCode = &s.exit.Code
		} else {
			info.ExitSignal = unix.SignalName(s.exit.Signal)
		}
	}
	info.DurationMs = end.Sub(j.started).Milliseconds()
	info.TotalChars, info.TotalLines = j.log.Size()
	info.RuntimeMs, info.Total = info.DurationMs, info.TotalLines
	return info
}

// status words an ended job. An ordinary non-zero exit is the command's answer, not a failure of the tool.
func (s state) status() string {
	switch {
	case s.killed:
		return "killed"
	case s.timedOut || s.exit.Signal != 0 || s.exit.Code == 126 || s.exit.Code == 127:
		return "failed"
	}
	return "completed"
}

func (j *job) name() string {
	return text.Shorten(strings.Join(strings.Fields(text.Head(j.command.Line, 200)), " "), 80)
}

// tail returns the end of the output, the screen included.
func (j *job) tail(size int) (last string) {
	j.look(func(screen terminal.Screen) { last = text.Tail(j.log.Last(size)+screen.Text, size) })
	return trimOutput(last)
}

// trimOutput keeps the first line's indentation, which may mean something.
func trimOutput(s string) string { return strings.TrimLeft(strings.TrimRight(s, " \t\n"), "\n") }

// report is what one result says of a job.
type report struct {
	Info
	state  state
	output string
	notes  []string
}

// report takes the output that no result has shown yet, and the screen.
func (j *job) report() *report {
	r := &report{}
	j.look(func(screen terminal.Screen) {
		j.update(func(s *state) {
			unread := j.log.Since(s.shown, "process log sessionId="+j.id)
			s.shown, s.exitSeen = unread.End, s.exit != nil
			r.state, r.output, r.Truncated = *s, trimOutput(unread.Text+screen.Text), unread.Cut
		})
		if screen.Full {
			r.notes = append(r.notes, fmt.Sprintf("Cursor at row %d, column %d.", screen.Row, screen.Column))
		}
	})
	cut := r.Truncated
	r.Info = j.info(r.state)
	r.Aggregated, r.Truncated = r.output, cut
	return r
}

// ending words how a job ended.
func (j *job) ending(s state) string {
	var words string
	switch {
	case s.timedOut:
		words = fmt.Sprintf("Timed out after %s and was killed; timeout sets a longer limit.", j.timeout)
	case s.killed:
		words = "Killed."
	case s.exit.Signal != 0:
		words = "Ended by " + unix.SignalName(s.exit.Signal) + "."
	case s.exit.Code == 127 && j.command.Node == "":
		words = "Exit code 127: a program was not found. PATH is " + lookupEnv(j.command.Env, "PATH") + "; tools.exec.pathPrepend adds to it."
	default:
		words = fmt.Sprintf("Exit code %d.", s.exit.Code)
	}
	return strings.TrimSpace(words + " " + s.exit.Note)
}

func (j *job) stillRunning(r *report) string {
	if r.WaitingForInput {
		return fmt.Sprintf("Still running, waiting for input: sessionId=%s.", j.id)
	}
	return fmt.Sprintf("Still running: sessionId=%s.", j.id)
}

func (j *job) exitNotice() string {
	return strings.TrimSpace(fmt.Sprintf("Job %s (%s) ended. %s\n%s", j.id, j.name(), j.ending(j.snapshot()), j.tail(noticeSize)))
}

func (r *report) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// result puts the notes after the output. nothing stands in for no output.
func (r *report) result(nothing string) tool.Result {
	content := r.output
	if content == "" {
		content = nothing
	}
	if len(r.notes) > 0 {
		content = strings.TrimPrefix(content+"\n["+strings.Join(r.notes, " ")+"]", "\n")
	}
	return tool.Text(content).WithDetails(r.Info)
}
