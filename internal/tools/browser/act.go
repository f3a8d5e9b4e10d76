package browser

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/browser/cdp"
	"github.com/chela/chela/tool"
)

const (
	maxBatch   = 100
	maxHold    = 5 * time.Second
	maxSide    = 8192
	dragStages = 5
)

type point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

func (c *call) act(ctx context.Context) error {
	if c.args.Kind == "batch" || c.args.Kind == "" && len(c.args.Actions) > 0 {
		c.args.Kind = "batch"
		return c.changing(ctx, func() error { return c.batch(ctx) })
	}
	return c.changing(ctx, func() error { return c.do(ctx, c.args.step) })
}

func (c *call) batch(ctx context.Context) (failure error) {
	if len(c.args.Actions) == 0 || len(c.args.Actions) > maxBatch {
		return tool.Errorf(tool.Invalid, "batch needs 1 to %d actions", maxBatch)
	}
	for i, s := range c.args.Actions {
		began := time.Now()
		if err := c.do(ctx, s); err != nil {
			failure = cmp.Or(failure, fmt.Errorf("act %d of %d (%s) failed, after the earlier ones ran: %w", i+1, len(c.args.Actions), s.Kind, err))
			if config.Or(c.args.StopOnError, true) || ctx.Err() != nil {
				c.say("Stopped at act %d of %d.", i+1, len(c.args.Actions))
				break
			}
			c.say("Act %d failed: %v", i+1, err)
		} else if i < len(c.args.Actions)-1 && (s.Kind == "click" || s.Kind == "press" || s.Submit) {
			c.settle(ctx, began, pageTimeout/2)
		}
	}
	return failure
}

func (c *call) do(ctx context.Context, s step) error {
	if s.TargetID != "" && s.TargetID != c.args.TargetID && s.TargetID != c.tab.handle {
		return tool.Errorf(tool.Invalid, "a batch works in one tab; give targetId beside actions")
	}
	switch s.Kind {
	case "click", "hover", "scrollIntoView":
		return c.pointAt(ctx, s, s.target())
	case "clickCoords":
		return c.click(ctx, s, point{s.X, s.Y})
	case "type":
		if err := c.fill(ctx, s, s.target(), s.Text); err != nil || !s.Submit {
			return err
		}
		return c.press(ctx, "Enter", 0)
	case "fill":
		if len(s.Fields) == 0 {
			return tool.Errorf(tool.Invalid, "fill needs fields: [{ref, value}]")
		}
		for _, each := range s.Fields {
			if err := c.fill(ctx, s, byRef(each.Ref), each.Value); err != nil {
				return err
			}
		}
		return nil
	case "press":
		if s.target().String() != "" {
			if err := c.runOn(ctx, s, s.target(), "focus", cdp.Params{}, nil); err != nil {
				return err
			}
		}
		return c.press(ctx, s.Key, s.hold())
	case "select":
		return c.runOn(ctx, s, s.target(), "select", cdp.Params{"values": append([]string{}, s.Values...)}, nil)
	case "drag":
		return c.drag(ctx, s)
	case "resize":
		if min(s.Width, s.Height) <= 0 || max(s.Width, s.Height) > maxSide {
			return tool.Errorf(tool.Invalid, "resize needs width and height, from 1 to %d", maxSide)
		}
		return c.tab.call(ctx, "Emulation.setDeviceMetricsOverride", cdp.Params{"width": s.Width, "height": s.Height, "deviceScaleFactor": 1, "mobile": false}, nil)
	case "wait":
		return c.wait(ctx, s)
	case "evaluate":
		return c.evaluate(ctx, s)
	case "close":
		return c.closeTab(context.WithoutCancel(ctx))
	}
	return tool.Errorf(tool.Invalid, "act needs kind, and a batch cannot hold another")
}

func (s step) hold() time.Duration { return min(time.Duration(s.DelayMs)*time.Millisecond, maxHold) }

// runOn calls a function of page.js on an element, once that can take it.
func (c *call) runOn(ctx context.Context, s step, of target, name string, argument cdp.Params, out any) error {
	argument["ref"], argument["selector"] = of.Ref, of.Selector
	return c.withElement(ctx, s, of, func(f *frame) error { return f.run(ctx, name, argument, out) })
}

// locate scrolls to an element and returns where it is in the tab. With anyState it may be disabled or covered.
func (c *call) locate(ctx context.Context, s step, of target, anyState bool) (at point, err error) {
	err = c.withElement(ctx, s, of, func(f *frame) error {
		err := f.run(ctx, "point", cdp.Params{"ref": of.Ref, "selector": of.Selector, "any": anyState}, &at)
		for inner := f; err == nil && inner.parent != nil; inner = inner.parent {
			err = inner.parent.run(ctx, "through", cdp.Params{"ref": inner.ref, "x": at.X, "y": at.Y}, &at)
		}
		if err == nil && f.parent != nil && !anyState {
			return c.reach(ctx, f, of, at)
		}
		return err
	})
	return at, err
}

// reach moves the pointer until an element in a frame feels it. Input goes by where
// the frame was last drawn, which on a busy machine lags behind a scroll.
func (c *call) reach(ctx context.Context, f *frame, of target, at point) error {
	for deadline := time.Now().Add(framePatience); time.Now().Before(deadline); time.Sleep(retryPause) {
		hovered := false
		if err := cmp.Or(c.mouse(ctx, "mouseMoved", at, cdp.Params{}), f.run(ctx, "isHovered", of, &hovered)); err != nil || hovered {
			return err
		}
	}
	return nil // some elements take clicks without ever counting as hovered
}

func (c *call) pointAt(ctx context.Context, s step, of target) error {
	at, err := c.locate(ctx, s, of, s.Kind == "scrollIntoView")
	switch {
	case err != nil || s.Kind == "scrollIntoView":
		return err
	case s.Kind == "hover":
		return c.mouse(ctx, "mouseMoved", at, cdp.Params{})
	}
	return c.click(ctx, s, at)
}

func (c *call) mouse(ctx context.Context, kind string, at point, params cdp.Params) error {
	params["type"], params["x"], params["y"] = kind, at.X, at.Y
	return c.tab.call(ctx, "Input.dispatchMouseEvent", params, nil)
}

func (c *call) click(ctx context.Context, s step, at point) error {
	modifiers := 0
	for _, name := range s.Modifiers {
		modifiers |= modifierBit(name)
	}
	// A move waits for the next frame unless a press follows it, so its reply is not awaited.
	c.browser.conn.Send(c.tab.session, "Input.dispatchMouseEvent", cdp.Params{"type": "mouseMoved", "x": at.X, "y": at.Y, "modifiers": modifiers})
	for count := 1; count == 1 || count == 2 && s.DoubleClick; count++ {
		params := cdp.Params{"button": cmp.Or(s.Button, "left"), "clickCount": count, "modifiers": modifiers}
		if err := c.mouse(ctx, "mousePressed", at, params); err != nil {
			return err
		}
		time.Sleep(s.hold())
		if err := c.mouse(ctx, "mouseReleased", at, params); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) drag(ctx context.Context, s step) error {
	if s.StartRef == "" || s.EndRef == "" {
		return tool.Errorf(tool.Invalid, "drag needs startRef and endRef")
	}
	from, err := c.locate(ctx, s, byRef(s.StartRef), false)
	if err != nil {
		return err
	}
	held := cdp.Params{"button": "left", "buttons": 1, "clickCount": 1}
	if err := cmp.Or(c.mouse(ctx, "mouseMoved", from, cdp.Params{}), c.mouse(ctx, "mousePressed", from, held)); err != nil {
		return err
	}
	to, err := c.locate(ctx, s, byRef(s.EndRef), true)
	if err != nil {
		to = from
	}
	// Pages wait for several moves before they start a drag, and for one more over the target.
	for stage := 1.0; stage <= dragStages+1 && err == nil; stage++ {
		part := min(stage/dragStages, 1)
		err = c.mouse(ctx, "mouseMoved", point{from.X + (to.X-from.X)*part, from.Y + (to.Y-from.Y)*part}, held)
	}
	held["buttons"] = 0
	return cmp.Or(err, c.mouse(ctx, "mouseReleased", to, held))
}

// fill gives any kind of field a value.
func (c *call) fill(ctx context.Context, s step, of target, value string) error {
	var next string
	switch err := c.runOn(ctx, s, of, "ready", cdp.Params{"value": value}, &next); {
	case err != nil || next == "":
		return err
	case next == "click":
		return c.pointAt(ctx, step{Kind: "click", TimeoutMs: s.TimeoutMs}, of)
	case value == "":
		return c.press(ctx, "Delete", 0)
	case !s.Slowly:
		return c.tab.call(ctx, "Input.insertText", cdp.Params{"text": value}, nil)
	}
	for _, character := range value {
		if err := c.press(ctx, string(character), s.hold()); err != nil {
			return err
		}
	}
	return nil
}
