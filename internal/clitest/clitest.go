// Package clitest lets a test run the chela command as a real process. The test binary plays the part.
package clitest

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/cli"
	"github.com/chela/chela/internal/launch"
)

// Main is the TestMain of a package whose tests run the command.
func Main(m *testing.M) {
	launch.Init()
	if filepath.Base(os.Args[0]) == "chela" {
		os.Exit(cli.Run(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// User is someone with a home, a workspace and chela.
type User struct {
	apptest.Dirs
	// Binary is the path of the command.
	Binary string
	Env    []string
}

// New sets a user up with a config and extra variables, each as NAME=value.
func New(tb testing.TB, configText string, env ...string) *User {
	tb.Helper()
	self, err := os.Executable()
	apptest.Check(tb, err)
	u := &User{Dirs: apptest.NewDirs(tb, configText), Binary: filepath.Join(tb.TempDir(), "chela")}
	u.Env = append(u.Environ(env...), "GORACE=atexit_sleep_ms=0")
	apptest.Check(tb, os.Symlink(self, u.Binary))
	return u
}

// Command prepares a run of chela in the workspace. It is killed when the test ends.
func (u *User) Command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	u.TB.Cleanup(cancel)
	command := exec.CommandContext(ctx, u.Binary, args...)
	command.Dir, command.Env, command.WaitDelay = u.Workspace, u.Env, 5*time.Second
	return command
}

// Run runs chela to its end, checks the exit code, and returns standard output and error.
func (u *User) Run(code int, args ...string) (stdout, stderr string) {
	u.TB.Helper()
	var out, problems bytes.Buffer
	command := u.Command(args...)
	command.Stdout, command.Stderr = &out, &problems
	err := command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || command.ProcessState.ExitCode() != code {
		u.TB.Fatalf("chela %.200s: %v, want exit %d\n%s%s", strings.Join(args, " "), err, code, &out, &problems)
	}
	return out.String(), problems.String()
}

// OK runs chela, which must succeed, and returns its standard output.
func (u *User) OK(args ...string) string {
	u.TB.Helper()
	stdout, _ := u.Run(0, args...)
	return stdout
}

// Client is an MCP client connected to its own chela mcp.
type Client struct {
	*mcp.ClientSession
	Process *os.Process
	tb      testing.TB
}

// MCP starts chela mcp with more arguments and connects to it. options may be nil.
func (u *User) MCP(options *mcp.ClientOptions, args ...string) *Client {
	u.TB.Helper()
	command := u.Command(append([]string{"mcp"}, args...)...)
	command.Stderr = os.Stderr
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(u.TB.Context(), &mcp.CommandTransport{Command: command}, nil)
	apptest.Check(u.TB, err)
	u.TB.Cleanup(func() { session.Close() })
	return &Client{session, command.Process, u.TB}
}

// Call makes a call and returns its text, and whether it failed.
func (c *Client) Call(name string, args apptest.Args) (content string, failed bool) {
	c.tb.Helper()
	result, err := c.CallTool(c.tb.Context(), &mcp.CallToolParams{Name: name, Arguments: args})
	apptest.Check(c.tb, err)
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			content += text.Text
		}
	}
	return content, result.IsError
}

// OK makes a call that must succeed, with a text that holds each of wants.
func (c *Client) OK(name string, args apptest.Args, wants ...string) string {
	c.tb.Helper()
	content, failed := c.Call(name, args)
	if failed {
		c.tb.Fatalf("%s failed: %s", name, content)
	}
	apptest.Contains(c.tb, content, wants...)
	return content
}

// RepoPath returns the absolute path of a file in the source tree.
func RepoPath(name string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(self), "..", "..", name)
}

// NodePackage returns the directory of an npm package that tests use, or gives the test up.
func NodePackage(tb testing.TB, name string) string {
	tb.Helper()
	apptest.Need(tb, "node")
	found, _ := filepath.Glob(RepoPath(filepath.Join("test/*/node_modules", name))) // the pattern is well formed
	if len(found) == 0 {
		apptest.Missing(tb, name+" is not installed: run npm ci in each folder under test")
	}
	return found[0]
}
