package sessions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/tool"
)

const (
	defaultEntries = 50
	maxEntries     = 1000
	maxEntryText   = 4000
	maxHistory     = 80 << 10
)

type historyArgs struct {
	SessionKey   string `json:"sessionKey" alias:"sessionId"`
	Limit        int    `json:"limit,omitempty" arg:"hidden"`
	IncludeTools bool   `json:"includeTools,omitempty" arg:"hidden"`
	Before       int64  `json:"before,omitempty" arg:"hidden" jsonschema:"only messages before this id"`
	MessageID    int64  `json:"messageId,omitempty" arg:"hidden" jsonschema:"read this one message in full"`
	From         int    `json:"from,omitempty" arg:"hidden" jsonschema:"with messageId: the byte to start at"`
}

func (s toolset) history() tool.Tool {
	spec := tool.Spec{Name: "sessions_history", ReadOnly: true, Doc: "Read a session's messages."}
	return tool.New(spec, func(ctx context.Context, a historyArgs) (tool.Result, error) {
		info, err := s.find(tool.CallerOf(ctx), a.SessionKey, "")
		if err != nil {
			return tool.Result{}, err
		}
		limit, room := min(cmp.Or(max(a.Limit, 0), defaultEntries), maxEntries), maxEntryText
		page := Page{Before: a.Before, Limit: limit + 1, Tools: a.IncludeTools}
		if a.MessageID > 0 {
			page, room = Page{After: a.MessageID - 1, Before: a.MessageID + 1, Tools: true}, maxHistory/2
		}
		entries, err := s.History(info.Key, page)
		if err != nil {
			return tool.Result{}, err
		}
		var blocks []string
		size, first := 0, len(entries)
		for first > 0 && len(blocks) < limit {
			block := s.show(&entries[first-1], a.From, room)
			if size += len(block); size > maxHistory && len(blocks) > 0 {
				break
			}
			blocks, first = append(blocks, block), first-1
		}
		if first > 0 {
			blocks = append(blocks, fmt.Sprintf("[There are earlier messages; read them with before=%d]", entries[first].ID))
		}
		slices.Reverse(blocks)
		result := s.quote(info.Key, cmp.Or(strings.Join(blocks, "\n"), "No messages."))
		return result.WithDetails(map[string]any{"sessionKey": info.Key, "messages": append([]Entry{}, entries[first:]...), "truncated": first > 0}), nil
	})
}

// show cuts an entry to size, and returns it in words.
func (s toolset) show(entry *Entry, from, room int) string {
	whole := s.cfg.Known.Mask(entry.Text)
	rest := text.FromRuneStart(whole[min(max(from, 0), len(whole)):])
	if entry.Text = text.Head(rest, room); len(entry.Text) < len(rest) {
		left := len(rest) - len(entry.Text)
		entry.Text += fmt.Sprintf("\n[%s more; continue with messageId=%d from=%d]", text.Size(int64(left)), entry.ID, len(whole)-left)
	}
	block := strings.TrimSpace(entry.Role+" "+entry.Tool) + ": " + entry.Text
	for i, call := range entry.Calls {
		entry.Calls[i].Arguments = text.Shorten(s.cfg.Known.Mask(call.Arguments), 500)
		block += "\n  calls " + call.Name + " " + entry.Calls[i].Arguments
	}
	return block
}

// quote makes a result of words from another session. What that one has seen of the outside, the reader now has.
func (s toolset) quote(key, words string) tool.Result {
	if s.Marked(key) {
		return untrusted.Result("Session "+key, words)
	}
	return tool.Text(words)
}
