package migrate

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver registers itself

	"github.com/chela/chela/internal/pairing"
	"github.com/chela/chela/internal/text"
)

// state is what OpenClaw keeps outside its config: in JSON files up to 2026.5, and in SQLite later.
type state struct {
	approvals approvals
	jobs      []json.RawMessage
	paired    []pairing.Entry
}

type approvals struct {
	Defaults execPolicy
	Agents   map[string]execPolicy
}

type execPolicy struct {
	Security, Ask string
	Allowlist     []struct{ Pattern, ArgPattern string }
}

func readState(ctx context.Context, source string) (s state, err error) {
	var cron struct{ Jobs []json.RawMessage }
	err = errors.Join(readJSON(filepath.Join(source, "exec-approvals.json"), &s.approvals), readJSON(filepath.Join(source, "cron", "jobs.json"), &cron))
	s.jobs = cron.Jobs
	entries, _ := os.ReadDir(filepath.Join(source, "credentials")) // a home may have none
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), "-allowFrom.json"); ok {
			var list struct{ AllowFrom []json.RawMessage }
			err = errors.Join(err, readJSON(filepath.Join(source, "credentials", entry.Name()), &list))
			channel, account, _ := strings.Cut(name, "-")
			for _, id := range list.AllowFrom {
				s.paired = append(s.paired, pairing.Entry{Kind: channel, Account: cmp.Or(account, "default"), ID: strings.Trim(string(id), `"`)})
			}
		}
	}
	return s, errors.Join(err, s.readDatabase(ctx, filepath.Join(source, "state", "openclaw.sqlite")))
}

// readJSON leaves into as it is if the file is absent.
func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal([]byte(text.Decode(data)), into)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// readDatabase works on a copy: even a reader makes SQLite write beside a database.
func (s *state) readDatabase(ctx context.Context, path string) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	dir, err := os.MkdirTemp("", "chela-migrate-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	copied := filepath.Join(dir, "state")
	for _, suffix := range []string{"", "-wal"} {
		if err := copyFile(path+suffix, copied+suffix, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	db, err := sql.Open("sqlite", copied)
	if err != nil {
		return err
	}
	defer db.Close()
	for query, into := range map[string]any{
		"SELECT coalesce(max(raw_json), '{}') FROM exec_approvals_config":                                                                  &s.approvals,
		"SELECT json_group_array(json(job_json)) FROM cron_jobs":                                                                           new([]json.RawMessage),
		"SELECT json_group_array(json_object('kind', channel_key, 'account', account_id, 'id', entry)) FROM channel_pairing_allow_entries": new([]pairing.Entry),
	} {
		var encoded []byte
		if err = db.QueryRowContext(ctx, query).Scan(&encoded); err == nil {
			err = json.Unmarshal(encoded, into)
		}
		if err != nil && !strings.Contains(err.Error(), "no such table") {
			return fmt.Errorf("%s (stop OpenClaw if it is running): %w", path, err)
		}
		switch found := into.(type) {
		case *[]json.RawMessage:
			s.jobs = append(*found, s.jobs...)
		case *[]pairing.Entry:
			s.paired = append(s.paired, *found...)
		}
	}
	return nil
}
