package search

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

const maxHandles = 20

// xaiAccount gives the account of a tool that runs at xAI, and why it is not offered, if so.
func (s *Service) xaiAccount(settings config.XAITool, key string) (a account, unavailable string) {
	a = s.account(grok())
	a.APIKey, a.BaseURL = cmp.Or(settings.APIKey, a.APIKey), cmp.Or(settings.BaseURL, a.BaseURL)
	a.Model, a.InlineCitations = cmp.Or(settings.Model, grokModel), settings.InlineCitations
	if !config.Or(settings.Enabled, true) {
		return a, "plugins.entries.xai.config." + key + ".enabled is false"
	}
	return a, a.lacks()
}

type xSearchArgs struct {
	Query    string   `json:"query"`
	Allowed  []string `json:"allowed_x_handles,omitempty" jsonschema:"only these accounts"`
	Excluded []string `json:"excluded_x_handles,omitempty"`
	From     string   `json:"from_date,omitempty" jsonschema:"YYYY-MM-DD"`
	To       string   `json:"to_date,omitempty" jsonschema:"YYYY-MM-DD"`
	Images   bool     `json:"enable_image_understanding,omitempty"`
	Videos   bool     `json:"enable_video_understanding,omitempty"`
}

func (a *xSearchArgs) check() (err error) {
	if a.Query, err = checkQuery(a.Query); err != nil {
		return err
	}
	if len(a.Allowed) > 0 && len(a.Excluded) > 0 {
		return tool.Errorf(tool.Invalid, "give allowed_x_handles or excluded_x_handles, not both")
	}
	for _, handles := range [][]string{a.Allowed, a.Excluded} {
		if len(handles) > maxHandles {
			return tool.Errorf(tool.TooLarge, "at most %d handles can be given", maxHandles)
		}
		for i, handle := range handles {
			handles[i] = strings.TrimPrefix(strings.TrimSpace(handle), "@")
		}
	}
	return checkDates("from_date", a.From, "to_date", a.To)
}

func (s *Service) xSearch() tool.Tool {
	settings := cmp.Or(s.cfg.Plugins.Entries["xai"].Config.XSearch, s.cfg.Tools.Web.XSearch)
	a, unavailable := s.xaiAccount(settings, "xSearch")
	spec := webSpec("x_search", "Search posts on X (Twitter). Gives an answer with links to the posts.", unavailable)
	return tool.New(spec, func(ctx context.Context, args xSearchArgs) (_ tool.Result, err error) {
		started := time.Now()
		if err := args.check(); err != nil {
			return tool.Result{}, err
		}
		ask := func(ctx context.Context) (provider.Found, error) {
			xSearch := fields{"type": "x_search", "allowed_x_handles": args.Allowed, "excluded_x_handles": args.Excluded, "from_date": args.From, "to_date": args.To}
			if args.Images {
				xSearch["enable_image_understanding"] = true
			}
			if args.Videos {
				xSearch["enable_video_understanding"] = true
			}
			reply, err := askGrok(ctx, a, args.Query, xSearch, settings.MaxTurns)
			if err != nil {
				return provider.Found{}, err
			}
			found, err := reply.searched(a.Model)
			return tidy(found, 0, 0), err
		}
		out := outcome{by: "xai"}
		out.Found, out.cached, err = remember(s.cache, settings.CacheTTLMinutes, []any{spec.Name, a.identity(), args}, func() (provider.Found, error) {
			return call(ctx, s, a, seconds(settings.TimeoutSeconds, grokTimeout), ask)
		})
		if err != nil {
			return tool.Result{}, err
		}
		details := detailsOf(args.Query, out, started)
		maps.Copy(details, fields{
			"externalContent": external(spec.Name, out.by), "allowedXHandles": args.Allowed, "excludedXHandles": args.Excluded,
			"fromDate": args.From, "toDate": args.To, "enableImageUnderstanding": args.Images, "enableVideoUnderstanding": args.Videos,
		}.set())
		return present(args.Query, out, started).WithDetails(details), nil
	})
}

type codeArgs struct {
	Task string `json:"task" jsonschema:"what to work out, with all the data"`
}

func (s *Service) codeExecution() tool.Tool {
	settings := s.cfg.Plugins.Entries["xai"].Config.CodeExecution
	a, unavailable := s.xaiAccount(settings, "codeExecution")
	spec := webSpec("code_execution", "Have Grok write and run Python at xAI, for calculation and analysis. No local files; nothing is kept between calls.", unavailable)
	spec.Group = "runtime"
	return tool.New(spec, func(ctx context.Context, args codeArgs) (tool.Result, error) {
		started := time.Now()
		if strings.TrimSpace(args.Task) == "" {
			return tool.Result{}, tool.Errorf(tool.Invalid, "the task is empty")
		}
		var reply response
		found, err := call(ctx, s, a, seconds(settings.TimeoutSeconds, grokTimeout), func(ctx context.Context) (_ provider.Found, err error) {
			if reply, err = askGrok(ctx, a, args.Task, fields{"type": "code_interpreter"}, settings.MaxTurns); err != nil {
				return provider.Found{}, err
			}
			return reply.found(a.Model)
		})
		if err != nil {
			return tool.Result{}, err
		}
		found = tidy(found, 0, 0)
		ran, heading := reply.has("code_interpreter_call", "code_execution_call"), a.Model+" ran code for this answer."
		if !ran {
			heading = a.Model + " answered without running any code."
		}
		return outside(heading, "Code Execution", describe(found)).WithDetails(fields{
			"task": args.Task, "provider": "xai", "model": a.Model, "tookMs": time.Since(started).Milliseconds(),
			"content": found.Answer, "citations": citations(found.Hits), "usedCodeExecution": ran, "outputTypes": reply.types(),
		}), nil
	})
}
