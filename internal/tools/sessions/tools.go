package sessions

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/tool"
)

// Services is what the tools work with.
type Services struct {
	Directory
	Runner Runner
	// Marked reports whether a session has seen outside content, which then also taints what is read from it.
	Marked func(session string) bool
	// ModelOf names an agent's model, or says why it has none.
	ModelOf func(agentID string) (string, error)
	// Unavailable says why no turn can run, or is "".
	Unavailable string
}

type toolset struct {
	Services
	cfg *config.Config
}

// Tools returns the session tools.
func Tools(cfg *config.Config, services Services) []tool.Tool {
	s := toolset{services, cfg}
	tools := []tool.Tool{s.list(), s.history(), s.send(), s.spawn(), s.yield(), s.subagents(), s.agents(), s.status()}
	for i := range tools {
		tools[i].Group, tools[i].Unavailable = cmp.Or(tools[i].Group, "sessions"), services.Unavailable
	}
	return tools
}

// find returns the session that a caller means by a key, a name or a label, if the caller may reach it.
// One that is out of reach and one that does not exist get the same answer.
func (s toolset) find(caller tool.Caller, name, agentID string) (Info, error) {
	if name == "current" {
		name = caller.Session
	}
	visible, err := s.Visible(s.cfg, caller)
	if err != nil {
		return Info{}, err
	}
	key := Key(cmp.Or(agentID, caller.Agent), name)
	if i := slices.IndexFunc(visible, func(info Info) bool { return info.Key == key }); i >= 0 {
		return visible[i], nil
	}
	named := slices.DeleteFunc(visible, func(info Info) bool {
		return agentID != "" && info.AgentID != agentID || !strings.EqualFold(info.Label, name) && !strings.HasSuffix(info.Key, ":subagent:"+name)
	})
	switch len(named) {
	case 0:
		return Info{}, tool.Errorf(tool.NotFound, "No session %q is within reach (tools.sessions.visibility is %s). sessions_list shows those that are.", name, visibility(s.cfg, caller))
	case 1:
		return named[0], nil
	}
	return Info{}, tool.Errorf(tool.Ambiguous, "%d sessions have the label %q, such as %s and %s. Give a key.", len(named), name, named[0].Key, named[1].Key)
}

// live corrects the stored state of a session whose process has died.
func (s toolset) live(info Info) Info {
	if info.Status == Running && !s.Runner.Working(info.Key) {
		info.Status = Interrupted
	}
	return info
}

// patience bounds a wait by what the caller's door allows.
func patience(ctx context.Context, wait time.Duration) (context.Context, func()) {
	return context.WithTimeout(ctx, min(wait, cmp.Or(tool.CallerOf(ctx).Patience, wait)))
}

// seconds turns a count from a model into a duration that cannot overflow.
func seconds(count float64) time.Duration {
	return time.Duration(max(0, min(count, 1e8)) * float64(time.Second))
}

func ago(ms int64) string { return time.Since(time.UnixMilli(ms)).Round(time.Second).String() }

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
