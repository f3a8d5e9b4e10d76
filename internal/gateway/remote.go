package gateway

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/policy"
	"github.com/chela/chela/tool"
)

// remote is the App as callers over HTTP get it. Its limits are worked out at
// each call, so that a reload also binds the MCP sessions that are open.
type remote struct{ *app.App }

// deniedByDefault are the tools with which a leaked token would own the machine.
var deniedByDefault = []string{
	"exec", "process", "read", "write", "edit", "apply_patch", "sessions_spawn", "sessions_send", "cron", "gateway", "nodes",
}

func (r remote) limited(caller tool.Caller) tool.Caller {
	d := r.Dispatcher()
	settings, denied := d.Config.Gateway.Tools, deniedByDefault
	if len(settings.Allow) > 0 {
		denied = slices.DeleteFunc(slices.Clone(denied), func(name string) bool {
			found, _ := d.Registered(name)
			return policy.Matches(settings.Allow, found.Spec)
		})
		if i := slices.Index(denied, "write"); i >= 0 {
			denied[i] = "[w]rite" // as a glob it does not stand for apply_patch too
		}
	}
	caller.Limits = append(slices.Clip(caller.Limits),
		tool.Limit{Name: "gateway.tools.deny", Deny: settings.Deny},
		tool.Limit{Name: "default over HTTP; gateway.tools.allow lifts that", Deny: denied})
	return caller
}

func (r remote) Offered(caller tool.Caller) []tool.Tool { return r.App.Offered(r.limited(caller)) }

func (r remote) Call(ctx context.Context, caller tool.Caller, name string, args json.RawMessage) tool.Result {
	return r.App.Call(ctx, r.limited(caller), name, args)
}
