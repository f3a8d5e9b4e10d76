package admin

import (
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/tool"
)

// What a model may change is listed, rather than what it may not, so a new key starts out locked.
// An entry covers what is under it.
var (
	// openToAgents are keys under agents.defaults and under each agent.
	openToAgents = []string{
		"name", "model", "thinkingDefault", "subagents model", "subagents thinking",
		"imageModel", "imageGenerationModel", "musicGenerationModel", "videoGenerationModel", "mediaModels",
	}
	open = []string{
		"tools exec backgroundMs", "tools exec encoding",
		"tools web search maxResults", "tools web search timeoutSeconds", "tools web search cacheTtlMinutes",
		"tools web fetch maxChars", "tools web fetch timeoutSeconds", "tools web fetch cacheTtlMinutes",
		"messages visibleReplies", "messages groupChat visibleReplies",
	}
	// growing are lists that only restrict, so they may get longer.
	growing = []string{"tools deny", "gateway tools deny"}
)

func under(entries []string, path config.Path) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		keys := strings.Fields(entry)
		return len(path) >= len(keys) && slices.Equal(path[:len(keys)], keys)
	})
}

// permit judges one changed value.
func (a admin) permit(d *config.Draft, path config.Path) error {
	if _, err := config.Lookup(path); err != nil && d.Get(path) != nil {
		return err
	}
	if !isOpen(d, path) {
		return tool.Errorf(tool.Denied, "%s is locked; only the owner can change it, with chela config set. "+
			"This tool can change models, thinking, requireMention and web limits, and add to tools.deny.", path)
	}
	if name := a.cfg.SecretReference(d.Get(path)); name != "" {
		return tool.Errorf(tool.Denied, "%s may not refer to %s, which holds a secret", path, name)
	}
	return nil
}

func isOpen(d *config.Draft, path config.Path) bool {
	// An agent or a chat group that comes or goes changes who may do what.
	stays := func(entry config.Path) bool { return d.Before(entry) != nil && d.Get(entry) != nil }
	added := d.Before(path) == nil
	switch last := len(path) - 1; {
	case under([]string{"agents defaults"}, path):
		return under(openToAgents, path[2:])
	case under([]string{"agents list", "agents entries"}, path) && len(path) > 3:
		return stays(path[:3]) && (under(openToAgents, path[3:]) || added && under([]string{"tools deny"}, path[3:]))
	case path[0] == "channels" && path[last] == "requireMention":
		key, _ := config.Lookup(path) // a group could be named like the key
		return stays(path[:last]) && key.Name == "requireMention"
	}
	return under(open, path) || added && under(growing, path)
}
