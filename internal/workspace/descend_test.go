package workspace_test

import (
	"os"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/workspace"
)

func TestALinkLaidAfterTheCheckLeadsNowhere(t *testing.T) {
	top, err := workspace.RealPath(t.TempDir())
	Check(t, err)
	Check(t, os.MkdirAll(top+"/temp/dir", 0o700))
	Check(t, os.Mkdir(top+"/home", 0o700))
	judged := workspace.Path{Real: top + "/temp/dir/f", Base: top + "/work"}
	root, _, err := judged.Root()
	Check(t, err)
	root.Close()
	for _, target := range []string{top + "/home", "../home"} {
		Check(t, os.Remove(top+"/temp/dir"))
		Check(t, os.Symlink(target, top+"/temp/dir"))
		if _, _, err := judged.Root(); err == nil {
			t.Errorf("the link to %s was followed", target)
		}
	}
}
