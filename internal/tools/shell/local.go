package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/launch"
	"github.com/chela/chela/internal/tools/shell/terminal"
	"github.com/chela/chela/tool"
)

// writePatience bounds a write to a program that does not read its input.
const writePatience = 5 * time.Second

// Local runs commands on this machine.
type Local struct{ Launcher *launch.Launcher }

// Start begins a command.
func (l Local) Start(_ context.Context, command Command) (Process, error) {
	return startLocal(command, func(p *localProcess, _ string, input, output *os.File) (err error) {
		p.pipeline, err = startPipeline(l.Launcher.Start, command, input, output)
		return err
	})
}

// startLocal makes a command's pipes or terminal, and has start run it on the child's ends of them.
func startLocal(command Command, start func(p *localProcess, terminal string, input, output *os.File) error) (Process, error) {
	process := &localProcess{terminal: command.Terminal}
	connect := process.connectPipes
	if command.Terminal {
		connect = process.connectTerminal
	}
	childInput, childOutput, err := connect(command.Input)
	defer func() {
		childInput.Close() // a nil file ignores Close
		childOutput.Close()
	}()
	if err != nil {
		return nil, errors.Join(err, process.Close())
	}
	var terminalPath string
	if command.Terminal {
		terminalPath = childInput.Name()
	}
	if err := start(process, terminalPath, childInput, childOutput); err != nil {
		return nil, errors.Join(fmt.Errorf("the command could not start: %w", err), process.Close())
	}
	return process, nil
}

type localProcess struct {
	pipeline
	input, output *os.File // one file for a terminal
	terminal      bool
	midLine       atomic.Bool
	// review, if set, is called once the command has ended, with the end of its output. It returns a note for the result.
	review func(output string) string
	// onInput, if set, hears who is about to send input.
	onInput func(tool.Caller)
}

func (p *localProcess) connectPipes(withInput bool) (childInput, childOutput *os.File, err error) {
	if withInput {
		childInput, p.input, err = os.Pipe()
	} else {
		childInput, err = os.Open(os.DevNull)
	}
	if err == nil {
		p.output, childOutput, err = os.Pipe()
	}
	return childInput, childOutput, err
}

func (p *localProcess) connectTerminal(bool) (childInput, childOutput *os.File, err error) {
	master, child, err := pty.Open()
	if err != nil {
		return nil, nil, fmt.Errorf("no terminal could be opened; try without pty: %w", err)
	}
	defer master.Close()
	if err := pty.Setsize(master, &pty.Winsize{Cols: terminal.Columns, Rows: terminal.Rows}); err != nil {
		return child, child, err
	}
	// The library leaves its file blocking, and then neither a deadline nor Close could end a read.
	descriptor, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = syscall.SetNonblock(descriptor, true)
		p.output = os.NewFile(uintptr(descriptor), master.Name())
		p.input = p.output
	}
	return child, child, err
}

func (p *localProcess) Read(buffer []byte) (int, error) { return p.output.Read(buffer) }

func (p *localProcess) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	_ = p.input.SetWriteDeadline(time.Now().Add(writePatience)) // a closed file fails the write too
	p.midLine.Store(data[len(data)-1] != '\n' && data[len(data)-1] != '\r')
	return p.input.Write(data)
}

func (p *localProcess) EndInput() error {
	if !p.terminal {
		return p.input.Close()
	}
	keys := "\x04"
	if p.midLine.Load() { // the first Ctrl-D only hands the unfinished line over
		keys += keys
	}
	_, err := p.Write([]byte(keys))
	p.midLine.Store(false)
	return err
}

func (p *localProcess) AwaitsKeys() (raw bool) {
	if conn, err := p.output.SyscallConn(); err == nil && p.terminal {
		_ = conn.Control(func(descriptor uintptr) { // fails only once closed
			settings, err := unix.IoctlGetTermios(int(descriptor), getTermios)
			raw = err == nil && settings.Lflag&(unix.ICANON|unix.ECHO) != unix.ICANON|unix.ECHO
		})
	}
	return raw
}

func (p *localProcess) Close() error {
	p.input.Close()
	p.output.Close()
	return nil
}
