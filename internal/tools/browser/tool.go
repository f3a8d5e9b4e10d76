// Package browser holds the browser tool, which drives a real Chromium.
package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const (
	source      = "Browser"
	longestCall = 3 * time.Minute
)

// Tool returns the browser tool for a config.
func (s *Service) Tool(cfg *config.Config) tool.Tool {
	spec := tool.Spec{
		Name: "browser", Group: "ui", OpenWorld: true, Destructive: true, Narrow: narrow, MaxText: 2 * largestPage,
		Doc: "Drive a real browser, for pages that need scripts or a login. open and navigate return a snapshot with refs; " +
			"act uses them and returns what changed. text gives the main content.",
	}
	if !config.Or(cfg.Browser.Enabled, true) {
		spec.Unavailable = "browser.enabled is false"
	} else if _, err := Executable(cfg); err != nil && cfg.Browser.CDPURL == "" && len(cfg.Browser.Profiles) == 0 {
		spec.Unavailable = err.Error()
	}
	return tool.Planned(spec, func(ctx context.Context, given args) (tool.Plan, error) {
		c := &call{service: s, cfg: cfg, args: given.normalized(), details: map[string]any{"ok": true}}
		acts, err := c.plan(ctx)
		return tool.Plan{Acts: acts, Run: c.run}, err
	})
}

// call is one call of the tool.
type call struct {
	service *Service
	cfg     *config.Config
	args    args
	profile profile
	uploads []workspace.Path
	saveAs  *workspace.Path

	browser *instance
	tab     *tab
	// out is the result's text, all of which counts as the page's.
	out     []string
	image   []byte
	details map[string]any
}

func (c *call) say(format string, args ...any) { c.out = append(c.out, fmt.Sprintf(format, args...)) }

func (c *call) plan(ctx context.Context) (acts []tool.Act, err error) {
	if c.args.Target == "node" || c.args.Node != "" {
		return nil, tool.Errorf(tool.Invalid, "the browser cannot run on a node; a profile's cdpUrl attaches to another machine's")
	}
	if c.profile, err = profileOf(c.cfg, tool.CallerOf(ctx).Agent, c.args.Profile); err != nil {
		return nil, err
	}
	for _, name := range c.args.Paths {
		path, err := workspace.Resolve(ctx, name)
		if err != nil {
			return nil, err
		}
		c.uploads, acts = append(c.uploads, path), append(acts, path.Act(tool.ReadFile))
	}
	if c.args.Path != "" {
		path, err := workspace.Resolve(ctx, c.args.Path)
		if err != nil {
			return nil, err
		}
		c.saveAs, acts = &path, append(acts, path.Act(tool.WriteFile))
	}
	return acts, nil
}

func (c *call) run(ctx context.Context) (tool.Result, error) {
	switch c.args.Action {
	case "stop":
		c.service.stop(c.profile)
		return c.status(), nil
	case "status", "profiles", "doctor":
		return c.status(), nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, cmp.Or(tool.CallerOf(ctx).Patience, longestCall),
		tool.Errorf(tool.Timeout, "the page did not answer in time; close its tab if it stays stuck"))
	defer cancel()
	browser, release, err := c.service.acquire(ctx, c.cfg, c.profile)
	if err != nil {
		return tool.Result{}, err
	}
	defer release()
	if c.browser = browser; c.args.Action == "start" {
		return c.status(), nil
	}
	err = c.perform(ctx)
	if errors.Is(err, errDialog) { // the act worked, and the page now asks something
		err = nil
	}
	c.collectDownloads(ctx)
	browser.saveCookies(ctx)
	return c.result(err), nil
}

func (c *call) perform(ctx context.Context) (err error) {
	switch c.args.Action {
	case "tabs":
		return c.listTabs(ctx)
	case "open":
		return c.open(ctx)
	}
	if c.tab, err = c.browser.choose(ctx, c.args.TargetID, c.args.Action == "navigate" || c.args.Action == "download" && c.args.TargetURL != ""); err != nil {
		return err
	}
	switch {
	case c.args.Action == "close" || c.args.Action == "act" && c.args.Kind == "close":
		return c.closeTab(ctx)
	case c.args.Action == "console":
		return c.console()
	case c.args.Action == "dialog":
		return c.dialog(ctx)
	case c.args.Action == "navigate":
		return c.navigate(ctx)
	}
	ctx, stop, err := c.tab.use(ctx)
	if err != nil {
		return err
	}
	defer stop()
	go c.tab.watch(ctx, c.longestScript())
	return map[string]func(context.Context) error{
		"snapshot": c.snapshot, "focus": c.snapshot, "text": c.text, "act": c.act, "screenshot": c.screenshot, "pdf": c.pdf,
		"upload": c.upload, "download": c.download, "waitfordownload": c.download,
	}[c.args.Action](ctx)
}

// result wraps everything, errors too: they may quote the page.
func (c *call) result(err error) tool.Result {
	c.out = slices.Concat(c.browser.takeNews(), c.out)
	if err != nil {
		c.out = slices.Insert(c.out, 0, err.Error())
		c.details["ok"], c.details["status"], c.details["code"] = false, "error", tool.CodeOf(err)
	}
	if c.tab != nil {
		c.details["targetId"] = c.tab.handle
	}
	c.details["externalContent"] = map[string]any{"untrusted": true, "source": "browser", "wrapped": true}
	result := untrusted.Result(source, strings.Join(c.out, "\n")).WithDetails(c.details)
	if _, showsPage := c.details["truncated"]; !showsPage { // the warning comes with each page, not with each act on it
		result.Content = tool.Text(strings.TrimPrefix(result.Text(), untrusted.Warning+"\n")).Content
	}
	if result.IsError = err != nil; result.IsError {
		result.Code = tool.CodeOf(err)
	}
	if c.image != nil {
		return withPicture(result, c.image)
	}
	return result
}

func (c *call) status() tool.Result {
	running := c.service.running(c.profile)
	names := slices.Compact(slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(c.cfg.Browser.Profiles)), defaultProfile(c.cfg)))))
	state := "not running; it starts at first use"
	if running {
		state = "running"
	}
	program, err := Executable(c.cfg)
	switch {
	case c.profile.cdpURL != "":
		program = "a running browser, by its cdpUrl"
	case err != nil:
		program = err.Error()
	}
	return tool.Textf("Profile %s is %s. Browser: %s. Profiles: %s.", c.profile.name, state, program, strings.Join(names, ", ")).
		WithDetails(map[string]any{"ok": true, "profile": c.profile.name, "running": running, "profiles": names})
}

// timeout returns how long a step may wait.
func (s step) timeout(usual time.Duration) time.Duration {
	if s.TimeoutMs > 0 {
		return time.Duration(min(s.TimeoutMs, int(longestCall.Milliseconds()))) * time.Millisecond
	}
	return usual
}
