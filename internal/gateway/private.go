package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"runtime"

	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/tool"
)

// Status is how a running gateway is doing.
type Status struct {
	daemon.Record
	// ConfigProblem says why the config on disk is not in force.
	ConfigProblem string `json:"configProblem,omitempty"`
	Goroutines    int    `json:"goroutines"`
	Descriptors   int    `json:"descriptors"`
	HeapBytes     uint64 `json:"heapBytes"`
}

func (g *gateway) status() Status {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	open, _ := os.ReadDir("/dev/fd") // then the count is 0
	status := Status{g.record, g.app.ConfigProblem(), runtime.NumGoroutine(), len(open), memory.HeapAlloc}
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
	case daemon.OpStatus:
		runtime.GC() // so that the heap's size is that of what is in use
	}
	return tool.Result{Details: g.status()}
}

// ErrNotRunning says that a state directory has no gateway.
var ErrNotRunning = errors.New("no gateway is running; start one with chela gateway")

// Ask has the gateway on a state directory report, reload or restart.
func Ask(ctx context.Context, home string, op daemon.Op) (status Status, err error) {
	record, running := daemon.Find(home)
	if !running {
		return status, ErrNotRunning
	}
	result, err := record.Ask(ctx, daemon.Request{Op: op})
	if err != nil {
		return status, err
	}
	details, _ := result.Details.(json.RawMessage)
	err = json.Unmarshal(details, &status)
	return status, err
}
