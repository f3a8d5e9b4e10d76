package shell

import (
	"io"
	"sync"
	"time"

	"golang.org/x/text/encoding"

	"github.com/chela/chela/internal/tools/shell/output"
	"github.com/chela/chela/internal/tools/shell/terminal"
)

const (
	// A command's children may hold its output open. They get this long to finish.
	lingerPatience = 150 * time.Millisecond
	// So may a process that was handed the descriptor.
	drainPatience = time.Second
	// reviewSize is how much of its last output is searched for signs of a denial.
	reviewSize = 8 << 10
)

var readBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// job is one command, from its start until it is forgotten.
type job struct {
	id, agent, session string
	command            Command
	started            time.Time
	timeout            time.Duration
	process            Process
	log                *output.Log
	terminal           *terminal.Terminal // nil without a PTY

	drained chan struct{} // closed when its output has ended
	done    chan struct{} // closed when the command has ended and its output is in
	killing sync.Mutex
	typing  sync.Mutex // keeps two calls' input apart

	mu sync.Mutex
	state
	changed chan struct{} // closed at the next output, if anyone waits for it
	timer   *time.Timer
}

// state is the part of a job that changes.
type state struct {
	exit       *Exit
	ended      time.Time
	lastOutput time.Time
	timedOut   bool
	killed     bool
	inputOpen  bool
	listed     bool  // a call has returned its id
	exitSeen   bool  // a result has shown that it ended
	shown      int64 // how much output results have shown
	mark       mark  // where the search for a pattern starts
}

// run follows the job to its end. It returns once the command has ended.
func (j *job) run(legacy encoding.Encoding) {
	go j.pump(legacy)
	exit := j.process.Wait()
	j.killing.Lock() // a killed job has not ended until all its processes are gone
	defer j.killing.Unlock()
	patience := drainPatience
	if j.process.Lingering() {
		patience = lingerPatience
	}
	select {
	case <-j.drained:
	case <-time.After(patience):
	}
	lingering := j.process.Lingering()
	if local, ok := j.process.(*localProcess); ok && local.review != nil {
		exit.Note = local.review(j.tail(reviewSize))
	}
	j.update(func(s *state) {
		s.exit, s.ended, s.inputOpen = &exit, time.Now(), false
		if j.timer != nil && !lingering { // the timeout still holds for what it left running
			j.timer.Stop()
		}
	})
	close(j.done)
}

func (j *job) pump(legacy encoding.Encoding) {
	var sink io.Writer = j.log
	if j.terminal != nil {
		sink = j.terminal
	}
	if legacy != nil {
		sink = output.Decoding(sink, legacy)
	}
	buffer, _ := readBuffers.Get().(*[64 << 10]byte)
	defer readBuffers.Put(buffer)
	for {
		size, err := j.process.Read(buffer[:])
		if size > 0 {
			_, _ = sink.Write(buffer[:size]) // these writers never fail
			j.update(func(s *state) { s.lastOutput = time.Now() })
		}
		if err != nil {
			break
		}
	}
	// A command that has closed its output may still read its input, and closing a terminal would hang it up.
	j.process.Wait()
	if j.terminal != nil {
		j.terminal.Close()
	}
	j.log.Close()
	j.process.Close()
	close(j.drained)
}

// update changes the state and wakes whoever waits.
func (j *job) update(change func(*state)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.state)
	if j.changed != nil {
		close(j.changed)
		j.changed = nil
	}
}

func (j *job) snapshot() state {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.state
}

// watch returns the state, and a channel that closes when it next changes.
func (j *job) watch() (state, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.changed == nil {
		j.changed = make(chan struct{})
	}
	return j.state, j.changed
}

// kill ends the command and whatever it left running. why notes the reason, if it was still running.
func (j *job) kill(why func(*state)) {
	j.update(func(s *state) {
		if s.exit == nil {
			why(s)
		}
		if j.timer != nil {
			j.timer.Stop()
		}
	})
	j.killing.Lock()
	j.process.Kill()
	j.killing.Unlock()
	select {
	case <-j.done:
	case <-time.After(2 * drainPatience): // it cannot be killed, as when it has become another user's
	}
}

func byRequest(s *state) { s.killed, s.exitSeen = true, true }

func byTimeout(s *state) { s.timedOut = true }

// active reports whether anything of the job still runs.
func (j *job) active() bool { return j.snapshot().exit == nil || j.process.Lingering() }

// look calls see with the screen, if there is one, while no line can move from it to the log.
func (j *job) look(see func(terminal.Screen)) {
	if j.terminal == nil {
		see(terminal.Screen{})
	} else {
		j.terminal.Look(see)
	}
}
