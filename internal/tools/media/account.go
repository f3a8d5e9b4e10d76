package media

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/tool"
)

const (
	requestTimeout = 5 * time.Minute
	maxReply       = 300 << 20
)

// account is the user's access to one service.
type account struct {
	name, base, key string
	cfg             *config.Config
}

// usualAccess returns a service's address and the variables that may hold its key.
func usualAccess(name string) (base string, variables []string) {
	switch name {
	case "openai":
		return "https://api.openai.com/v1", []string{"OPENAI_API_KEY"}
	case "google":
		return "https://generativelanguage.googleapis.com/v1beta", []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}
	case "xai":
		return "https://api.x.ai/v1", []string{"XAI_API_KEY"}
	case "groq":
		return "https://api.groq.com/openai/v1", []string{"GROQ_API_KEY"}
	case "minimax":
		return "https://api.minimax.io", []string{"MINIMAX_API_KEY"}
	case "fal":
		return "https://fal.run", []string{"FAL_KEY", "FAL_API_KEY"}
	case "elevenlabs":
		return "https://api.elevenlabs.io", []string{"ELEVENLABS_API_KEY", "XI_API_KEY"}
	}
	return "", nil
}

// accountOf finds a service in models.providers or the environment. It is usable with a key, or with an address of the user's own.
func accountOf(cfg *config.Config, name string) (_ account, usable bool) {
	base, variables := usualAccess(name)
	entry := cfg.Models.Providers[name]
	a := account{name, strings.TrimRight(cmp.Or(entry.BaseURL, base), "/"), string(entry.APIKey), cfg}
	for _, variable := range variables {
		a.key = cmp.Or(a.key, cfg.Getenv(variable))
	}
	if name == "minimax" { // its chat API is a path on the same host
		a.base = strings.TrimSuffix(strings.TrimSuffix(a.base, "/v1"), "/anthropic")
	}
	return a, a.base != "" && (a.key != "" || a.base != base && entry.BaseURL != "")
}

// request fills in a request to a path of the service.
func (a account) request(path string, body any) rest.Request {
	request := rest.Request{URL: a.base + path, JSON: body, Timeout: requestTimeout, MaxBytes: maxReply}
	switch a.name {
	case "google":
		request.Header = map[string]string{"x-goog-api-key": a.key}
	case "fal":
		request.Header = map[string]string{"Authorization": "Key " + a.key}
	case "elevenlabs":
		request.Header = map[string]string{"xi-api-key": a.key}
	default:
		request.Bearer = a.key
	}
	return request
}

// send keeps no connection: these calls are rare and slow.
func (a account) send(ctx context.Context, request rest.Request) (rest.Reply, error) {
	client := rest.New(a.cfg.Getenv)
	defer client.HTTP.CloseIdleConnections()
	return client.Bytes(ctx, request)
}

// call posts body as JSON, or with none gets the path, and decodes the reply.
func (a account) call(ctx context.Context, path string, body, out any) error {
	return a.decode(ctx, a.request(path, body), out)
}

func (a account) decode(ctx context.Context, request rest.Request, out any) error {
	client := rest.New(a.cfg.Getenv)
	defer client.HTTP.CloseIdleConnections()
	return client.Do(ctx, request, out)
}

// download fetches what a reply points to. Only the service's own origin gets the key; any other passes the address guard.
func (a account) download(ctx context.Context, address string) (file, error) {
	link, err := url.Parse(address)
	if own, _ := url.Parse(a.base); err != nil || own == nil || link.Scheme != own.Scheme || link.Host != own.Host {
		return fetch(ctx, a.cfg, address, maxReply)
	}
	request := a.request("", nil)
	request.URL, request.Retries = address, 2
	reply, err := a.send(ctx, request)
	return fileOf(reply.Body, reply.Header.Get("Content-Type")), err
}

// candidate is a model to try.
type candidate struct {
	account
	model string
}

func (c candidate) String() string { return strings.TrimSuffix(c.name+"/"+c.model, "/") }

// candidates lists what to try: the call's model alone, else the configured ones, else each usual one that has a key.
// usual holds one provider/model for each provider that can do the job.
func candidates(cfg *config.Config, asked string, configured, usual []string) (found []candidate, err error) {
	wanted := usual
	if asked != "" {
		wanted = []string{asked}
	} else if len(configured) > 0 {
		wanted = configured
	}
	for _, ref := range wanted {
		name, model, _ := strings.Cut(ref, "/")
		i := slices.IndexFunc(usual, func(each string) bool { return strings.HasPrefix(each, name+"/") })
		if a, usable := accountOf(cfg, name); usable && i >= 0 {
			found = append(found, candidate{a, cmp.Or(model, usual[i][len(name)+1:])})
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	var needs []string
	for _, ref := range usual {
		name, _, _ := strings.Cut(ref, "/")
		if _, variables := usualAccess(name); len(variables) > 0 {
			needs = append(needs, fmt.Sprintf("%s (%s)", name, variables[0]))
		}
	}
	return nil, tool.Errorf(tool.Unavailable, "%s a key for %s", cmp.Or(map[bool]string{true: "it needs"}[asked == ""], asked+" cannot be used; a model is provider/model, with"), strings.Join(needs, " or "))
}

// attempt is one provider's failure.
type attempt struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Error    string `json:"error"`
}

// unsure is a failure after which the service may still do, and charge for, the work.
type unsure struct{ error }

func (u unsure) Unwrap() error { return u.error }

// mayHaveArrived reports whether a request that got no reply could have reached the service.
func mayHaveArrived(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	_, unanswered := errors.AsType[*rest.TransportError](err)
	return unanswered && (!ok || failure.Op != "dial" && failure.Op != "proxyconnect")
}

// firstOf tries each candidate until one succeeds, and returns it with the failures before it.
func firstOf(ctx context.Context, all []candidate, try func(candidate) error) (winner candidate, attempts []attempt, err error) {
	var reasons []string
	for _, each := range all {
		if err = try(each); err == nil {
			return each, attempts, nil
		}
		attempts, reasons = append(attempts, attempt{each.name, each.model, err.Error()}), append(reasons, each.String()+": "+err.Error())
		if _, final := errors.AsType[unsure](err); final || ctx.Err() != nil {
			break
		}
	}
	return candidate{}, attempts, &tool.Error{Code: tool.Failed, Err: errors.New(strings.Join(reasons, "\n")), Details: map[string]any{"attempts": attempts}}
}

// afterFailures words the providers that failed before the one that answered, or is "".
func afterFailures(attempts []attempt) (words string) {
	for _, failed := range attempts {
		words += fmt.Sprintf("\n%s failed first: %s", failed.Provider, failed.Error)
	}
	return words
}
