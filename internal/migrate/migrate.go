// Package migrate brings an OpenClaw home over, of version 2026.5 or 2026.9.
// It only reads the source, and never replaces what chela already has, so it can be run again.
package migrate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/config"
)

// Report says what a migration did, or would do.
type Report struct {
	Carried    []string
	NotCarried []string
}

type migration struct {
	Report
	app    *app.App
	source string
	dryRun bool
	// cfg is the config as it is after the migration.
	cfg *config.Config
}

func (m *migration) carried(format string, args ...any) {
	m.Carried = append(m.Carried, fmt.Sprintf(format, args...))
}

func (m *migration) left(format string, args ...any) {
	m.NotCarried = append(m.NotCarried, fmt.Sprintf(format, args...))
}

// Run migrates the home at source. After an error, the report holds what was done until then.
func Run(ctx context.Context, a *app.App, source string, dryRun bool) (Report, error) {
	m := &migration{app: a, source: source, dryRun: dryRun}
	if _, err := os.Stat(filepath.Join(source, "openclaw.json")); err != nil {
		return m.Report, fmt.Errorf("%s is no OpenClaw home; --from names another: %w", source, err)
	}
	state, err := readState(ctx, source)
	if err != nil {
		return m.Report, err
	}
	for _, step := range []func() error{
		func() error { return m.settings(state.approvals) },
		m.folders,
		func() error { return m.allowlist(state.approvals) },
		func() error { return m.pairings(state.paired) },
		func() error { return m.jobs(ctx, state.jobs) },
	} {
		if err := step(); err != nil {
			return m.Report, err
		}
	}
	m.leftovers()
	return m.Report, nil
}

func (m *migration) leftovers() {
	for _, kind := range [][2]string{
		{"agents", "transcripts, and model logins that OpenClaw stored itself: chela configure takes a key"},
		{"extensions", "plugins: chela plugins install takes bundles, but not OpenClaw's JavaScript plugins"},
		{"devices", "paired devices: pair them again"},
		{"browser", "browser profiles: log in again"},
	} {
		if entries, _ := os.ReadDir(filepath.Join(m.source, kind[0])); len(entries) > 0 {
			m.left("%s", kind[1])
		}
	}
}

// Stricter lists the defaults that someone who comes from OpenClaw will notice.
func Stricter() []string {
	return []string{
		`Commands run in a sandbox. tools.exec {host: "gateway", security: "full", ask: "off"} runs them as OpenClaw does.`,
		"Commands on the host or a node ask unless the allowlist has them, and an unanswered question is a no.",
		"File tools ask before they leave the workspace.",
		"Commands inherit no variable that holds a secret; tools.exec.passEnv names those that they may.",
		"After reading outside content, a session asks before it adds a job, changes instructions or writes to someone new.",
		"In chats, only the ids in commands.ownerAllowFrom get more than the web tools.",
	}
}
