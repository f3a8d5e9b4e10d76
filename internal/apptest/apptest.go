// Package apptest lets a test call tools as a model does: JSON through the dispatcher, in temporary directories.
package apptest

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/launch"
	"github.com/chela/chela/tool"
)

// Main is the TestMain of a package whose tests run commands.
func Main(m *testing.M) {
	launch.Init()
	os.Exit(m.Run())
}

// Args are a call's arguments.
type Args = map[string]any

// Dirs are a test's own home, state directory and workspace, which lie side by side.
type Dirs struct {
	UserHome, Home, Workspace string
	TB                        testing.TB
}

// NewDirs makes the directories, and a config file unless its text is empty.
func NewDirs(tb testing.TB, configText string) Dirs {
	tb.Helper()
	root, err := filepath.EvalSymlinks(tb.TempDir())
	Check(tb, err)
	dirs := Dirs{filepath.Join(root, "home"), filepath.Join(root, "home", ".chela"), filepath.Join(root, "work"), tb}
	Check(tb, os.MkdirAll(dirs.Home, 0o700))
	Check(tb, os.Mkdir(dirs.Workspace, 0o755))
	if configText != "" {
		dirs.Put(filepath.Join(dirs.Home, "config.json"), configText)
	}
	return dirs
}

// Environ is an environment with nothing of the machine's but PATH, so no real key is ever seen. Earlier entries win.
func (d Dirs) Environ(extra ...string) []string {
	env := slices.Clone(extra)
	for _, usual := range []string{"HOME=" + d.UserHome, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"} {
		name, _, _ := strings.Cut(usual, "=")
		if !slices.ContainsFunc(extra, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) {
			env = append(env, usual)
		}
	}
	return env
}

// Path returns the absolute path of a name in the workspace.
func (d Dirs) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.Workspace, name)
}

// Put writes a file, as a user would.
func (d Dirs) Put(name, content string) {
	d.TB.Helper()
	Check(d.TB, os.MkdirAll(filepath.Dir(d.Path(name)), 0o755))
	Check(d.TB, os.WriteFile(d.Path(name), []byte(content), 0o644))
}

// Get reads a file.
func (d Dirs) Get(name string) string {
	d.TB.Helper()
	data, err := os.ReadFile(d.Path(name))
	Check(d.TB, err)
	return string(data)
}

// Holds fails the test unless a file has exactly this content.
func (d Dirs) Holds(name, want string) {
	d.TB.Helper()
	if got := d.Get(name); got != want {
		d.TB.Fatalf("%s holds %.300q, want %.300q", name, got, want)
	}
}

// Tree returns every file in the workspace with its content, and every directory with "/".
func (d Dirs) Tree() map[string]string {
	tree := map[string]string{}
	Check(d.TB, filepath.WalkDir(d.Workspace, func(path string, entry os.DirEntry, err error) error {
		if name, _ := filepath.Rel(d.Workspace, path); err == nil && name != "." {
			if tree[name] = "/"; !entry.IsDir() {
				tree[name] = d.Get(name)
			}
		}
		return err
	}))
	return tree
}

// Rig is an open App and a caller.
type Rig struct {
	Dirs
	App    *app.App
	Caller tool.Caller
}

// New opens chela with a config and extra variables, each as NAME=value.
func New(tb testing.TB, configText string, env ...string) *Rig {
	tb.Helper()
	return NewDirs(tb, configText).Open(env...)
}

// Open opens chela on the directories, as another process would.
func (d Dirs) Open(env ...string) *Rig {
	d.TB.Helper()
	opened, err := app.Open(app.Options{
		Origin: config.Origin{Environ: d.Environ(env...)}, Workspace: d.Workspace, Warn: func(message string) { d.TB.Log(message) },
	})
	Check(d.TB, err)
	d.TB.Cleanup(func() { Check(d.TB, opened.Close()) })
	caller := opened.Caller(tool.DoorAPI)
	caller.Session = "test"
	return &Rig{d, opened, caller}
}

// Call makes a call. args is JSON text, or a value to encode.
func (r *Rig) Call(name string, args any) tool.Result {
	return r.CallContext(r.TB.Context(), name, args)
}

// CallContext is Call under a context.
func (r *Rig) CallContext(ctx context.Context, name string, args any) tool.Result {
	encoded, err := json.Marshal(args)
	Check(r.TB, err)
	if raw, ok := args.(string); ok {
		encoded = []byte(raw)
	}
	return r.App.Call(ctx, r.Caller, name, encoded)
}

// OK makes a call that must succeed, with a text that holds each of wants.
func (r *Rig) OK(name string, args any, wants ...string) tool.Result {
	r.TB.Helper()
	return r.expect(false, name, args, wants)
}

// Fails makes a call that must fail, with a text that holds each of wants.
func (r *Rig) Fails(name string, args any, wants ...string) tool.Result {
	r.TB.Helper()
	return r.expect(true, name, args, wants)
}

func (r *Rig) expect(failure bool, name string, args any, wants []string) tool.Result {
	r.TB.Helper()
	result := r.Call(name, args)
	if result.IsError != failure {
		r.TB.Fatalf("%s: isError is %v: %.2000s", name, result.IsError, result.Text())
	}
	Contains(r.TB, result.Text(), wants...)
	return result
}

// Details returns a result's details as a program that reads JSON sees them.
func Details(tb testing.TB, result tool.Result) (details map[string]any) {
	tb.Helper()
	encoded, err := json.Marshal(result.Details)
	Check(tb, err)
	Check(tb, json.Unmarshal(encoded, &details))
	return details
}

// Check fails the test on an error.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Contains fails the test unless got holds each of wants.
func Contains(tb testing.TB, got string, wants ...string) {
	tb.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			tb.Fatalf("missing %q in:\n%.3000s", want, got)
		}
	}
}

// Lacks fails the test if got holds any of unwanted.
func Lacks(tb testing.TB, got string, unwanted ...string) {
	tb.Helper()
	for _, each := range unwanted {
		if strings.Contains(got, each) {
			tb.Fatalf("found %q in:\n%.3000s", each, got)
		}
	}
}

// Eventually waits for something that gives no event to wait on.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Need returns the path of an outside program, or gives the test up.
func Need(tb testing.TB, program string) string {
	tb.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(tb, program+" is not installed")
	}
	return path
}

// Missing skips the test, or fails it under CI=true, where everything must be there.
func Missing(tb testing.TB, reason string) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatal(reason)
	}
	tb.Skip(reason)
}
