package gateway

import (
	"context"
	"embed"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/tool"
)

//go:embed console
var consoleFiles embed.FS

// consolePolicy lets the page load its own files alone, and makes the browser refuse any string that is used as markup.
const consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; media-src data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// consolePatience keeps a call from the form within what proxies wait for.
const consolePatience = 50 * time.Second

// consoleRequest is the body of the console's POST requests. Each uses some of the fields.
type consoleRequest struct {
	Tool     string          `json:"tool"`
	Args     json.RawMessage `json:"args"`
	Agent    string          `json:"agent"`
	Decision tool.Decision   `json:"decision"`
	Kind     string          `json:"kind"`
	Approve  bool            `json:"approve"`
}

func (g *gateway) consoleRoutes(mux *http.ServeMux) {
	mux.Handle("GET /{$}", g.consolePage(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, consoleFiles, "console/index.html")
	}))
	mux.Handle("GET /console/{file}", g.consolePage(http.FileServerFS(consoleFiles).ServeHTTP))
	for path, view := range map[string]func(*http.Request) (any, error){
		"overview": g.overview, "activity": g.activity, "changes/{id}": g.diffOf, "jobs": g.jobs, "sessions": g.sessions,
		"transcript": g.transcript, "cron": g.cronJobs, "devices": g.devices, "messages": g.messages, "tools": g.tools,
	} {
		mux.Handle("GET /console/api/"+path, g.consoleAPI(func(w http.ResponseWriter, r *http.Request) { g.show(w)(view(r)) }))
	}
	for path, act := range map[string]func(*http.Request, consoleRequest) (any, error){
		"approvals/{id}": g.resolve, "changes/{id}/undo": g.undo, "pairing/{id}": g.pair, "messages/{id}/retry": g.resend, "call": g.tryTool,
		"invitation": g.invite, "devices/{id}/revoke": g.revoke,
	} {
		mux.Handle("POST /console/api/"+path, g.consoleAPI(func(w http.ResponseWriter, r *http.Request) {
			if request := (consoleRequest{}); readJSON(w, r, &request) {
				g.show(w)(act(r, request))
			}
		}))
	}
}

func (g *gateway) consolePage(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !config.Or(g.app.Config().Gateway.Console.Enabled, true) {
			http.NotFound(w, r)
			return
		}
		header := w.Header()
		header.Set("Content-Security-Policy", consolePolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-cache")
		next(w, r)
	})
}

// consoleAPI takes the console's own key alone. With the gateway's token, which scripts hold too, it would be
// a way round the deny list of /tools/invoke: diffs show files, undo writes them, and approvals run commands.
func (g *gateway) consoleAPI(next http.HandlerFunc) http.Handler {
	return g.consolePage(func(w http.ResponseWriter, r *http.Request) {
		if !daemon.Same(bearer(r), g.app.Config().ConsoleKey()) { // it is random, so it needs no lockout
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "unauthorized", "the console needs its own key, which chela gateway console prints")
			return
		}
		next(w, r)
	})
}

// show returns a function that answers with a value or an error, with every secret masked.
func (g *gateway) show(w http.ResponseWriter) func(any, error) {
	known := g.app.Config().Known
	return func(value any, err error) {
		var encoded []byte
		if err == nil {
			encoded, err = json.Marshal(value)
		}
		if err != nil {
			fail(w, http.StatusBadRequest, problem{Type: string(tool.CodeOf(err)), Message: known.Mask(err.Error())})
			return
		}
		reply(w, http.StatusOK, json.RawMessage(known.Mask(string(encoded))))
	}
}

// numberIn reads the id in a request's path. One that is not a number names nothing.
func numberIn(r *http.Request) int64 {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil || id == 0 { // to the journal 0 means the latest change
		return -1
	}
	return id
}

func (g *gateway) resolve(r *http.Request, request consoleRequest) (any, error) {
	return g.app.Approvals.Resolve(r.PathValue("id"), request.Decision)
}

func (g *gateway) undo(r *http.Request, _ consoleRequest) (any, error) {
	change, err := g.changeIn(r)
	if err != nil {
		return nil, err
	}
	return g.app.Journal.Undo(r.Context(), change.Workspace, change.ID)
}

func (g *gateway) pair(r *http.Request, request consoleRequest) (any, error) {
	if request.Approve {
		return g.app.Pairing.Approve(request.Kind, r.PathValue("id"))
	}
	return g.app.Pairing.Reject(request.Kind, r.PathValue("id"))
}

func (g *gateway) invite(*http.Request, consoleRequest) (any, error) {
	invitation, err := g.app.InviteNode()
	if invitation.Warning != "" {
		invitation.Warning = "A phone cannot use this link: " + invitation.Warning + ". " + app.PhoneAdvice
	}
	return invitation, err
}

func (g *gateway) revoke(r *http.Request, _ consoleRequest) (any, error) {
	return g.app.Pairing.Revoke("node", r.PathValue("id"))
}

func (g *gateway) resend(r *http.Request, _ consoleRequest) (any, error) {
	return g.app.Outbox.Retry(numberIn(r))
}

// tryTool makes a call from the form. If it needs approval, it waits while the page shows the question.
func (g *gateway) tryTool(r *http.Request, request consoleRequest) (any, error) {
	caller := tool.Caller{Door: tool.DoorHTTP, Agent: request.Agent, Patience: consolePatience}
	caller.Approve = func(ctx context.Context, question tool.Request) (tool.Decision, error) {
		return g.app.Approvals.Wait(ctx, question.ID)
	}
	return g.app.Call(r.Context(), caller, request.Tool, request.Args), nil
}
