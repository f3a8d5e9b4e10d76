package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/chela/chela/internal/pairing"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/internal/tools/shell"
	"github.com/chela/chela/tool"
)

// How much of each list the console shows.
const (
	shownRows    = 100
	shownChanges = 20
	shownText    = 8000
)

// overview is what every page of the console shows.
func (g *gateway) overview(*http.Request) (any, error) {
	approvals, err := g.app.Approvals.List()
	entries, pairingErr := g.app.Pairing.List("")
	return map[string]any{
		"version": g.record.Version, "startedAtMs": g.record.Started.UnixMilli(), "configProblem": g.app.ConfigProblem(),
		"approvals":   approvals,
		"pairing":     slices.DeleteFunc(entries, func(entry pairing.Entry) bool { return entry.Approved }),
		"runningJobs": len(slices.DeleteFunc(g.app.Jobs.Glances(), func(job shell.Glance) bool { return job.Status != "running" })),
	}, errors.Join(err, pairingErr)
}

func (g *gateway) activity(*http.Request) (any, error) {
	calls, err := g.app.Log.Last(shownRows, 0)
	slices.Reverse(calls)
	changes, changesErr := g.app.Journal.Latest(shownChanges)
	return map[string]any{"calls": calls, "changes": changes}, errors.Join(err, changesErr)
}

func (g *gateway) jobs(*http.Request) (any, error) { return g.app.Jobs.Glances(), nil }

func (g *gateway) sessions(*http.Request) (any, error) {
	all, err := g.app.Sessions.List()
	return all[:min(len(all), shownRows)], err
}

func (g *gateway) transcript(r *http.Request) (any, error) {
	entries, err := g.app.Sessions.History(r.URL.Query().Get("key"), sessions.Page{Limit: shownRows, Tools: true})
	for i := range entries {
		entries[i].Text = text.Shorten(g.app.Config().Known.Mask(entries[i].Text), shownText) // half a secret would not be masked
	}
	return entries, err
}

func (g *gateway) messages(*http.Request) (any, error) { return g.app.Outbox.List(shownRows) }

func (g *gateway) tools(*http.Request) (any, error) {
	offered := g.app.Offered(g.app.Caller(tool.DoorHTTP))
	definitions := tool.Definitions(offered)
	for i := range definitions {
		definitions[i].InputSchema = offered[i].FullSchema()
	}
	return definitions, nil
}

func (g *gateway) cronJobs(r *http.Request) (any, error) {
	jobs, err := g.peekAtCron(r.Context(), `{"action": "list", "agentId": "*", "includeDisabled": true}`)
	runs, runsErr := g.peekAtCron(r.Context(), `{"action": "runs", "agentId": "*", "limit": 30}`)
	return map[string]any{"list": jobs, "runs": runs}, errors.Join(err, runsErr)
}

// peekAtCron returns the details of an action that only lists. The page asks every second, so it is kept out of the call log.
func (g *gateway) peekAtCron(ctx context.Context, args string) (any, error) {
	d := g.app.Dispatcher()
	cron, _ := d.Registered("cron") // it is built in
	caller, err := d.Complete(g.app.Caller(tool.DoorHTTP))
	if err != nil {
		return nil, err
	}
	ctx = tool.WithCaller(ctx, caller)
	plan, err := cron.Plan(ctx, json.RawMessage(args))
	if err != nil {
		return nil, err
	}
	result, err := plan.Run(ctx)
	return result.Details, err
}

func (g *gateway) devices(*http.Request) (any, error) { return g.app.Nodes.Nodes(true) }
