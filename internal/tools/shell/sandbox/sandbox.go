// Package sandbox confines commands, with no need for root or another program.
//
// On Linux, Landlock bounds files and tracing. What it cannot judge (addresses, unix
// sockets, file modes) a seccomp filter hands to a supervisor in chela, which checks a
// copy of the arguments and makes the call itself. On macOS, Seatbelt does all of it,
// and the way to the network is a guarded proxy.
package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/chela/chela/internal/launch"
	"github.com/chela/chela/internal/workspace"
)

const (
	maxCells       = 16
	maxDenials     = 5
	maxDeniedTasks = 256
)

// Policy says what a command may reach besides the system. Its paths are absolute.
type Policy struct {
	// Workspace passes through no link.
	Workspace string
	// UserHome and State, chela's own directory, are closed except for what is listed.
	UserHome, State string
	// Path is the PATH whose toolchains may be read. It must not come from a model.
	Path               string
	Readable, Writable []string
	// Network is "off", "open", or else public addresses and loopback.
	Network string
	// Allowed lists further addresses and ranges.
	Allowed []string
	// Environ is the user's environment, which says where proxies, toolchains and git's config are.
	Environ map[string]string
}

// Support says what this machine can enforce.
type Support struct {
	// Missing says why there is no sandbox, or is empty.
	Missing string
	// Landlock is its ABI version; 0 on macOS.
	Landlock int
	// Sockets says that chela can use a command's own sockets. Without that, the way out is TCP and a proxy.
	Sockets bool
}

// Sandbox starts confined programs. Set its fields before the first use.
type Sandbox struct {
	Launcher *launch.Launcher
	// Support is called for what the machine can do. Probe is the usual answer.
	Support func() Support
	// OwnPorts lists the ports that chela itself serves.
	OwnPorts func() []uint16
	// OnRepository hears that a command in a workspace is about to change the repository in a directory.
	OnRepository func(workspace, dir string)

	mu    sync.Mutex
	cells []*cell           // the last used comes last
	temps map[string]string // by workspace
	// proxies are kept by network policy, since a job may outlive its cell.
	proxies map[string]*proxy

	denialsMu sync.Mutex
	denials   map[uint64][]string // by family
}

// cell is one policy in force. Its commands may signal each other.
type cell struct {
	key       string
	workspace string
	grants    *grants
	network   *network
	variables map[string]string
	platformCell
}

// Session starts the programs of one command. End must follow soon, as no other command starts until then.
type Session struct {
	sandbox *Sandbox
	cell    *cell
	// private says that the cell serves this command alone.
	private bool
}

// Refusal says why a policy's workspace cannot have a sandbox, or is empty.
func (s *Sandbox) Refusal(policy Policy) string {
	for _, closed := range []string{policy.UserHome, policy.State} {
		if path, err := workspace.RealPath(closed); err == nil && workspace.Contains(policy.Workspace, path) {
			return "the workspace contains " + closed
		}
	}
	return s.Support().Missing
}

// Enter prepares for a command. terminal is the path of its terminal, if it has one.
func (s *Sandbox) Enter(policy Policy, terminal string) (_ *Session, err error) {
	if reason := s.Refusal(policy); reason != "" {
		return nil, errors.New(reason)
	}
	s.mu.Lock()
	session := &Session{sandbox: s, private: terminal != ""}
	if session.private { // a rule for all terminals would open the user's own
		session.cell, err = s.newCell(policy, terminal)
	} else {
		session.cell, err = s.sharedCell(policy)
	}
	if err != nil {
		s.mu.Unlock()
		return nil, err
	}
	return session, nil
}

// Start runs a program, as launch.Launcher does.
func (s *Session) Start(spec launch.Spec, files ...*os.File) (*launch.Process, error) {
	return s.cell.start(spec, files)
}

// Variables lead programs to the temp directory, the caches and the proxy. Callers must not change the map.
func (s *Session) Variables() map[string]string { return s.cell.variables }

// Writable lists the real paths under which the command may write, the workspace first.
func (s *Session) Writable() []string { return s.cell.grants.write }

// End lets other commands start. The programs go on.
func (s *Session) End() {
	if s.private {
		s.cell.close()
	}
	s.sandbox.mu.Unlock()
}

func (s *Sandbox) sharedCell(policy Policy) (found *cell, err error) {
	key := fmt.Sprintf("%q", policy)
	if i := slices.IndexFunc(s.cells, func(c *cell) bool { return c.key == key }); i >= 0 {
		found = s.cells[i]
		s.cells = slices.Delete(s.cells, i, i+1)
		if found.lost() || found.grants.stale() {
			found.close()
			found = nil
		}
	}
	if found == nil {
		if found, err = s.newCell(policy, ""); err != nil {
			return nil, err
		}
		found.key = key
	}
	if s.cells = append(s.cells, found); len(s.cells) > maxCells {
		s.cells[0].close()
		s.cells = slices.Delete(s.cells, 0, 1)
	}
	return found, nil
}

func (s *Sandbox) newCell(policy Policy, terminal string) (*cell, error) {
	s.Launcher.Prepare()
	temp, err := s.tempFor(policy.Workspace)
	cache := cacheIn(policy.State)
	if err := errors.Join(err, os.MkdirAll(cache, 0o700)); err != nil {
		return nil, err
	}
	c := &cell{workspace: policy.Workspace, grants: grantsFor(policy, temp, cache), network: newNetwork(policy, s.OwnPorts), variables: variablesFor(temp, cache)}
	if !s.Support().Sockets && policy.Network != "off" && policy.Network != "open" {
		if c.network.proxy, err = s.proxyFor(policy, c.network); err != nil {
			return nil, err
		}
		maps.Copy(c.variables, c.network.proxy.variables())
	}
	return c, c.open(s, terminal)
}

func cacheIn(state string) string { return filepath.Join(state, "cache", "packages") }

// Scratch lists the real paths of the package caches and of a workspace's temp directory, if it has one yet.
func (s *Sandbox) Scratch(dir, state string) (dirs []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range []string{cacheIn(state), s.temps[dir]} {
		if real, err := workspace.RealPath(path); err == nil {
			dirs = append(dirs, real)
		}
	}
	return dirs
}

func (s *Sandbox) tempFor(dir string) (temp string, err error) {
	if info, err := os.Lstat(s.temps[dir]); err == nil && info.IsDir() { // a cleaner may have removed it
		return s.temps[dir], nil
	}
	if temp, err = os.MkdirTemp("", "chela-"); err != nil {
		return "", err
	}
	if s.temps == nil {
		s.temps = map[string]string{}
	}
	s.temps[dir] = temp
	return temp, nil
}

// variablesFor moves what toolchains would write under the home directory.
func variablesFor(temp, cache string) map[string]string {
	variables := map[string]string{"TMPDIR": temp, "TMP": temp, "TEMP": temp, "XDG_RUNTIME_DIR": temp, "TMUX_TMPDIR": temp, "HISTFILE": filepath.Join(temp, ".history")}
	for name, dir := range map[string]string{
		"XDG_CACHE_HOME": "xdg", "XDG_STATE_HOME": "state", "GOPATH": "go", "GOMODCACHE": "go/pkg/mod", "GOCACHE": "go-build",
		"npm_config_cache": "npm", "YARN_CACHE_FOLDER": "yarn", "YARN_GLOBAL_FOLDER": "yarn-berry", "PNPM_HOME": "pnpm",
		"COREPACK_HOME": "corepack", "BUN_INSTALL_CACHE_DIR": "bun", "DENO_DIR": "deno", "PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv",
		"CARGO_HOME": "cargo", "GRADLE_USER_HOME": "gradle", "COMPOSER_HOME": "composer", "NUGET_PACKAGES": "nuget", "CCACHE_DIR": "ccache",
	} {
		variables[name] = filepath.Join(cache, dir)
	}
	return variables
}

func (s *Sandbox) deny(family uint64, what string) {
	s.denialsMu.Lock()
	defer s.denialsMu.Unlock()
	if s.denials == nil || len(s.denials) > maxDeniedTasks { // nobody asks about a job that has been reported
		s.denials = map[uint64][]string{}
	}
	if known := s.denials[family]; len(known) < maxDenials && !slices.Contains(known, what) {
		s.denials[family] = append(known, what)
	}
}

// TakeDenials words what chela has refused a program and its descendants since it was last asked.
// The kernel's own refusals, of reading and writing files, are not among them.
func (s *Sandbox) TakeDenials(program *launch.Process) []string {
	s.denialsMu.Lock()
	defer s.denialsMu.Unlock()
	denials := slices.Concat(s.denials[program.Family()], s.denials[anyFamily])
	delete(s.denials, program.Family())
	delete(s.denials, anyFamily)
	return denials
}

// Close frees what is left once the launcher has ended every program.
func (s *Sandbox) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.proxies {
		p.Close()
	}
	for _, temp := range s.temps {
		_ = os.RemoveAll(temp) // what a command made read-only is left to the system's cleaner
	}
	s.cells, s.proxies, s.temps = nil, nil, nil
	return nil
}
