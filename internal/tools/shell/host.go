// Package shell holds the tools exec and process.
package shell

import (
	"context"
	"io"
	"syscall"
)

// Host is a place where commands run: this machine, a sandbox, or a node.
type Host interface {
	// Start begins a command. The context covers the start, not the command's life.
	Start(context.Context, Command) (Process, error)
}

// Hosts are the places where exec can run a command. Node may be nil.
type Hosts struct {
	Sandbox       *Confined
	Gateway, Node Host
}

// Command is a command line, ready to run.
type Command struct {
	Line string
	Dir  string
	Env  []string
	Node string
	// Chosen names the variables that the config or the call set. A host leaves those as they are.
	Chosen []string
	// Terminal asks for a PTY, and Input for a pipe as standard input. With neither, input is empty.
	Terminal, Input bool
}

// Process is a running command.
type Process interface {
	// Read gives its output and errors, mixed as they were written. Write is its input.
	// Close frees both.
	io.ReadWriteCloser
	PID() int
	// EndInput tells it that no more input will come.
	EndInput() error
	// AwaitsKeys reports whether its terminal is set up to read single keys.
	AwaitsKeys() bool
	// Wait blocks until the command itself has ended.
	Wait() Exit
	// Lingering reports whether an ended command left processes running.
	Lingering() bool
	// Kill ends the command and all that it started, and waits for that.
	Kill()
}

// Exit says how a command ended.
type Exit struct {
	Code   int
	Signal syscall.Signal
	// Note is what the host has to add to the result.
	Note string
}
