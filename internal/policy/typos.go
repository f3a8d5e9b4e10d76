package policy

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

// CheckDenials refuses a deny entry that is a slip for a tool or group: it would deny nothing, in silence.
// Other unknown entries pass, since they may name a plugin's tool or one of OpenClaw's.
func CheckDenials(cfg *config.Config, tools []tool.Tool) error {
	scopes := []config.AgentTools{cfg.Tools.AgentTools}
	for _, agent := range cfg.Agents.List {
		scopes = append(scopes, agent.Tools)
	}
	var entries []string
	for _, each := range scopes {
		entries = append(entries, each.Deny...)
		for _, byProvider := range each.ByProvider {
			entries = append(entries, byProvider.Deny...)
		}
	}
	for _, entry := range entries {
		if strings.ContainsAny(entry, "*?") || slices.ContainsFunc(tools, func(t tool.Tool) bool { return Matches([]string{entry}, t.Spec) }) {
			continue
		}
		var names []string
		for _, t := range tools {
			names = append(names, t.Name, "group:"+t.Group)
		}
		// OpenClaw has an agents_wait, which is no slip for agents_list.
		if meant := text.Nearest(width.Fold.String(strings.TrimSpace(entry)), names); meant != "" && entry != "agents_wait" {
			return fmt.Errorf("%s: the deny entry %q names no tool; did you mean %s?", cfg.Path, entry, meant)
		}
	}
	return nil
}
