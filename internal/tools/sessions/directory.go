// Package sessions holds the tools by which a model sees sessions and runs subagents,
// and the queries that describe sessions to every other part.
package sessions

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

// The states of a session's last turn, and the outcomes of a subagent.
const (
	Queued      = "queued"
	Running     = "running"
	Done        = "done"
	Failed      = "failed"
	Killed      = "killed"
	TimedOut    = "timeout"
	Interrupted = "interrupted"
)

// RoleSummary is the role of the transcript entry that stands for compacted messages.
const RoleSummary = "summary"

// Key returns the full key of an agent's session: "main" becomes "agent:ID:main". A full key stays as it is.
func Key(agentID, name string) string {
	if AgentOf(name) != "" {
		return name
	}
	return "agent:" + agentID + ":" + name
}

// AgentOf returns the agent that a full key names, and "" for any other text.
func AgentOf(key string) string {
	if parts := strings.SplitN(key, ":", 3); len(parts) == 3 && parts[0] == "agent" {
		return parts[1]
	}
	return ""
}

// Info describes a session.
type Info struct {
	Key     string `json:"key"`
	AgentID string `json:"agentId"`
	// Kind is main, group, cron, hook, node or other.
	Kind   string `json:"kind"`
	Label  string `json:"label,omitempty"`
	Status string `json:"status"`
	// Parent is the session that spawned it, if one did.
	Parent string `json:"spawnedBy,omitempty"`
	// Chat is where it was last spoken to from, if that was a channel.
	Chat          *tool.Chat     `json:"deliveryContext,omitempty"`
	Model         string         `json:"model,omitempty"`
	ModelOverride string         `json:"modelOverride,omitempty"`
	Usage         provider.Usage `json:"usage"`
	TotalTokens   int            `json:"totalTokens"`
	ContextTokens int            `json:"contextTokens"`
	Cost          float64        `json:"estimatedCostUsd"`
	StartedAt     int64          `json:"startedAt"`
	UpdatedAt     int64          `json:"updatedAt"`
	// FirstMessage and LastMessage bound the ids of the present conversation's entries.
	FirstMessage int64 `json:"-"`
	LastMessage  int64 `json:"-"`
	// Caller set its last turn off.
	Caller tool.Caller `json:"-"`
}

// Entry is one message of a transcript, without its images and signatures.
type Entry struct {
	ID      int64               `json:"id"`
	At      int64               `json:"timestamp"`
	Role    string              `json:"role"`
	Text    string              `json:"text"`
	Calls   []provider.ToolCall `json:"calls,omitempty"`
	Tool    string              `json:"tool,omitempty"`
	IsError bool                `json:"isError,omitempty"`
}

// Child is one run of a subagent.
type Child struct {
	Session string `json:"sessionKey"`
	RunID   string `json:"runId"`
	Parent  string `json:"-"`
	Depth   int    `json:"-"`
	Name    string `json:"label"`
	Task    string `json:"task"`
	// Status is Queued or Running until the child has ended.
	Status    string `json:"status"`
	StartedAt int64  `json:"startedAt"`
	EndedAt   int64  `json:"endedAt,omitempty"`
}

// Active reports whether the child has yet to end.
func (c Child) Active() bool { return c.EndedAt == 0 }

// Directory answers questions about sessions. Keys are full ones. Times are Unix milliseconds.
type Directory struct{ Store *store.Store }

const selectInfo = `SELECT key, agent, label, status, coalesce((SELECT parent FROM subagents WHERE session = key), ''), chat, caller,
	model, model_override, input_tokens, output_tokens, cache_read, cache_write, context_tokens, cost, started_ms, updated_ms,
	first_message, coalesce((SELECT max(id) FROM transcript WHERE session = key), 0) FROM sessions `

// Get describes one session, and reports whether it exists.
func (d Directory) Get(key string) (Info, bool, error) {
	found, err := d.infos(selectInfo+`WHERE key = ?`, key)
	if err != nil || len(found) == 0 {
		return Info{}, false, err
	}
	return found[0], true, nil
}

// List describes every session, the latest first.
func (d Directory) List() ([]Info, error) {
	return d.infos(selectInfo + `ORDER BY updated_ms DESC, rowid DESC`)
}

func (d Directory) infos(query string, args ...any) ([]Info, error) {
	d.Store.Flush()
	all, err := store.All(d.Store, func(s *Info) []any {
		return []any{
			&s.Key, &s.AgentID, &s.Label, &s.Status, &s.Parent, JSON(&s.Chat), JSON(&s.Caller), &s.Model, &s.ModelOverride,
			&s.Usage.Input, &s.Usage.Output, &s.Usage.CacheRead, &s.Usage.CacheWrite, &s.ContextTokens, &s.Cost,
			&s.StartedAt, &s.UpdatedAt, &s.FirstMessage, &s.LastMessage,
		}
	}, query, args...)
	for i := range all {
		all[i].Kind, all[i].TotalTokens = kindOf(all[i]), all[i].Usage.Total()
	}
	return all, err
}

func kindOf(info Info) string {
	name := strings.TrimPrefix(info.Key, "agent:"+info.AgentID+":")
	first, _, _ := strings.Cut(name, ":")
	switch {
	case name == "main" || first == "cron" || first == "hook" || first == "node":
		return first
	case info.Parent == "" && (strings.Contains(name, ":group:") || info.Chat != nil && info.Chat.Group):
		return "group"
	}
	return "other"
}

// Page chooses entries of a transcript.
type Page struct {
	// After and Before, where set, bound their ids.
	After, Before int64
	// Limit, if set, keeps only that many, the latest.
	Limit int
	// Tools includes calls and their results.
	Tools bool
}

// History returns entries of a session's present conversation, the oldest first. Compaction removes none.
func (d Directory) History(key string, page Page) ([]Entry, error) {
	d.Store.Flush()
	if page.Limit == 0 {
		page.Limit = -1
	}
	entries, err := store.All(d.Store, func(e *Entry) []any { return []any{&e.ID, &e.At, &e.Role, &e.Text, JSON(e)} },
		`SELECT id, at_ms, role, text, iif(?5, json_remove(rest, '$.role', '$.images', '$.native'), '{}') FROM transcript
		WHERE session = ?1 AND id >= (SELECT first_message FROM sessions WHERE key = ?1) AND id > ?2 AND (?3 = 0 OR id < ?3)
		AND role != 'summary' AND (?5 OR role != 'tool' AND text != '') ORDER BY id DESC LIMIT ?4`,
		key, page.After, page.Before, page.Limit, page.Tools)
	slices.Reverse(entries)
	return entries, err
}

const selectChild = `SELECT session, run, parent, depth, name, task, started_ms, ended_ms,
	iif(outcome != '', outcome, iif((SELECT status FROM sessions WHERE key = session) = 'queued', 'queued', 'running')) FROM subagents `

func childFields(c *Child) []any {
	return []any{&c.Session, &c.RunID, &c.Parent, &c.Depth, &c.Name, &c.Task, &c.StartedAt, &c.EndedAt, &c.Status}
}

// Children lists a session's subagents that are active, or that ended within the given time, the oldest first.
func (d Directory) Children(parent string, within time.Duration) ([]Child, error) {
	return store.All(d.Store, childFields, selectChild+`WHERE parent = ? AND (outcome = '' OR ?2 > 0 AND ended_ms >= ?3 - ?2) ORDER BY rowid`,
		parent, within.Milliseconds(), time.Now().UnixMilli())
}

// Child describes the subagent that a session is, and reports whether it is one.
func (d Directory) Child(key string) (child Child, found bool, err error) {
	found, err = d.Store.Get(childFields(&child), selectChild+`WHERE session = ?`, key)
	return child, found, err
}

// JSON returns a place to scan a column into that decodes it into a value.
func JSON(into any) any { return jsonColumn{into} }

type jsonColumn struct{ into any }

func (c jsonColumn) Scan(value any) error {
	encoded, _ := value.(string)
	return json.Unmarshal([]byte(encoded), c.into)
}
