// Package policy decides which tools a caller is offered. It is pure: a tool must
// pass every layer, so no layer can give back what another took away.
package policy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/tool"
)

// Refusal says why a caller is not offered a tool, naming the rule. It is "" if the tool is offered.
func Refusal(cfg *config.Config, caller tool.Caller, spec tool.Spec) string {
	if spec.OwnerOnly && caller.Stranger {
		return "it is only for the owner"
	}
	for _, layer := range layers(cfg, caller) {
		if Matches(layer.Deny, spec) {
			return "it is denied by " + layer.Name
		}
		if len(layer.Allow) > 0 && !Matches(layer.Allow, spec) {
			return "it is not allowed by " + layer.Name
		}
	}
	if spec.Name == "apply_patch" {
		return patchRefusal(cfg.ExecFor(caller.Agent).ApplyPatch, caller)
	}
	return ""
}

// Rights returns every layer that binds a caller. Another caller that carries them
// as its limits can use no tool that this one cannot.
func Rights(cfg *config.Config, caller tool.Caller) []tool.Limit {
	return slices.DeleteFunc(layers(cfg, caller), func(layer tool.Limit) bool { return len(layer.Allow)+len(layer.Deny) == 0 })
}

func layers(cfg *config.Config, caller tool.Caller) []tool.Limit {
	agent, _ := cfg.Agent(caller.Agent)
	global, own := scope{"tools", cfg.Tools.Policy}, scope{"agents." + agent.ID + ".tools", agent.Tools.Policy}
	globalProvider := global.forModel(cfg.Tools.ByProvider, caller.Model)
	ownProvider := own.forModel(agent.Tools.ByProvider, caller.Model)

	all := append(make([]tool.Limit, 0, 10+len(caller.Limits)), profile(own, global), profile(ownProvider, globalProvider))
	for _, s := range []scope{global, globalProvider, own, ownProvider} {
		if len(s.Deny) > 0 {
			all = append(all, tool.Limit{Name: s.key + ".deny", Deny: s.Deny})
		}
		if len(s.Allow) > 0 {
			all = append(all, tool.Limit{Name: s.key + ".allow", Allow: s.Allow})
		}
	}
	return append(all, caller.Limits...)
}

// scope is a policy and the config key that it stands under.
type scope struct {
	key string
	config.Policy
}

// forModel picks the one byProvider entry that applies: provider/model beats provider.
func (s scope) forModel(entries map[string]config.Policy, model string) scope {
	provider, _, _ := strings.Cut(model, "/")
	for _, wanted := range []string{model, provider} {
		for key, entry := range entries {
			if wanted != "" && strings.EqualFold(strings.TrimSpace(key), wanted) {
				return scope{s.key + ".byProvider." + key, entry}
			}
		}
	}
	return scope{}
}

// profile makes the layer of a profile and its additions; an agent's replace the global ones.
func profile(own, global scope) tool.Limit {
	chosen, added := global, global.AlsoAllow
	if own.Profile != "" {
		chosen = own
	}
	if own.AlsoAllow != nil {
		added = own.AlsoAllow
	}
	var members []string
	switch chosen.Profile {
	case "minimal":
		members = []string{"session_status"}
	case "messaging":
		members = []string{"message", "sessions_list", "sessions_history", "sessions_send", "session_status", "bundle-mcp"}
	case "coding":
		members = []string{
			"group:fs", "group:runtime", "group:web", "group:memory", "group:sessions",
			"cron", "image", "image_generate", "music_generate", "video_generate", "bundle-mcp",
		}
	default:
		return tool.Limit{}
	}
	return tool.Limit{Name: chosen.key + ".profile (" + chosen.Profile + ")", Allow: append(members, added...)}
}

// Matches reports whether any entry stands for the tool.
func Matches(entries []string, spec tool.Spec) bool {
	return slices.ContainsFunc(entries, func(entry string) bool { return matches(strings.ToLower(strings.TrimSpace(entry)), spec) })
}

func matches(entry string, spec tool.Spec) bool {
	switch entry {
	case "group:plugins", "bundle-mcp":
		return spec.Plugin != ""
	case "group:openclaw":
		return spec.Plugin == "" && spec.Group != "" && spec.Group != "fs" && !slices.Contains([]string{"exec", "process", "canvas"}, spec.Name)
	case "write":
		return spec.Name == "write" || spec.Name == "apply_patch" // a patch can write any file
	}
	if group, ok := strings.CutPrefix(entry, "group:"); ok {
		return group == spec.Group
	}
	named, _ := path.Match(entry, strings.ToLower(spec.Name)) // a malformed glob matches nothing
	return named || slices.Contains(spec.Aliases, entry) || spec.Plugin != "" && strings.EqualFold(entry, spec.Plugin)
}

// patchRefusal keeps apply_patch, in chela's own loop, to the models that were trained on its format.
func patchRefusal(settings *config.ApplyPatch, caller tool.Caller) string {
	if !config.Or(settings.Enabled, true) {
		return "tools.exec.applyPatch.enabled is false"
	}
	provider, model, _ := strings.Cut(caller.Model, "/")
	fits := provider == "openai" || provider == "openai-codex"
	if len(settings.AllowModels) > 0 {
		fits = slices.ContainsFunc(settings.AllowModels, func(allowed string) bool {
			return allowed == "*" || strings.EqualFold(allowed, model) || strings.EqualFold(allowed, caller.Model)
		})
	}
	if caller.Door == tool.DoorAgent && !fits {
		return cmp.Or(caller.Model, "this model") + " is not in tools.exec.applyPatch.allowModels"
	}
	return ""
}
