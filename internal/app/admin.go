package app

import (
	"cmp"
	"strings"
	"time"

	"github.com/chela/chela/internal/daemon"
)

type adminParts struct {
	// Login checks the gateway's token for a feature's routes, under the limit on failed logins.
	Login *daemon.Login

	restarts chan time.Duration
	loader   configLoader
}

// wireAdmin sets up the gateway tool, and what features need to know of the gateway.
func (a *App) wireAdmin() feature {
	a.Login, a.restarts = &daemon.Login{Rules: a.loginRules}, make(chan time.Duration, 1)
	return feature{}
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
