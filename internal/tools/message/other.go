package message

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/outbox"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/tool"
)

const (
	// An action that the service puts off is tried this often, with waits of at most longestWait.
	actionAttempts = 3
	longestWait    = 10 * time.Second
	// maxResult leaves room for the closing marker within the tool's limit.
	maxResult = tool.DefaultMaxText - 1000
)

// planOther plans an action that the channel runs itself.
func (c *call) planOther(ctx context.Context) (runner, error) {
	to, action, err := c.reach(c.Channel, c.Target)
	if err != nil {
		return nil, err
	}
	c.Address, c.Target, c.ThreadID = to.Address, to.To, to.Thread
	if c.Action == "react" || c.Action == "reactions" {
		c.MessageID = cmp.Or(c.MessageID, c.answered(to))
	}
	if err := c.require(action); err != nil {
		return nil, err
	}
	chunk, err := c.oneChunk(to.account, action)
	if err != nil {
		return nil, err
	}
	var sources []source
	if uses(action, "media") {
		if sources, err = c.mediaSources(ctx); err != nil {
			return nil, err
		}
	}
	shown := fmt.Sprintf("%s on %s with %s", c.Action, to.account, compact(c.given(slices.Concat(action.Needs, action.Takes))))
	if class := classOf(c.Action); class != reads && (class != touches || !c.familiar(to)) {
		c.lasting("%s", shown)
	}
	return func(ctx context.Context) (tool.Result, error) {
		files, err := c.readAll(ctx, sources)
		if err != nil {
			return tool.Result{}, err
		}
		details := map[string]any{"ok": true, "channel": to.account.Channel, "action": c.Action}
		if c.DryRun {
			details["dryRun"] = true
			return tool.Text("Dry run: would " + shown).WithDetails(details), nil
		}
		if len(files) > 0 {
			c.File = &files[0]
		}
		outcome, err := perform(ctx, action, c.Args, chunk, classOf(c.Action) == reads)
		if err != nil {
			return tool.Result{}, fmt.Errorf("%s on %s: %w", c.Action, to.account, err)
		}
		return c.report(to.account, outcome, details)
	}, nil
}

// oneChunk renders the message of an action that cannot split it.
func (c *call) oneChunk(account *Account, action channel.Action) (markdown.Chunk, error) {
	if !uses(action, "message") || c.Message == "" {
		return markdown.Chunk{}, nil
	}
	chunks := markdown.Parse(c.cfg.Known.Mask(text.Head(c.Message, outbox.MaxText))).Split(account.Format)
	if len(chunks) != 1 || len(c.Message) > outbox.MaxText {
		return markdown.Chunk{}, tool.Errorf(tool.Invalid, "%s needs text that fills one message on %s, and this would be %d", c.Action, account, len(chunks))
	}
	return chunks[0], nil
}

// perform runs an action, again if the service puts it off briefly or refuses its markup.
func perform(ctx context.Context, action channel.Action, given channel.Args, chunk markdown.Chunk, onlyReads bool) (any, error) {
	given.Text = chunk.Markup
	for attempt := 1; ; attempt++ {
		outcome, failure := outbox.Try(ctx, func(ctx context.Context) (any, error) { return action.Run(ctx, given) })
		if failure != nil && failure.Outcome == channel.Unknown && onlyReads { // reading twice does no harm
			failure.Outcome = channel.Later
		}
		switch {
		case failure == nil:
			return outcome, nil
		case failure.Outcome == channel.BadMarkup && !given.Plain:
			given.Text, given.Plain = chunk.Plain, true
		case failure.Outcome == channel.Unknown:
			return nil, fmt.Errorf("it may or may not have been done: %w", failure)
		case failure.Outcome != channel.Later || attempt >= actionAttempts || failure.Wait > longestWait:
			return nil, failure
		case !sleep(ctx, cmp.Or(failure.Wait, time.Duration(attempt)*500*time.Millisecond)):
			return nil, ctx.Err()
		}
	}
}

func (c *call) report(account *Account, outcome any, details map[string]any) (result tool.Result, err error) {
	if file, ok := outcome.(*channel.File); ok {
		path, err := c.keep(c.caller.Agent, *file)
		if err != nil {
			return result, err
		}
		outcome = map[string]any{"path": path, "mimeType": file.MIMEType, "bytes": len(file.Data)}
	}
	if outcome == nil {
		return tool.Text("Done.").WithDetails(details), nil
	}
	details["result"] = outcome
	content := compact(outcome)
	if classOf(c.Action) != reads {
		return tool.Text("Done: " + content).WithDetails(details), nil
	}
	result = untrusted.Result(account.Channel, text.Head(content, maxResult))
	if len(content) > maxResult {
		result.Content[0].Text += fmt.Sprintf("\n%s more was cut; ask again with a smaller limit.", text.Size(int64(len(content)-maxResult)))
	}
	return result.WithDetails(details), nil
}

// compact writes a value as JSON on one line.
func compact(value any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(out.String())
}

// sleep reports whether the pause ran to its end.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}
