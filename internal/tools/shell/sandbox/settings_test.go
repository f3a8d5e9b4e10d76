package sandbox_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
)

func TestPackageSettingsAreReadUnlessTheyHoldACredential(t *testing.T) {
	t.Parallel()
	r := New(t, "", systemPath)
	for name, content := range map[string]string{
		".cargo/config.toml":   "[net]\ngit-fetch-with-cli = true",
		".config/go/env":       "GOPRIVATE=corp.test/*",
		".config/pip/pip.conf": "[global]\nindex-url = https://mirror.test/simple",
		".npmrc":               "init-author-name=A\nregistry=https://mirror.test/",
	} {
		r.Put(filepath.Join(r.UserHome, name), content)
		works(r, "cat ~/"+name, content)
	}
	for _, line := range []string{
		"//mirror.test/:_authToken=abc", "_auth=abc", "_password=abc", "registry=https://me:abc@mirror.test/",
		"registry=https://mirror.test/?t=abc", "registry=https://mirror.test/a1b2c3d4e5f6g7h8/npm",
	} {
		Check(t, os.Remove(r.UserHome+"/.npmrc"))
		r.Put(r.UserHome+"/.npmrc", line)
		run(r, "cat ~/.npmrc", "Permission denied")
	}
}

func TestReadOpensWhatCommandsLeaveOutsideTheWorkspace(t *testing.T) {
	t.Parallel()
	r := New(t, "", systemPath)
	r.Put(r.UserHome+"/notes", "mine")
	dirs := run(r, `for d in $TMPDIR $GOMODCACHE; do mkdir -p $d; echo made > $d/f; ln -s ~ $d/home; echo $d; done`)
	for dir := range strings.FieldsSeq(dirs) {
		r.OK("read", Args{"path": dir + "/f"}, "made")
		r.Fails("read", Args{"path": dir + "/home/notes"}, "needs approval")
		r.Fails("write", Args{"path": dir + "/f", "content": "x"}, "needs approval")
	}
	r.Fails("write", Args{"path": "$TMPDIR/script.py", "content": "x"}, "$TMPDIR is not expanded")
	absent(r, "$TMPDIR")
}
