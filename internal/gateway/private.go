package gateway

import (
	"context"
	"os"
	"runtime"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/tool"
)

func (g *gateway) status() daemon.Status {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	open, _ := os.ReadDir("/dev/fd") // then the count is 0
	status := daemon.Status{
		Record: g.record, ConfigProblem: g.app.ConfigProblem(), NeedsRestart: g.startedWith.NeedsRestart(g.app.Config().Gateway),
		Goroutines: runtime.NumGoroutine(), Descriptors: len(open), HeapBytes: memory.HeapAlloc,
	}
	status.Key = ""
	return status
}

// answerPrivate serves another chela process.
func (g *gateway) answerPrivate(ctx context.Context, request daemon.Request) tool.Result {
	switch request.Op {
	case daemon.OpCall:
		return g.app.CallForwarded(ctx, request)
	case daemon.OpReload:
		if g.app.Config().Gateway.Reload.Mode != "off" {
			_ = g.app.Reload() // the status tells of a failure
		}
	case daemon.OpRestart:
		g.app.Restart(0)
	case daemon.OpConsole:
		return tool.Result{Details: daemon.Status{ConsoleLink: ConsoleLink(g.app.GatewayURL(), g.app.Config())}}
	case daemon.OpStatus:
		runtime.GC() // so that the heap's size is that of what is in use
	}
	return tool.Result{Details: g.status()}
}

// ConsoleLink opens the console, signed in. The key is in the fragment, which a browser sends to no server.
func ConsoleLink(base string, cfg *config.Config) string { return base + "/#key=" + cfg.ConsoleKey() }
