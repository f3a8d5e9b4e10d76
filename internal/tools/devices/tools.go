package devices

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/devices/wire"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const (
	defaultTimeout = 30 * time.Second
	longestTimeout = 10 * time.Minute
)

// WriteFile gives one of the user's files its content, through the undo journal.
type WriteFile func(ctx context.Context, path workspace.Path, content []byte) error

type tools struct {
	hub   *Hub
	cfg   *config.Config
	write WriteFile
}

// Tools returns nodes and canvas.
func (h *Hub) Tools(cfg *config.Config, write WriteFile) []tool.Tool {
	t := tools{h, cfg, write}
	all := []tool.Tool{t.nodesTool(), t.canvasTool()}
	for i := range all {
		all[i].OwnerOnly, all[i].Daemon, all[i].OpenWorld = true, true, true
		// The key shows that a gateway has run here. One that is down just now may be back before the call.
		if !h.InGateway && cfg.ConsoleKey() == "" {
			all[i].Unavailable = "nodes connect to the gateway; start it with chela gateway"
		}
	}
	return all
}

// order is one command for a node, and what to make of its answer.
type order struct {
	command string
	params  any
	timeout time.Duration
	// present words the answer. If it is nil, the answer is shown as JSON.
	present func(ctx context.Context, from Node, payload json.RawMessage) (tool.Result, error)
	acts    []tool.Act
}

// plan fixes the node, so that an approval is for that one.
func (t tools) plan(name string, o order) (tool.Plan, error) {
	n, err := t.hub.choose(name, o.command)
	if err != nil {
		return tool.Plan{}, err
	}
	if !among(harmless, o.command) {
		o.acts = append(o.acts, tool.Act{Kind: tool.Lasting, Target: "send " + o.command + " " + string(wire.Encode(o.params)) + " to the node " + n.Label})
	}
	return tool.Plan{Acts: o.acts, Run: func(ctx context.Context) (tool.Result, error) { return t.carryOut(ctx, n, o) }}, nil
}

func (t tools) carryOut(ctx context.Context, n Node, o order) (tool.Result, error) {
	payload, err := t.hub.invoke(ctx, n.ID, o.command, o.params, cmp.Or(o.timeout, defaultTimeout))
	switch {
	case err != nil:
		return tool.Result{}, err
	case o.present != nil:
		return o.present(ctx, n, payload)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, payload); err != nil {
		return tool.Result{}, err
	}
	var details any = payload
	if compact.Bytes()[0] != '{' {
		details = object{"payload": payload}
	}
	if among(ownFacts, o.command) {
		return tool.Text(compact.String()).WithDetails(details), nil
	}
	return untrusted.Result("Node", compact.String()).WithDetails(details), nil
}

// done words an answer that holds nothing. The node's label follows the words.
func done(words string) func(context.Context, Node, json.RawMessage) (tool.Result, error) {
	return func(_ context.Context, n Node, _ json.RawMessage) (tool.Result, error) {
		return tool.Textf("%s %s.", words, n.Label).WithDetails(object{"ok": true}), nil
	}
}

// given drops the parameters that the caller left out, so that the node's defaults hold. A pointer to zero stays.
func given(params object) object {
	maps.DeleteFunc(params, func(_ string, value any) bool {
		return reflect.ValueOf(value).IsZero()
	})
	return params
}

// timeoutOf returns zero for a count that was not given.
func timeoutOf(ms float64) time.Duration {
	return time.Duration(min(max(ms, 0), float64(longestTimeout.Milliseconds()))) * time.Millisecond
}
