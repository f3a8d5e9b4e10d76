package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/shell/output"
	"github.com/chela/chela/tool"
)

// lastWords is how long a node gets to report a command that has run out of time.
const lastWords = 5 * time.Second

// RemoteCommand is a command for a node. Nothing of this machine's environment is in it.
type RemoteCommand struct {
	Node, Line, Dir string
	Env             map[string]string
	// Timeout is zero for none.
	Timeout  time.Duration
	Elevated bool
}

// Remote is the Host of other machines, where a command has no input and its output comes at its end.
type Remote struct {
	// Choose returns the full name of the node that a caller means, or why it cannot run commands.
	Choose func(name string) (string, error)
	// Run runs a command until it or the context ends.
	Run func(context.Context, RemoteCommand) (output string, exit Exit)

	planned RemoteCommand
}

// planRemote fixes the node first, so that an approval is for that node and no other.
func (s shell) planRemote(remote Remote, settings config.Exec, args execArgs) (tool.Plan, error) {
	if args.PTY {
		return tool.Plan{}, tool.Errorf(tool.Invalid, "the command did not run: a node has no terminal; leave pty out")
	}
	for _, name := range slices.Sorted(maps.Keys(args.Env)) {
		if !isVarName(name) {
			return tool.Plan{}, tool.Errorf(tool.Invalid, "env: %q needs a name of letters, digits and _", name)
		}
	}
	node, err := remote.Choose(cmp.Or(args.Node, settings.Node))
	if err != nil {
		return tool.Plan{}, fmt.Errorf("the command did not run: %w", err)
	}
	remote.planned = RemoteCommand{node, args.Command, args.Workdir, args.Env, launchOptionsOf(settings, args).timeout, args.Elevated}
	return tool.Plan{
		Acts: []tool.Act{{Kind: tool.RunCommand, Target: args.Command, Command: &tool.Command{
			Host: "node", Node: node, Dir: args.Workdir, Env: args.Env, Security: args.Security, Ask: args.Ask,
		}}},
		Run: func(ctx context.Context) (tool.Result, error) {
			return s.exec(ctx, remote, Command{Line: args.Command, Dir: args.Workdir, Node: node}, settings, args)
		},
	}, nil
}

// Start begins the command that was planned.
func (r Remote) Start(ctx context.Context, _ Command) (Process, error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	p := &remoteProcess{cancel: cancel, done: make(chan struct{})}
	if r.planned.Timeout > 0 {
		p.deadline = time.Now().Add(r.planned.Timeout)
	}
	go func() {
		defer close(p.done)
		defer cancel()
		printed, exit := r.Run(ctx, r.planned)
		p.output, p.exit = strings.NewReader(printed), exit
	}()
	return p, nil
}

type remoteProcess struct {
	cancel   context.CancelFunc
	deadline time.Time
	done     chan struct{} // closed once output and exit are set
	output   io.Reader
	exit     Exit
}

func (p *remoteProcess) Read(buffer []byte) (int, error) {
	<-p.done
	return p.output.Read(buffer)
}

func (p *remoteProcess) Write([]byte) (int, error) {
	return 0, errors.New("a command on a node takes no input")
}

func (p *remoteProcess) Wait() Exit {
	<-p.done
	return p.exit
}

func (p *remoteProcess) Kill() {
	if !p.deadline.IsZero() && time.Now().After(p.deadline) { // the node ends it too, and sends what it had printed
		select {
		case <-p.done:
		case <-time.After(lastWords):
		}
	}
	p.cancel()
	<-p.done
}

func (p *remoteProcess) Close() error     { return nil }
func (p *remoteProcess) PID() int         { return 0 }
func (p *remoteProcess) EndInput() error  { return nil }
func (p *remoteProcess) AwaitsKeys() bool { return false }
func (p *remoteProcess) Lingering() bool  { return false }

// Holds reports whether a job with this id is in the table.
func (js *Jobs) Holds(id string) bool {
	return len(js.where(func(j *job, _ state) bool { return j.id == id })) > 0
}

// TakeOutput forgets an ended job and returns its output: past limit bytes, its start and its end.
func (js *Jobs) TakeOutput(id string, limit int) (whole string) {
	for _, j := range js.where(func(j *job, s state) bool { return j.id == id && s.exit != nil }) {
		size, _ := j.log.Size()
		start, _ := j.log.Read(0, limit)
		if whole = output.Clean(string(start)); int64(len(start)) < size {
			whole += fmt.Sprintf("\n[The node sent only the start and the end of %d bytes. Send the output to a file there to read the rest.]\n", size)
			whole += j.log.Last(output.Shown)
		}
		js.forget(j)
		j.log.Remove()
	}
	return whole
}
