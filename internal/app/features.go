package app

import (
	"context"
	"net/http"
	"sync"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/tool"
)

// feature is one part of chela, as its wiring file describes it. Every field is optional.
// Wiring runs at each start, so it must not touch the disk or start anything.
type feature struct {
	// tools builds its tools from a config: at the start, and at each reload before the swap.
	tools func(*config.Config) []tool.Tool
	// reloaded hears that a new config has been swapped in.
	reloaded func(*config.Config)
	// serve is its work in the gateway. It returns once the context has ended and it has stopped.
	serve func(context.Context)
	// routes adds its pages to the gateway. They check their own credentials.
	routes func(*http.ServeMux)
	// check gives its findings for chela doctor.
	check func(context.Context, *config.Config) []Finding
	// readable lists directories outside the workspace that an agent and its commands may read.
	readable func(cfg *config.Config, caller tool.Caller) []string
	// close frees what it holds. Features close in the reverse of their order.
	close func() error
}

// parts holds the long-lived services of all features.
type parts struct {
	approvalParts
	filesParts
	shellParts
	searchParts
	memoryParts
	agentParts
	messageParts
	cronParts
	nodesParts
	adminParts
	pluginsParts
}

// wire lists the features, in the order in which models see their tools.
func (a *App) wire() []feature {
	return []feature{
		a.wireApproval(),
		a.wireFiles(),
		a.wireShell(),
		a.wireFetch(),
		a.wireSearch(),
		a.wireBrowser(),
		a.wireMemory(),
		a.wireSkills(),
		a.wireAgent(),
		a.wireMessage(),
		a.wireCron(),
		a.wireNodes(),
		a.wireAdmin(),
		a.wireMedia(),
		a.wirePlugins(),
	}
}

// Finding is one line of chela doctor.
type Finding struct {
	Topic string `json:"topic"`
	// Level is "ok", "warn" or "fail".
	Level string `json:"level"`
	Text  string `json:"text"`
	// Fix says what to do about a warning or a failure.
	Fix string `json:"fix,omitempty"`
}

// Check gathers every feature's findings.
func (a *App) Check(ctx context.Context) (findings []Finding) {
	for _, f := range a.features {
		if f.check != nil {
			findings = append(findings, f.check(ctx, a.Config())...)
		}
	}
	return findings
}

// Serve does every feature's work in the gateway, until the context has ended and all have stopped.
func (a *App) Serve(ctx context.Context) {
	var serving sync.WaitGroup
	for _, f := range a.features {
		if f.serve != nil {
			serving.Go(func() { f.serve(ctx) })
		}
	}
	serving.Wait()
}

// Routes adds every feature's pages to the gateway.
func (a *App) Routes(mux *http.ServeMux) {
	for _, f := range a.features {
		if f.routes != nil {
			f.routes(mux)
		}
	}
}

// Readable lists the directories outside the workspace that a caller may read without asking.
func (a *App) Readable(cfg *config.Config, caller tool.Caller) (dirs []string) {
	for _, f := range a.features {
		if f.readable != nil {
			dirs = append(dirs, f.readable(cfg, caller)...)
		}
	}
	return dirs
}
