package browser

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/browser/cdp"
	"github.com/chela/chela/tool"
)

const (
	longestPause = 30 * time.Second
	waitTimeout  = 20 * time.Second
	waitPause    = 50 * time.Millisecond
)

func (c *call) wait(ctx context.Context, s step) error {
	if s.TimeMs <= 0 && s.Text+s.TextGone+s.Selector+s.URL+s.LoadState+s.Fn == "" {
		return tool.Errorf(tool.Invalid, "wait needs one of timeMs, text, textGone, selector, url, loadState and fn")
	}
	c.browser.await(ctx, min(time.Duration(s.TimeMs)*time.Millisecond, longestPause), func() bool { return false })
	limit := s.timeout(waitTimeout)
	for deadline := time.Now().Add(limit); ; time.Sleep(waitPause) {
		unmet, err := c.unmet(ctx, s)
		if _, navigating := errors.AsType[*cdp.Error](err); !navigating && (err != nil || unmet == "") {
			return err
		}
		if time.Now().After(deadline) {
			return tool.Errorf(tool.Timeout, "after %s, %s", limit, unmet)
		}
	}
}

// unmet words the first of a wait's conditions that does not hold yet, or is "".
func (c *call) unmet(ctx context.Context, s step) (string, error) {
	v, err := c.tab.look(ctx, c.tab.top(), target{}, false)
	if err != nil {
		return "the page is still loading", err
	}
	pattern := regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(s.URL, "")), `\*`, ".*"))
	switch {
	case s.Text != "" && !v.shows(ctx, s.Text):
		return "the text does not show", nil
	case s.TextGone != "" && v.shows(ctx, s.TextGone):
		return "the text still shows", nil
	case !pattern.MatchString(v.url):
		return "the URL is " + v.url, nil
	case s.LoadState != "" && !c.browser.await(ctx, 0, func() bool { return !c.tab.parsing && slices.Contains(c.tab.reached, s.LoadState) }):
		return "the page has not reached " + s.LoadState, nil
	}
	visible := s.Selector == ""
	for _, f := range v.frames {
		if !visible && err == nil {
			err = f.run(ctx, "isVisible", target{Selector: s.Selector}, &visible)
		}
	}
	if !visible {
		return "nothing visible matches the selector", err
	}
	if s.Fn != "" {
		if value, err := c.runCode(ctx, step{Fn: s.Fn, Ref: s.Ref, TimeoutMs: s.TimeoutMs}); slices.Contains([]string{"", "undefined", "null", "false", "0", `""`}, value) {
			return "fn is still false", err
		}
	}
	return "", context.Cause(ctx)
}

// shows reports whether the view, which must be the latest, holds a text.
func (v *view) shows(ctx context.Context, words string) bool {
	return slices.ContainsFunc(v.frames, func(f *frame) (found bool) {
		return f.run(ctx, "showed", words, &found) == nil && found
	})
}

func (c *call) evaluate(ctx context.Context, s step) error {
	value, err := c.runCode(ctx, s)
	if err == nil {
		c.details["result"] = text.Shorten(value, snapshotPage)
		c.say("Result: %s", c.details["result"])
		if len(value) > snapshotPage {
			c.say("[Cut from %d bytes; return a smaller part.]", len(value))
		}
	}
	return err
}

// runCode runs a caller's JavaScript in the page's own world: an expression, or a function that gets the element.
func (c *call) runCode(ctx context.Context, s step) (string, error) {
	if !config.Or(c.cfg.Browser.EvaluateEnabled, true) {
		return "", tool.Errorf(tool.Denied, "JavaScript is refused: browser.evaluateEnabled is false")
	}
	if s.Fn == "" {
		return "", tool.Errorf(tool.Invalid, "evaluate needs fn")
	}
	in, element := c.tab.top(), ""
	if s.target().String() != "" {
		if err := c.withElement(ctx, s, s.target(), func(f *frame) error {
			found, err := f.node(ctx, s.target())
			if in = f; err == nil {
				element, err = f.object(ctx, found, 0)
			}
			return err
		}); err != nil {
			return "", err
		}
	}
	defer in.release()
	limit := s.timeout(waitTimeout)
	running, cancel := context.WithTimeoutCause(ctx, limit, tool.Errorf(tool.Timeout, "the script did not finish within %s, and was stopped", limit))
	defer cancel()
	value, err := in.evaluate(running, s.Fn, element)
	if tool.CodeOf(err) == tool.Timeout {
		c.browser.conn.Send(in.session(), "Runtime.terminateExecution", nil)
	}
	return value.String(), err
}

func (f *frame) evaluate(ctx context.Context, code, element string) (remoteObject, error) {
	call := "function() { const f = (" + strings.TrimRight(code, "; \n") + "\n); return typeof f === 'function' ? f(this) : f }"
	if element != "" {
		return f.script(ctx, "callFunctionOn", cdp.Params{"functionDeclaration": call, "objectId": element, "returnByValue": true, "userGesture": true})
	}
	// Code that is not an expression fails to compile, before any of it runs, and is then tried as statements and as a body.
	var err error
	for _, form := range []string{"(" + call + ")()", "{" + code + "\n}", "(async () => {" + code + "\n})()"} {
		if err = f.compiles(ctx, form); err == nil {
			return f.script(ctx, "evaluate", cdp.Params{"expression": form, "returnByValue": true, "userGesture": true})
		}
	}
	return remoteObject{}, err
}

func (f *frame) compiles(ctx context.Context, code string) error {
	var outcome struct{ ExceptionDetails *exception }
	err := f.call(ctx, "Runtime.compileScript", cdp.Params{"expression": code, "sourceURL": "", "persistScript": false}, &outcome)
	if outcome.ExceptionDetails != nil {
		return outcome.ExceptionDetails
	}
	return err
}
