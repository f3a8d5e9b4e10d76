package daemon

import (
	"context"
	"encoding/json"
)

// Status is how a running gateway is doing.
type Status struct {
	Record
	// ConfigProblem says why the config on disk is not in force.
	ConfigProblem string `json:"configProblem,omitempty"`
	// NeedsRestart names changed keys that only a new start applies.
	NeedsRestart string `json:"needsRestart,omitempty"`
	// ConsoleLink holds a credential, so only OpConsole gives it.
	ConsoleLink string `json:"consoleLink,omitempty"`

	Goroutines  int    `json:"goroutines"`
	Descriptors int    `json:"descriptors"`
	HeapBytes   uint64 `json:"heapBytes"`
}

// Status sends any request but a call. The gateway answers each with its status.
func (r Record) Status(ctx context.Context, op Op) (status Status, err error) {
	result, err := r.Ask(ctx, Request{Op: op})
	if err == nil {
		details, _ := result.Details.(json.RawMessage)
		err = json.Unmarshal(details, &status)
	}
	return status, err
}
