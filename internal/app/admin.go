package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chela/chela/internal/agent"
	"github.com/chela/chela/internal/atomicfile"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/tools/admin"
	"github.com/chela/chela/tool"
)

// restartNotes is the directory, in the state directory, where notes wait for the next start.
const restartNotes = "restart-notes"

type adminParts struct {
	// Login checks the gateway's token for a feature's routes, under the limit on failed logins.
	Login *daemon.Login

	restarts chan time.Duration
	loader   configLoader
}

// wireAdmin sets up the gateway tool, and what features need to know of the gateway.
func (a *App) wireAdmin() feature {
	a.Login, a.restarts = &daemon.Login{Rules: a.loginRules}, make(chan time.Duration, 1)
	return feature{
		tools: func(cfg *config.Config) []tool.Tool { return []tool.Tool{admin.Tool(cfg, a)} },
		serve: a.postRestartNotes,
		check: a.checkSetup,
	}
}

func (a *App) loginRules() daemon.LoginRules {
	cfg := a.Config()
	limit := cfg.Gateway.Auth.RateLimit
	secret, made := cfg.GatewaySecret()
	return daemon.LoginRules{
		Secret: secret, Unguessable: made, MaxAttempts: cmp.Or(limit.MaxAttempts, 10), ExemptLoopback: limit.ExemptLoopback,
		Window:  time.Duration(cmp.Or(limit.WindowMs, 60_000)) * time.Millisecond,
		Lockout: time.Duration(cmp.Or(limit.LockoutMs, 300_000)) * time.Millisecond,
	}
}

// InGateway reports whether this process is the gateway.
func (a *App) InGateway() bool { return a.options.Daemon }

// Gateway returns the record of the gateway that runs on this state directory, in this process or another.
func (a *App) Gateway() (record daemon.Record, running bool) { return daemon.Find(a.Home) }

// GatewayURL returns the best address to give another device, with no final slash: the config's public
// one, else the one on the network, else the one on loopback. It is "" if no gateway runs.
func (a *App) GatewayURL() string {
	record, running := a.Gateway()
	if !running {
		return ""
	}
	return strings.TrimSuffix(cmp.Or(a.Config().Gateway.PublicURL, record.NetworkURL, record.URL), "/")
}

// Restart asks the gateway in this process to drain and start anew after a delay.
func (a *App) Restart(delay time.Duration) {
	select {
	case a.restarts <- delay:
	default: // one is on its way
	}
}

// Restarts delivers the delay of each restart that is asked for.
func (a *App) Restarts() <-chan time.Duration { return a.restarts }

// RestartWith is Restart with a note, which wakes the caller's session afterwards if that is one of chela's own loop.
func (a *App) RestartWith(delay time.Duration, caller tool.Caller, note string) error {
	if note != "" && caller.Door == tool.DoorAgent {
		post, _ := json.Marshal(agent.Post{Caller: caller, Key: "restart:" + rand.Text(), Text: note}) // plain values always encode
		if err := atomicfile.Write(filepath.Join(a.Home, restartNotes, rand.Text()), post, 0o600); err != nil {
			return err
		}
	}
	a.Restart(delay)
	return nil
}

// postRestartNotes hands over the notes of the last restart. Their keys make that happen once.
func (a *App) postRestartNotes(context.Context) {
	notes, _ := os.ReadDir(filepath.Join(a.Home, restartNotes)) // then there are none
	for _, note := range notes {
		path, post := filepath.Join(a.Home, restartNotes, note.Name()), agent.Post{Wake: true}
		data, err := os.ReadFile(path)
		if err = cmp.Or(err, json.Unmarshal(data, &post)); err == nil {
			_, err = a.Agent.Post(post)
		}
		if err = cmp.Or(err, os.Remove(path)); err != nil {
			a.Warn("cannot deliver the note of the last restart: " + err.Error())
		}
	}
}

// CopyState writes a copy of the database into a directory.
func (a *App) CopyState(dir string) error {
	_, err := a.Store.Exec("VACUUM INTO ?", filepath.Join(dir, store.FileName))
	return err
}
