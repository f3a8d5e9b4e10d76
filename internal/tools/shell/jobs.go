package shell

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding"

	"github.com/chela/chela/internal/launch"
	"github.com/chela/chela/internal/tools/shell/output"
	"github.com/chela/chela/internal/tools/shell/terminal"
	"github.com/chela/chela/tool"
)

const (
	maxRunning  = 256
	maxFinished = 100
)

// Jobs holds the commands of all agents. It outlives a change of config.
type Jobs struct {
	// OnExit, if set before the first command, hears that a session has a job whose
	// end no result has shown. TakeExits then gives the news.
	OnExit func(session string)

	dir string
	mu  sync.Mutex
	all []*job // oldest first
}

// NewJobs returns an empty table that keeps long output under chela's state directory.
func NewJobs(stateDir string) *Jobs { return &Jobs{dir: filepath.Join(stateDir, "output")} }

// launchOptions is what a job needs besides its command.
type launchOptions struct {
	timeout time.Duration
	keepFor time.Duration
	legacy  encoding.Encoding
}

func (js *Jobs) start(ctx context.Context, host Host, command Command, options launchOptions) (*job, error) {
	if js.running() >= maxRunning {
		return nil, tool.Errorf(tool.TooLarge, "%d commands are running, which is the limit; kill some with process", maxRunning)
	}
	process, err := host.Start(ctx, command)
	if err != nil {
		return nil, err
	}
	caller := tool.CallerOf(ctx)
	j := &job{
		id: strings.ToLower(rand.Text()[:8]), agent: caller.Agent, session: caller.Session, command: command,
		started: time.Now(), timeout: options.timeout, process: process, drained: make(chan struct{}), done: make(chan struct{}),
	}
	j.log, j.lastOutput, j.inputOpen = output.New(js.logPath(j.agent, j.id)), j.started, command.Terminal || command.Input
	if command.Terminal {
		j.terminal = terminal.New(j.log, process)
	}
	if j.timeout > 0 {
		j.update(func(*state) { j.timer = time.AfterFunc(j.timeout, func() { j.kill(byTimeout) }) })
	}
	js.mu.Lock()
	js.all = append(js.all, j)
	js.mu.Unlock()
	go func() {
		j.run(options.legacy)
		js.prune(options.keepFor)
		if s := j.snapshot(); s.listed && !s.exitSeen && j.session != "" && js.OnExit != nil {
			js.OnExit(j.session)
		}
	}()
	return j, nil
}

func (js *Jobs) logPath(agent, id string) string { return filepath.Join(js.dir, agent+"."+id+".log") }

func (js *Jobs) where(keep func(*job, state) bool) (found []*job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, j := range js.all {
		if keep(j, j.snapshot()) {
			found = append(found, j)
		}
	}
	return found
}

func (js *Jobs) running() int {
	return len(js.where(func(_ *job, s state) bool { return s.exit == nil }))
}

// visible returns the jobs that an agent has been told of, oldest first.
func (js *Jobs) visible(agent string) []*job {
	return js.where(func(j *job, s state) bool { return j.agent == agent && s.listed })
}

func (js *Jobs) forget(j *job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.all = slices.DeleteFunc(js.all, func(other *job) bool { return other == j })
}

// prune forgets jobs that ended long ago, or that are too many.
func (js *Jobs) prune(keepFor time.Duration) {
	finished := js.where(func(_ *job, s state) bool { return s.exit != nil && s.listed })
	for i, j := range finished {
		if (len(finished)-i > maxFinished || time.Since(j.snapshot().ended) > keepFor) && !j.active() {
			js.forget(j)
		}
	}
}

// TakeExits returns a line for each job of a session whose end no result has shown. Each is given once.
func (js *Jobs) TakeExits(session string) (news []string) {
	for _, j := range js.where(func(j *job, s state) bool { return j.session == session && s.listed && s.exit != nil }) {
		fresh := false
		j.update(func(s *state) { fresh, s.exitSeen = !s.exitSeen, true })
		if fresh {
			news = append(news, j.exitNotice())
		}
	}
	return news
}

// Listening reports whether a TCP port of this machine is served by an agent's own jobs, and by nothing else.
func (js *Jobs) Listening(agent string, port uint16) bool {
	var programs []*launch.Process
	for _, j := range js.where(func(j *job, _ state) bool { return j.agent == agent }) {
		if local, ok := j.process.(*localProcess); ok {
			programs = append(programs, local.pipeline...)
		}
	}
	return len(programs) > 0 && launch.Listening(programs, port)
}

// Pending reports whether a session has a background job whose end it has yet to hear of.
func (js *Jobs) Pending(session string) bool {
	return len(js.where(func(j *job, s state) bool { return j.session == session && s.listed && !s.exitSeen })) > 0
}
