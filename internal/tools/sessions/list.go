package sessions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

const (
	defaultListed = 50
	maxPreviews   = 20
)

type listArgs struct {
	Search        string   `json:"search,omitempty"`
	ActiveMinutes float64  `json:"activeMinutes,omitempty" arg:"hidden"`
	Limit         int      `json:"limit,omitempty" arg:"hidden"`
	MessageLimit  int      `json:"messageLimit,omitempty" arg:"hidden" jsonschema:"last messages to show of each"`
	Offset        int      `json:"offset,omitempty" arg:"hidden" jsonschema:"sessions to skip"`
	Kinds         []string `json:"kinds,omitempty" arg:"hidden" jsonschema:"of main, group, cron, hook, node, other"`
	Label         string   `json:"label,omitempty" arg:"hidden"`
	AgentID       string   `json:"agentId,omitempty" arg:"hidden"`
	Titles        bool     `json:"includeDerivedTitles,omitempty" arg:"hidden" jsonschema:"show how each began"`
	LastMessage   bool     `json:"includeLastMessage,omitempty" arg:"hidden"`
}

type listed struct {
	Info
	Title    string  `json:"derivedTitle,omitempty"`
	Preview  string  `json:"lastMessagePreview,omitempty"`
	Messages []Entry `json:"messages,omitempty"`
}

func (a listArgs) wants(info Info) bool {
	known := slices.DeleteFunc(slices.Clone(a.Kinds), func(kind string) bool {
		return !slices.Contains([]string{"main", "group", "cron", "hook", "node", "other"}, kind)
	})
	return (len(known) == 0 || slices.Contains(known, info.Kind)) &&
		(a.Label == "" || strings.EqualFold(a.Label, info.Label)) &&
		(a.AgentID == "" || strings.EqualFold(a.AgentID, info.AgentID)) &&
		(a.ActiveMinutes <= 0 || time.Since(time.UnixMilli(info.UpdatedAt)).Minutes() <= a.ActiveMinutes) &&
		strings.Contains(strings.ToLower(info.Key+" "+info.Label), strings.ToLower(a.Search))
}

func (s toolset) list() tool.Tool {
	spec := tool.Spec{Name: "sessions_list", ReadOnly: true, Doc: "List sessions."}
	return tool.New(spec, func(ctx context.Context, a listArgs) (tool.Result, error) {
		all, err := s.Visible(s.cfg, tool.CallerOf(ctx))
		if err != nil {
			return tool.Result{}, err
		}
		all = slices.DeleteFunc(all, func(info Info) bool { return !a.wants(info) })
		from := min(max(a.Offset, 0), len(all))
		to := from + min(cmp.Or(max(a.Limit, 0), defaultListed), len(all)-from)
		var lines []string
		shown, tainted := []listed{}, false
		for _, info := range all[from:to] {
			row, err := s.describe(s.live(info), a)
			if err != nil {
				return tool.Result{}, err
			}
			shown, lines = append(shown, row), append(lines, row.lines()...)
			tainted = tainted || (row.Title != "" || len(row.Messages) > 0) && s.Marked(info.Key)
		}
		if to < len(all) {
			lines = append(lines, fmt.Sprintf("[%d more; continue with offset=%d]", len(all)-to, to))
		}
		result := tool.Text(cmp.Or(strings.Join(lines, "\n"), "No sessions."))
		result.Untrusted = tainted
		return result.WithDetails(map[string]any{"count": len(shown), "sessions": shown}), nil
	})
}

func (s toolset) describe(info Info, a listArgs) (row listed, err error) {
	row.Info = info
	count := min(a.MessageLimit, maxPreviews)
	if a.LastMessage {
		count = max(count, 1)
	}
	if count > 0 {
		row.Messages, err = s.History(info.Key, Page{Limit: count})
	}
	for i := range row.Messages {
		row.Messages[i].Text = text.Shorten(oneLine(row.Messages[i].Text), 300)
		row.Preview = row.Messages[i].Text
	}
	if a.Titles && err == nil {
		_, err = s.Store.Get([]any{&row.Title}, `SELECT text FROM transcript WHERE session = ? AND id >= ? AND role = 'user' ORDER BY id LIMIT 1`, info.Key, info.FirstMessage)
		row.Title = text.Shorten(oneLine(row.Title), 80)
	}
	return row, err
}

func (row listed) lines() []string {
	line := fmt.Sprintf("%s: %s, %s ago, %s, %d tokens", row.Key, row.Status, ago(row.UpdatedAt), cmp.Or(row.Model, "no model yet"), row.TotalTokens)
	for _, name := range []string{row.Label, row.Title} {
		if name != "" {
			line += fmt.Sprintf(", %q", name)
		}
	}
	lines := []string{line}
	for _, message := range row.Messages {
		lines = append(lines, "  "+message.Role+": "+message.Text)
	}
	return lines
}
