//go:build !linux

package sandbox

import (
	"os"
	"runtime"
	"slices"

	"github.com/chela/chela/internal/launch"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// Probe finds out what this machine can enforce.
func Probe() Support {
	if _, err := os.Stat(sandboxExec); err != nil || runtime.GOOS != "darwin" {
		return Support{Missing: "this system has neither Landlock nor Seatbelt"}
	}
	return Support{}
}

// Namespaces reports whether commands get namespaces of their own, which only Linux has.
func Namespaces() bool { return false }

type platformCell struct {
	launcher *launch.Launcher
	terminal string
}

func (c *cell) open(s *Sandbox, terminal string) error {
	c.launcher, c.terminal = s.Launcher, terminal
	return nil
}

func (c *cell) start(spec launch.Spec, files []*os.File) (*launch.Process, error) {
	args := seatbelt(c.grants, c.network.mode, c.network.ownPorts(), c.terminal)
	spec.Path, spec.Args = sandboxExec, slices.Concat([]string{"sandbox-exec"}, args, []string{"--", spec.Path}, spec.Args[1:])
	return c.launcher.Start(spec, files...)
}

func (c *cell) lost() bool { return false }

func (c *cell) close() {}
