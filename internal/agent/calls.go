package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

// maxParallel bounds the calls of one reply that run at once.
const maxParallel = 16

// runCalls records a reply and gives each of its calls a result, whatever happens. Neighbours that only read run
// side by side; any other call waits for those before it and holds up those after it.
// The error says that the model is going in circles.
func (t *turn) runCalls(ctx context.Context, reply provider.ModelReply) (stuck error) {
	t.record(reply.Message)
	for calls := reply.Message.Calls; len(calls) > 0; {
		batch := calls[:t.independent(calls)]
		calls = calls[len(batch):]
		aboutSessions := false
		for _, call := range batch {
			found, _ := t.tools.Find(call.Name)
			aboutSessions = aboutSessions || found.Group == "sessions"
		}
		if aboutSessions {
			t.runner.warn(t.save(sessions.Running, true))
		}
		results, codes := make([]provider.ChatMessage, len(batch)), make([]tool.Code, len(batch))
		var running sync.WaitGroup
		for i, call := range batch[1:] {
			running.Go(func() { results[i+1], codes[i+1] = t.runCall(ctx, call, reply) })
		}
		results[0], codes[0] = t.runCall(ctx, batch[0], reply)
		running.Wait()
		for i, result := range results {
			warning, err := t.repeats.observe(batch[i], result, codes[i])
			if err != nil {
				stuck = err
			}
			result.Text += warning
			t.record(result)
		}
		if aboutSessions {
			t.followOverride()
		}
	}
	return stuck
}

// independent counts the calls at the start that may run together.
func (t *turn) independent(calls []provider.ToolCall) int {
	count := 0
	for count < min(len(calls), maxParallel) {
		if found, _ := t.tools.Find(calls[count].Name); !found.ReadOnly {
			break
		}
		count++
	}
	return max(count, 1)
}

func (t *turn) runCall(ctx context.Context, call provider.ToolCall, reply provider.ModelReply) (provider.ChatMessage, tool.Code) {
	if ctx.Err() != nil {
		return failedCall(call, "Not run: "+context.Cause(ctx).Error()), tool.Canceled
	}
	if reply.Truncated && !json.Valid([]byte(call.Arguments)) {
		return failedCall(call, "Not run: your output limit cut its arguments off. Do the work in smaller calls."), tool.BadArguments
	}
	t.emit(Event{Type: EventCall, CallID: call.ID, Tool: call.Name, Arguments: call.Arguments})
	result := t.runner.host.Call(ctx, t.Caller, call.Name, json.RawMessage(call.Arguments))
	message := provider.ChatMessage{Role: provider.RoleTool, CallID: call.ID, Tool: call.Name, IsError: result.IsError, Text: result.Text()}
	if limit := t.room() * bytesPerToken / 2; len(message.Text) > limit {
		message.Text = cutMiddle(message.Text, limit, "to fit the model's context; ask for a smaller part")
		if result.Untrusted { // the cut may have taken a marker
			message.Text = untrusted.Wrap(call.Name, message.Text)
		}
	}
	attach(&message, result.Content)
	t.emit(Event{Type: EventResult, CallID: call.ID, Tool: call.Name, IsError: result.IsError, Text: message.Text})
	return message, result.Code
}

// cutMiddle keeps the start and the end of a text that is over a limit, and says what is missing and why.
func cutMiddle(whole string, limit int, why string) string {
	if len(whole) <= limit {
		return whole
	}
	head, tail := text.Head(whole, limit*3/4), text.Tail(whole, limit/4)
	return fmt.Sprintf("%s\n[%s left out here %s]\n%s", head, text.Size(int64(len(whole)-len(head)-len(tail))), why, tail)
}

// followOverride turns to the model that session_status has just chosen.
func (t *turn) followOverride() {
	override := t.override
	_, err := t.runner.host.Store.Get([]any{&override}, `SELECT model_override FROM sessions WHERE key = ?`, t.key)
	t.runner.warn(err)
	if override != t.override {
		t.override, t.Model = override, ""
		t.chooseModels()
	}
}
