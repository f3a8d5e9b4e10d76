package app

import (
	"context"
	"sync"
	"time"

	"github.com/chela/chela/internal/config"
)

// watchEvery is how often the gateway looks at the config's files.
const watchEvery = 400 * time.Millisecond

// configLoader is what the gateway knows of the config on disk.
type configLoader struct {
	mu sync.Mutex
	// stamp is that of the files when they were last read, and problem is why they are not in force.
	stamp, problem string
}

// openGateway opens the App of the gateway, on the last good config if the file is broken.
func openGateway(options Options) (a *App, err error) {
	origin, err := options.Resolved()
	if err != nil {
		return nil, err
	}
	if err := config.MakeGatewayKeys(origin.Home); err != nil {
		return nil, err
	}
	cfg, problem := config.LoadIntact(origin)
	if problem == nil {
		a, problem = openWith(options, cfg)
	}
	if problem != nil {
		if cfg = config.LastGood(origin); cfg == nil {
			return nil, problem
		}
		if a, err = openWith(options, cfg); err != nil {
			return nil, problem
		}
		a.noteProblem(cfg, problem)
	}
	a.loader.stamp = cfg.Stamp()
	return a, nil
}

func (a *App) noteProblem(inForce *config.Config, err error) {
	if problem := inForce.Known.Mask(err.Error()); problem != a.loader.problem {
		a.loader.problem = problem
		a.Warn("running on the last good config, since the file is broken: " + problem)
	}
}

// ConfigProblem says why the config on disk is not in force, or is "".
func (a *App) ConfigProblem() string {
	a.loader.mu.Lock()
	defer a.loader.mu.Unlock()
	return a.loader.problem
}

// Reload reads the config again and swaps it in. If it is broken the old one stays.
func (a *App) Reload() error {
	a.loader.mu.Lock()
	defer a.loader.mu.Unlock()
	old := a.Config()
	if a.options.Daemon {
		if err := config.MakeGatewayKeys(a.Home); err != nil { // removing a key is the way to replace it
			a.Warn("cannot make a new key: " + err.Error())
		}
	}
	a.loader.stamp = old.Stamp()
	cfg, err := config.LoadIntact(old.Origin)
	if err == nil {
		err = a.Use(cfg)
	}
	if err != nil {
		a.noteProblem(old, err)
		return err
	}
	a.loader.problem = ""
	if !a.options.Daemon {
		return nil
	}
	a.Warn("reloaded " + cfg.Path)
	if keys := old.Gateway.NeedsRestart(cfg.Gateway); keys != "" {
		a.Warn("the change to " + keys + " takes effect after chela gateway restart")
	}
	a.KeepConfig()
	return nil
}

// KeepConfig saves the config in force as the last good one.
func (a *App) KeepConfig() {
	if err := a.Config().KeepAsLastGood(); err != nil {
		a.Warn("cannot keep a copy of the config: " + err.Error())
	}
}

// WatchConfig reloads the config whenever its files have changed, until the context ends.
func (a *App) WatchConfig(ctx context.Context) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for seen := ""; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		a.loader.mu.Lock()
		loaded, stamp := a.loader.stamp, a.Config().Stamp()
		a.loader.mu.Unlock()
		// The files must look the same twice: an editor may be halfway through saving.
		if stamp != loaded && stamp == seen && a.Config().Gateway.Reload.Mode != "off" {
			_ = a.Reload() // it reports its own failure
		}
		seen = stamp
	}
}
