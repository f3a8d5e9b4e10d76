package browser

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/browser/cdp"
	"github.com/chela/chela/tool"
)

//go:embed page.js
var pageScript string

const (
	objectGroup   = "chela"
	worldName     = "chela"
	retryPause    = 25 * time.Millisecond
	actionTimeout = 10 * time.Second
)

// frame is one document of a tab.
type frame struct {
	tab    *tab
	id     string
	parent *frame
	// ref is the frame's element in its parent.
	ref string
}

// refRange says in which frame some refs were given out.
type refRange struct {
	first, last int64
	frame       *frame
}

type remoteObject struct {
	Type, Description, ObjectID string
	Value                       json.RawMessage
}

func (o remoteObject) String() string {
	var plain string
	if json.Unmarshal(o.Value, &plain) == nil && plain != "" {
		return plain
	}
	return cmp.Or(string(o.Value), o.Description, o.Type)
}

type exception struct {
	Text      string
	Exception remoteObject
}

func (e *exception) Error() string {
	message, _, _ := strings.Cut(cmp.Or(e.Exception.Description, e.Text+" "+e.Exception.String()), "\n    at ")
	return text.Shorten(strings.TrimPrefix(message, "Error: "), 5000)
}

func (t *tab) top() *frame { return &frame{tab: t, id: t.id} }

// world is where page.js runs in one document.
type world struct {
	session, uniqueID string
	id                int
}

// world returns that of the frame's present document. A tab between two documents gets a moment.
func (f *frame) world(ctx context.Context) (found world, err error) {
	patience := time.Duration(0)
	if f.parent == nil {
		patience = time.Second
	}
	if !f.tab.browser.await(ctx, patience, func() bool { found = f.tab.worlds[f.id]; return found.id != 0 }) {
		return found, cmp.Or[error](context.Cause(ctx), &cdp.Error{Message: "the page has not loaded"})
	}
	return found, nil
}

func (f *frame) session() (session string) {
	f.tab.browser.update(func() { session = f.tab.worlds[f.id].session })
	return cmp.Or(session, f.tab.session)
}

func (f *frame) call(ctx context.Context, method string, params cdp.Params, out any) error {
	return f.tab.browser.conn.Call(ctx, f.session(), method, params, out)
}

// script runs Runtime.evaluate or Runtime.callFunctionOn, and turns what the code throws into an error.
func (f *frame) script(ctx context.Context, method string, params cdp.Params) (remoteObject, error) {
	var outcome struct {
		Result           remoteObject
		ExceptionDetails *exception
	}
	params["awaitPromise"], params["objectGroup"] = true, objectGroup
	if err := f.call(ctx, "Runtime."+method, params, &outcome); err != nil {
		return remoteObject{}, err
	}
	if outcome.ExceptionDetails != nil {
		return remoteObject{}, outcome.ExceptionDetails
	}
	return outcome.Result, nil
}

// invoke calls a function of page.js.
func (f *frame) invoke(ctx context.Context, name string, argument cdp.Params, byValue bool) (remoteObject, error) {
	in, err := f.world(ctx)
	if err != nil {
		return remoteObject{}, err
	}
	return f.script(ctx, "callFunctionOn", cdp.Params{
		"functionDeclaration": "(argument) => chela." + name + "(argument)",
		"uniqueContextId":     in.uniqueID, "arguments": []cdp.Params{argument}, "returnByValue": byValue,
	})
}

// run calls a function of page.js and decodes its value into out, unless that is nil.
func (f *frame) run(ctx context.Context, name string, argument, out any) error {
	result, err := f.invoke(ctx, name, cdp.Params{"value": argument}, true)
	if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(result.Value, out)
}

// node is an element as the protocol describes it.
type node struct {
	BackendNodeID  int
	FrameID        string
	ShadowRootType string
	ShadowRoots    []node
}

func (f *frame) describe(ctx context.Context, objectID string) (node, error) {
	var described struct{ Node node }
	err := f.call(ctx, "DOM.describeNode", cdp.Params{"objectId": objectID, "pierce": true, "depth": 0}, &described)
	return described.Node, err
}

func (f *frame) node(ctx context.Context, of target) (node, error) {
	element, err := f.invoke(ctx, "find", cdp.Params{"value": of}, false)
	if err != nil {
		return node{}, err
	}
	defer f.release()
	return f.describe(ctx, element.ObjectID)
}

// object returns a handle on a node: in a given world, or for 0 in the page's own.
func (f *frame) object(ctx context.Context, of node, world int) (string, error) {
	params := cdp.Params{"backendNodeId": of.BackendNodeID, "objectGroup": objectGroup}
	if world != 0 {
		params["executionContextId"] = world
	}
	var resolved struct{ Object remoteObject }
	err := f.call(ctx, "DOM.resolveNode", params, &resolved)
	return resolved.Object.ObjectID, err
}

func (f *frame) release() {
	f.tab.browser.conn.Send(f.session(), "Runtime.releaseObjectGroup", cdp.Params{"objectGroup": objectGroup})
}

// child returns the frame inside an iframe element.
func (f *frame) child(ctx context.Context, of target) (*frame, error) {
	element, err := f.node(ctx, of)
	if err == nil && element.FrameID == "" {
		err = errors.New("it holds no frame")
	}
	return &frame{tab: f.tab, id: element.FrameID, parent: f, ref: of.Ref}, err
}

// framesFor returns the frames in which an element may be.
func (t *tab) framesFor(of target) []*frame {
	if of.Ref == "" {
		if t.seen != nil {
			return t.seen.frames
		}
		return []*frame{t.top()}
	}
	number, _ := strconv.ParseInt(strings.TrimPrefix(of.Ref, "e"), 10, 64) // 0 is no ref
	if i := slices.IndexFunc(t.owners, func(r refRange) bool { return number >= r.first && number <= r.last }); i >= 0 {
		return []*frame{t.owners[i].frame}
	}
	return nil
}

func (c *call) actionTimeout() time.Duration {
	return cmp.Or(time.Duration(c.cfg.Browser.ActionTimeoutMs)*time.Millisecond, actionTimeout)
}

// withElement calls try with an element's frame, again and again while the page script says to wait.
func (c *call) withElement(ctx context.Context, s step, of target, try func(*frame) error) error {
	if of.String() == "" {
		return tool.Errorf(tool.Invalid, "%s needs ref or selector", cmp.Or(s.Kind, c.args.Action))
	}
	limit := s.timeout(c.actionTimeout())
	for deadline := time.Now().Add(limit); ; time.Sleep(retryPause) {
		obstacle := "stale"
		for _, f := range c.tab.framesFor(of) {
			err := try(f)
			thrown, inPage := errors.AsType[*exception](err)
			if _, refused := errors.AsType[*cdp.Error](err); !inPage && !refused {
				return err
			}
			if inPage {
				obstacle = thrown.Error()
			}
			if inPage && !strings.HasPrefix(obstacle, "wait:nothing") {
				break
			}
		}
		switch reason, passing := strings.CutPrefix(obstacle, "wait:"); {
		case obstacle == "stale" && of.Ref != "":
			return tool.Errorf(tool.NotFound, "ref %s is stale: its element is no longer in tab %s. Take a snapshot.", of, c.tab.handle)
		case !passing && obstacle != "stale":
			return tool.Errorf(tool.Invalid, "%s: %s", of, reason)
		case time.Now().After(deadline):
			return tool.Errorf(tool.Timeout, "%s: after %s, %s", of, limit, reason)
		}
	}
}
