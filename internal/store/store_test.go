package store

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestManyOpenOneNewDatabase(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b?#%")
	var openers sync.WaitGroup
	for i := range 8 {
		openers.Go(func() {
			s := New(dir, func(message string) { t.Error(message) })
			s.Later("INSERT INTO seen_files VALUES (?, '', '', 0)", string(rune('a'+i)))
			if err := s.Close(); err != nil {
				t.Error(err)
			}
		})
	}
	openers.Wait()
	s := New(dir, nil)
	var rows int
	var mode string
	if _, err := s.Get([]any{&rows, &mode}, "SELECT count(*), (SELECT * FROM pragma_journal_mode) FROM seen_files"); err != nil || rows != 8 || mode != "wal" {
		t.Errorf("%d rows in mode %s: %v", rows, mode, err)
	}
	if info, err := os.Stat(filepath.Join(dir, FileName)); err != nil || info.Mode() != 0o600 {
		t.Errorf("the file: %v, %v", info, err)
	}
	if _, err := s.Exec("PRAGMA user_version = 9999"); err != nil || s.Close() != nil {
		t.Fatal(err)
	}
	if _, err := New(dir, nil).Exec("SELECT 1"); err == nil || !strings.Contains(err.Error(), "newer chela") {
		t.Errorf("a newer format gives %v", err)
	}
}

func TestMigrationsRise(t *testing.T) {
	files, _ := migrations.ReadDir("migrations")
	last := 0
	for _, file := range files {
		if numberOf(file.Name()) <= last {
			t.Errorf("%s does not come after %d", file.Name(), last)
		}
		last = numberOf(file.Name())
	}
}

func TestLaterWritesByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(t.TempDir(), func(message string) { t.Error(message) })
		defer s.Close()
		for want := 1; want <= 2; want++ {
			s.Later("INSERT INTO seen_files VALUES (?, '', '', 0)", string(rune('a'+want)))
			time.Sleep(gatherFor)
			synctest.Wait()
			var rows int
			if _, err := s.Get([]any{&rows}, "SELECT count(*) FROM seen_files"); err != nil || rows != want {
				t.Errorf("%d rows, want %d: %v", rows, want, err)
			}
		}
	})
}
