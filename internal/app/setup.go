package app

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/admin/update"
	"github.com/chela/chela/internal/version"
)

const (
	shortSecret      = 16
	certificateAlarm = 14 * 24 * time.Hour
)

// setupReport gathers findings under one topic at a time.
type setupReport struct {
	topic    string
	findings []Finding
}

func (r *setupReport) add(level, fix, format string, args ...any) {
	r.findings = append(r.findings, Finding{Topic: r.topic, Level: level, Text: fmt.Sprintf(format, args...), Fix: fix})
}

// checkSetup gives the doctor's findings on the config's files, the store and the gateway.
func (a *App) checkSetup(ctx context.Context, cfg *config.Config) []Finding {
	r := &setupReport{topic: "config"}
	checkConfigFiles(r, cfg)
	r.topic = "store"
	a.checkStore(r)
	r.topic = "gateway"
	a.checkGateway(ctx, r)
	checkExposure(r, cfg)
	return r.findings
}

func checkConfigFiles(r *setupReport, cfg *config.Config) {
	if _, err := config.LoadIntact(cfg.Origin); err != nil {
		r.add("warn", "Until then the gateway uses its last good copy, and other commands the defaults.", "%v", err)
	} else if _, err := os.Stat(cfg.Path); err != nil {
		r.add("ok", "", "there is no %s, so the defaults hold", cfg.Path)
	} else {
		r.add("ok", "", "%s is valid", cfg.Path)
	}
	home, err := os.Stat(cfg.Home)
	shielded := err == nil && home.Mode()&0o011 == 0
	for _, path := range append([]string{cfg.Path, filepath.Join(cfg.Home, ".env"), filepath.Join(cfg.Home, config.TokenFile)}, cfg.Includes...) {
		if info, err := os.Stat(path); err == nil && info.Mode()&0o066 != 0 && (!shielded || filepath.Dir(path) != cfg.Home) {
			r.add("warn", "Run chmod 600 on it.", "other users can read or change %s", path)
		}
	}
}

func (a *App) checkStore(r *setupReport) {
	path, verdict := filepath.Join(a.Home, store.FileName), ""
	_, err := a.Store.Get([]any{&verdict}, "PRAGMA quick_check(1)")
	info, missing := os.Stat(path)
	switch {
	case err != nil || missing != nil:
		r.add("fail", "Check the file's owner and the free space. A damaged one can be moved away, which loses sessions, jobs and rules.", "%v", cmp.Or(err, missing))
	case verdict != "ok":
		r.add("fail", "Stop chela, then restore the file from a backup or move it away.", "%s is damaged: %s", path, verdict)
	default:
		r.add("ok", "", "%s is sound, %s", path, text.Size(info.Size()))
	}
}

func (a *App) checkGateway(ctx context.Context, r *setupReport) {
	const restart = "Run chela gateway restart."
	record, running := a.Gateway()
	if !running {
		r.add("ok", "", "not running; only channels, cron, nodes and HTTP need it")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	status, err := record.Status(ctx, daemon.OpStatus)
	if err != nil {
		r.add("fail", restart, "pid %d does not answer: %v", record.PID, err)
		return
	}
	r.add("ok", "", "running at %s, pid %d", record.URL, record.PID)
	if status.ConfigProblem != "" {
		r.add("warn", "Correct that. The gateway has only the variables of its service and of .env.", "it runs on the last good config: %s", status.ConfigProblem)
	}
	if status.NeedsRestart != "" {
		r.add("warn", restart, "the change to %s is not in force", status.NeedsRestart)
	}
	if record.Version != version.String() {
		r.add("warn", restart, "it is chela %s, and this command is %s", record.Version, version.String())
	}
}

func checkExposure(r *setupReport, cfg *config.Config) {
	settings := cfg.Gateway
	if (settings.Bind == "lan" || settings.Bind == "custom") && !settings.TLS.On() {
		r.add("warn", "Set gateway.tls, or bind loopback behind a proxy that has HTTPS.", "bind is %s without TLS, so the token crosses the network in the clear", settings.Bind)
	}
	if secret, made := cfg.GatewaySecret(); !made && len(secret) < shortSecret {
		r.add("warn", "Use a longer one, or remove gateway.auth to have one made.", "its token or password has under %d characters", shortSecret)
	}
	if settings.TLS.On() {
		if pair, err := tls.LoadX509KeyPair(cfg.Abs(settings.TLS.CertPath), cfg.Abs(settings.TLS.KeyPath)); err != nil {
			r.add("fail", "Correct gateway.tls.", "the certificate cannot be used: %v", err)
		} else if time.Until(pair.Leaf.NotAfter) < certificateAlarm {
			r.add("warn", "Renew it; the gateway picks the new files up.", "the certificate's last day is %s", pair.Leaf.NotAfter.Format(time.DateOnly))
		}
	}
	if _, err := update.ParseKey(settings.Update.PublicKey); err != nil && settings.Update.URL != "" {
		r.add("warn", "Until then update.run is refused.", "%v", err)
	}
}
