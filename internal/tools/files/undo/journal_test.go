package undo

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

func snapshot(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	if err := filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		files[path] = string(data)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return files
}

// At each step in turn, the disk fills up or the process dies, with an in-place write left torn.
func TestEveryInterruptionRollsBack(t *testing.T) {
	const steps = 9
	for failAt := range 2 * steps {
		dies := failAt >= steps
		dir, _ := filepath.EvalSymlinks(t.TempDir())
		state := t.TempDir()
		path := func(name string) workspace.Path { return workspace.Path{Real: filepath.Join(dir, name), Base: dir} }
		for _, name := range []string{"replaced", "linked", "removed", "moved", "log"} {
			if err := os.WriteFile(path(name).Real, []byte("old "+name+"\n"), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if err := os.Link(path("linked").Real, path("twin").Real); err != nil {
			t.Fatal(err)
		}
		before, db := snapshot(t, dir), store.New(state, func(string) {})
		journal, done := New(db, state, func(string) {}), 0
		journal.fault = func(step Step) error {
			if done++; done <= failAt%steps {
				return nil
			}
			if step.Kind == Overwrite {
				file, _ := os.OpenFile(step.Path, os.O_WRONLY, 0)
				_, _ = file.WriteAt(step.New[:2], step.Offset)
				file.Close()
			}
			if dies {
				panic("killed")
			}
			return syscall.ENOSPC
		}
		ctx := tool.WithCaller(t.Context(), tool.Caller{Workspace: dir})
		func() {
			defer func() { _ = recover() }()
			_, err := journal.Change(ctx, "test", func(d *Draft) error {
				return errors.Join(
					d.Write(ctx, path("replaced"), []byte("new")), d.Write(ctx, path("linked"), []byte("a longer new text")),
					d.Remove(ctx, path("removed")), d.Write(ctx, path("removed/under"), []byte("new")),
					d.Rename(ctx, path("moved"), path("dir/moved")), d.Write(ctx, path("dir/moved"), []byte("new")),
					d.Append(ctx, path("log"), []byte("more\n")))
			})
			if !errors.Is(err, syscall.ENOSPC) {
				t.Errorf("step %d: the change gave %v", failAt, err)
			}
		}()
		next := New(db, state, func(string) {})
		if dies {
			if err := next.Recover(ctx); err != nil {
				t.Fatal(err)
			}
		}
		if after := snapshot(t, dir); !maps.Equal(after, before) {
			t.Errorf("step %d, killed %v: the workspace holds %q", failAt%steps, dies, after)
		}
		if err := errors.Join(journal.Close(), next.Close(), db.Close()); err != nil {
			t.Fatal(err)
		}
	}
}
