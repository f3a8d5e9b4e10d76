package browser

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/chela/chela/internal/netguard"
	"github.com/chela/chela/internal/tools/browser/cdp"
	"github.com/chela/chela/tool"
)

const (
	pageTimeout = 30 * time.Second
	// After an act or a load, a result waits this long for the requests that it set off,
	// and for the page to stop changing.
	requestPatience = 3 * time.Second
	quietMs         = 30
	restlessMs      = 500
)

// destination checks a URL before the browser sees it, so that a refusal is a plain error.
func (c *call) destination(ctx context.Context) (string, error) {
	address := strings.TrimSpace(c.args.TargetURL)
	if address == "" || address == "about:blank" {
		return "about:blank", nil
	}
	if _, rest, _ := strings.Cut(address, ":"); rest == "" {
		address = "https://" + address
	} else if rest[0] >= '0' && rest[0] <= '9' { // host:port, as dev servers print it
		address = "http://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return "", tool.Errorf(tool.Denied, "%s is refused: only http and https URLs can be opened. To see a local file, serve it with exec", address)
	}
	if err := c.browser.refusal(ctx, parsed); err != nil {
		return "", tool.Errorf(tool.Denied, "%w", err)
	}
	return address, nil
}

// refusal returns the guard's objection to a URL, if it has one.
func (b *instance) refusal(ctx context.Context, to *url.URL) error {
	port, _ := strconv.ParseUint(cmp.Or(to.Port(), map[string]string{"https": "443"}[to.Scheme], "80"), 10, 16) // the browser refuses a bad one
	_, err := b.guard.Resolve(ctx, to.Hostname(), uint16(port))
	if refused, ok := errors.AsType[*netguard.Refused](err); ok {
		return refused
	}
	return nil
}

// judge passes or fails one request of an attached browser.
func (b *instance) judge(session, request, address string) {
	ctx, cancel := context.WithTimeout(context.Background(), pageTimeout)
	defer cancel()
	if parsed, err := url.Parse(address); err == nil && strings.HasPrefix(parsed.Scheme, "http") {
		if err := b.refusal(ctx, parsed); err != nil {
			b.refused(err)
			b.conn.Send(session, "Fetch.failRequest", cdp.Params{"requestId": request, "errorReason": "BlockedByClient"})
			return
		}
	}
	b.conn.Send(session, "Fetch.continueRequest", cdp.Params{"requestId": request})
}

func (b *instance) refused(err error) { b.update(func() { b.tell("A request was %v.", err) }) }

func (c *call) open(ctx context.Context) error {
	address, err := c.destination(ctx)
	if err != nil {
		return err
	}
	if c.tab, err = c.browser.newTab(ctx); err != nil {
		return err
	}
	c.browser.update(func() {
		if other := c.browser.tabBy(c.args.Label); other != nil && other.label == c.args.Label {
			other.label = ""
		}
		c.tab.label = c.args.Label
	})
	return c.load(ctx, address)
}

func (c *call) navigate(ctx context.Context) error {
	if c.args.TargetURL == "" {
		return tool.Errorf(tool.Invalid, "navigate needs targetUrl")
	}
	address, err := c.destination(ctx)
	if err != nil {
		return err
	}
	return c.load(ctx, address)
}

func (c *call) load(ctx context.Context, address string) error {
	t, hadDialog, earlier := c.tab, false, ""
	c.browser.update(func() {
		hadDialog, earlier = t.dialog != "", t.parsed
		t.dialog, t.crashed, t.url = "", false, address
	})
	if hadDialog {
		c.browser.conn.Send(t.session, "Page.handleJavaScriptDialog", cdp.Params{"accept": false})
	}
	ctx, stop, err := t.use(ctx)
	defer stop()
	if err != nil {
		return err
	}
	if t.stuck(ctx, leavePatience) { // it would hold up the next page of its site
		t.stopScript(ctx)
	}
	go t.watch(ctx, c.longestScript())
	limit, began := c.args.timeout(pageTimeout), time.Now()
	loading, cancel := context.WithTimeoutCause(ctx, limit, tool.Errorf(tool.Timeout, "%s did not answer within %s", address, limit))
	defer cancel()
	var outcome struct {
		ErrorText, LoaderID string
		IsDownload          bool
	}
	switch err := t.call(loading, "Page.navigate", cdp.Params{"url": address}, &outcome); {
	case err != nil:
		c.browser.conn.Send(t.session, "Page.stopLoading", nil)
		return err
	case outcome.IsDownload:
		return c.awaitDownload(ctx)
	case outcome.ErrorText != "" && outcome.ErrorText != "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
		return tool.Errorf(tool.Unavailable, "%s did not load: %s", address, outcome.ErrorText)
	}
	// The reply comes before the new document does, and a page may move on before it has been parsed.
	c.browser.await(ctx, limit/2, func() bool {
		return outcome.LoaderID == "" || t.parsed == outcome.LoaderID || t.parsed != earlier && !t.parsing && t.pending[t.id].IsZero()
	})
	c.settle(ctx, began, max(0, limit/2-time.Since(began)))
	t.seen = nil
	return c.showChanges(ctx)
}

// settle waits until what began after a moment has run its course: a new document, its requests, and its changes.
func (c *call) settle(ctx context.Context, since time.Time, loadLimit time.Duration) {
	t, b := c.tab, c.browser
	idle := func() bool {
		maps.DeleteFunc(t.pending, func(_ string, began time.Time) bool { return began.Before(since) })
		return len(t.pending) == 0 && !t.parsing
	}
	for deadline := time.Now().Add(requestPatience); ctx.Err() == nil; {
		if !b.await(ctx, loadLimit, func() bool { return !t.parsing }) {
			if ctx.Err() == nil {
				c.say("The page is still loading.")
			}
			return
		}
		b.await(ctx, time.Until(deadline), idle)
		// It fails if the document goes meanwhile, and the next round then waits for the new one.
		err := t.top().run(ctx, "settle", cdp.Params{"quiet": quietMs, "limit": restlessMs}, nil)
		if err == nil && b.await(ctx, 0, idle) || time.Now().After(deadline) && b.await(ctx, 0, func() bool { return !t.parsing }) || b.gone() {
			return
		}
	}
}
