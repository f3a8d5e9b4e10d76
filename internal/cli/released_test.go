package cli_test

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

// Each fixture is a database that a release wrote. None is ever changed or removed.
func TestReleasedDatabasesOpenWhole(t *testing.T) {
	fixtures, _ := filepath.Glob("testdata/format-*.db.gz")
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, fixture := range fixtures {
		file, err := os.Open(fixture)
		Check(t, err)
		defer file.Close()
		unpacked, err := gzip.NewReader(file)
		Check(t, err)
		database, err := io.ReadAll(unpacked)
		Check(t, err)
		u := clitest.New(t, `{agents: {defaults: {model: "ollama/unused"}}}`) // the session tools need one; it is never asked
		u.Put(u.Home+"/state.db", string(database))

		Contains(t, u.OK("log"), "notes.txt")
		Contains(t, u.OK("call", "cron", "action=list"), "morning", "Asia/Shanghai")
		Contains(t, u.OK("approvals", "rules"), "/usr/bin/uptime")
		Contains(t, u.OK("pairing", "list"), "4242")
		Contains(t, u.OK("call", "sessions_history", "sessionKey=agent:main:main"), "remember the heron", "Noted.")
		_, refusal := u.Run(1, "undo", "1") // its workspace is gone, but the change is known
		Contains(t, refusal, "notes.txt has changed")
	}
}
