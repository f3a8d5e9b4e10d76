package browser

import (
	"context"
	"errors"
	"time"

	"github.com/chela/chela/internal/tools/browser/cdp"
	"github.com/chela/chela/tool"
)

const (
	watchEvery = time.Second
	// leavePatience is how long a script may delay leaving its page.
	leavePatience = 2 * time.Second
)

// longestScript is how long a page may be deaf during this call.
func (c *call) longestScript() time.Duration {
	limit := max(2*c.actionTimeout(), c.args.timeout(0))
	for _, s := range c.args.Actions {
		limit = max(limit, s.timeout(0))
	}
	return limit
}

// watch stops a script that never pauses, which would hang this call and each later one. It runs until the call ends.
func (t *tab) watch(ctx context.Context, limit time.Duration) {
	for {
		select {
		case <-time.After(watchEvery):
		case <-ctx.Done():
			return
		}
		if t.stuck(ctx, limit) {
			t.browser.update(func() {
				t.interrupt(tool.Errorf(tool.Timeout, "a script of the page ran for %s without a pause, and was stopped", limit))
			})
			t.stopScript(context.WithoutCancel(ctx))
			return
		}
	}
}

// stuck reports whether the page stays deaf for a while. The browser also holds commands back until a navigation has its reply.
func (t *tab) stuck(ctx context.Context, limit time.Duration) bool {
	asking, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := t.call(asking, "Runtime.evaluate", cdp.Params{"expression": "0"}, nil)
	return errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil && t.browser.await(ctx, 0, func() bool { return !t.awaitsServer })
}

func (t *tab) stopScript(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, leavePatience)
	defer cancel()
	_ = t.call(ctx, "Runtime.terminateExecution", nil, nil) // if it fails, the next call finds the page stuck again
}
