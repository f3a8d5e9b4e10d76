package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/browser/cdp"
	"github.com/chela/chela/tool"
)

const maxTabs = 50

// These end whatever a call is waiting for in a tab.
var (
	errDialog    = errors.New("a dialog opened")
	errTabClosed = errors.New("the tab has closed")
	errCrashed   = errors.New("the tab has crashed; navigate it again, or close it")
)

// tab is one page.
type tab struct {
	browser             *instance
	id, session, handle string
	// family is the same for tabs that can script each other. They share a thread, so a dialog in one stops them all.
	family string

	// Events change these, under the browser's lock.
	url, title, label string
	status            int
	ready, announced  bool
	crashed           bool
	parsed            string               // the loader of the last document that was parsed
	awaitsServer      bool                 // a navigation has had no reply yet
	parsing           bool                 // a new document is on its way
	reached           []string             // the load states of the present one
	pending           map[string]time.Time // frames and requests that are loading
	worlds            map[string]world     // by frame
	dialog            string
	nextAnswer        cdp.Params
	nextFiles         []string
	chooser           func(files []string)
	messages          []consoleMessage
	interrupt         context.CancelCauseFunc

	// Only calls use these.
	seen     *view
	owners   []refRange
	lastKept map[string]int64 // by frame: the last ref that a snapshot brought back
}

type consoleMessage struct{ level, text string }

func newTab(b *instance, e event) *tab {
	family := e.TargetInfo.TargetID
	if e.TargetInfo.CanAccessOpener && b.tabBy(e.TargetInfo.OpenerID) != nil {
		family = b.tabBy(e.TargetInfo.OpenerID).family
	}
	return &tab{
		family: family, lastKept: map[string]int64{},
		browser: b, id: e.TargetInfo.TargetID, session: e.SessionID, handle: fmt.Sprint("t", b.service.lastTab.Add(1)),
		url: e.TargetInfo.URL, title: e.TargetInfo.Title, announced: e.TargetInfo.OpenerID == "",
		pending: map[string]time.Time{}, worlds: map[string]world{}, interrupt: func(error) {},
	}
}

func (t *tab) describe() string {
	return strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %q", t.handle, t.label, text.Shorten(t.url, 300), text.Shorten(t.title, 100))), " ")
}

func (t *tab) call(ctx context.Context, method string, params cdp.Params, out any) error {
	return t.browser.conn.Call(ctx, t.session, method, params, out)
}

// use returns a context that ends when the page can no longer answer.
func (t *tab) use(ctx context.Context) (_ context.Context, stop func(), err error) {
	ctx, interrupt := context.WithCancelCause(ctx)
	t.browser.update(func() {
		t.interrupt = interrupt
		switch scheme, _, _ := strings.Cut(t.url, ":"); {
		case slices.ContainsFunc(t.browser.tabs, func(other *tab) bool { return other.family == t.family && other.dialog != "" }):
			err = tool.Errorf(tool.Conflict, "nothing was done: a dialog is open")
		case t.crashed:
			err = errCrashed
		case !slices.Contains([]string{"", "http", "https", "about", "blob", "data", "chrome-error"}, scheme):
			err = tool.Errorf(tool.Denied, "tab %s shows a %s: URL, which is refused", t.handle, scheme)
		}
	})
	return ctx, func() { interrupt(nil) }, err
}

// tabBy finds a tab by its handle, label or id. It runs under the lock.
func (b *instance) tabBy(name string) *tab {
	if i := slices.IndexFunc(b.tabs, func(t *tab) bool { return name == t.handle || name == t.label || name == t.id }); i >= 0 {
		return b.tabs[i]
	}
	return nil
}

// tabList words the open tabs. It runs under the lock.
func (b *instance) tabList() string {
	lines := []string{"Open tabs:"}
	for _, t := range b.tabs {
		lines = append(lines, t.describe())
	}
	if len(b.tabs) == 0 {
		return "No tab is open; use action open."
	}
	return strings.Join(lines, "\n")
}

// choose returns the named tab, else the one that the caller's session used last.
func (b *instance) choose(ctx context.Context, name string, orOpen bool) (chosen *tab, err error) {
	session := tool.CallerOf(ctx).Session
	b.update(func() {
		switch last := b.lastUsed[session]; {
		case name != "":
			if chosen = b.tabBy(name); chosen == nil {
				err = tool.Errorf(tool.NotFound, "tab %s is closed, or never existed. %s", name, b.tabList())
			}
		case slices.Contains(b.tabs, last):
			chosen = last
		case orOpen: // never navigate away from a page that someone else is using
		case len(b.tabs) == 0:
			err = tool.Errorf(tool.NotFound, "%s", b.tabList())
		default:
			chosen = b.tabs[len(b.tabs)-1]
		}
	})
	if chosen == nil && err == nil {
		return b.newTab(ctx)
	}
	if err == nil {
		b.front(ctx, chosen)
	}
	return chosen, err
}

func (b *instance) front(ctx context.Context, t *tab) {
	several := false
	b.update(func() {
		for session, used := range b.lastUsed {
			if !slices.Contains(b.tabs, used) {
				delete(b.lastUsed, session)
			}
		}
		b.lastUsed[tool.CallerOf(ctx).Session], several = t, len(b.tabs) > 1
	})
	if several {
		b.conn.Send("", "Target.activateTarget", cdp.Params{"targetId": t.id})
	}
}

func (b *instance) newTab(ctx context.Context) (opened *tab, err error) {
	if !b.await(ctx, 0, func() bool { return len(b.tabs) < maxTabs || b.attached }) {
		return nil, tool.Errorf(tool.TooLarge, "%d tabs are open, which is the limit; close some", maxTabs)
	}
	var created struct{ TargetID string }
	if err := b.conn.Call(ctx, "", "Target.createTarget", cdp.Params{"url": "about:blank"}, &created); err != nil {
		return nil, err
	}
	if !b.await(ctx, pageTimeout, func() bool {
		opened = b.tabBy(created.TargetID)
		return opened != nil && opened.ready && opened.parsed != ""
	}) {
		return nil, errors.New("the new tab did not answer")
	}
	b.front(ctx, opened)
	return opened, nil
}

func (c *call) listTabs(context.Context) error {
	tabs := []map[string]any{}
	c.browser.update(func() {
		c.say("%s", c.browser.tabList())
		for _, t := range c.browser.tabs {
			t.announced = true
			tabs = append(tabs, map[string]any{
				"suggestedTargetId": t.handle, "tabId": t.handle, "targetId": t.id, "label": t.label, "title": t.title, "url": t.url, "type": "page",
			})
		}
	})
	c.details["tabs"], c.details["tabCount"] = tabs, len(tabs)
	return nil
}

func (c *call) closeTab(ctx context.Context) error {
	if err := c.browser.conn.Call(ctx, "", "Target.closeTarget", cdp.Params{"targetId": c.tab.id}, nil); err != nil {
		return err
	}
	c.browser.await(ctx, closePatience, func() bool { return c.browser.tabBy(c.tab.id) == nil })
	return c.listTabs(ctx)
}

func (c *call) console() error {
	rank := map[string]int{"debug": -1, "verbose": -1, "": -1, "warn": 1, "warning": 1, "error": 2, "assert": 2}
	c.browser.update(func() {
		for _, message := range c.tab.messages {
			if rank[message.level] >= rank[c.args.Level] {
				c.say("%s: %s", message.level, message.text)
			}
		}
	})
	if c.details["messageCount"] = len(c.out); len(c.out) == 0 {
		c.say("No messages.")
	}
	return nil
}

// dialog answers the open dialog, or else readies the answer to the next.
func (c *call) dialog(ctx context.Context) error {
	answer, open := cdp.Params{"accept": config.Or(c.args.Accept, c.args.PromptText != ""), "promptText": c.args.PromptText}, false
	if c.args.Accept == nil && c.args.PromptText == "" {
		return tool.Errorf(tool.Invalid, "dialog needs accept: true or false")
	}
	c.browser.update(func() {
		if open = c.tab.dialog != ""; !open {
			c.tab.nextAnswer = answer
		}
		c.tab.dialog = ""
	})
	if !open {
		c.say("No dialog is open; the next one gets this answer.")
		return nil
	}
	ctx, stop, err := c.tab.use(ctx)
	defer stop()
	if err != nil {
		return err
	}
	return c.changing(ctx, func() error { return c.tab.call(ctx, "Page.handleJavaScriptDialog", answer, nil) })
}
