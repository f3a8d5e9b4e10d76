package approval

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela/chela/internal/approval/allowlist"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

// The settings of host and node commands where the config has none.
const (
	DefaultSecurity = "allowlist"
	DefaultAsk      = "on-miss"
)

// setting is a value of security or ask, and the layer that it comes from.
type setting struct{ value, layer string }

func (s setting) String() string { return s.layer + " is " + s.value }

// stricter picks the config's value or the call's. order runs from loose to strict.
func stricter(key, configured, called string, order ...string) setting {
	if slices.Index(order, called) > slices.Index(order, configured) {
		return setting{called, "the call's own " + key}
	}
	return setting{configured, "tools.exec." + key}
}

func (g *Gate) judgeCommand(caller tool.Caller, act tool.Act) (*doubt, error) {
	settings, call := g.cfg.ExecFor(caller.Agent), act.Command
	security := stricter("security", cmp.Or(settings.Security, DefaultSecurity), call.Security, "full", "allowlist", "deny")
	ask := stricter("ask", cmp.Or(settings.Ask, DefaultAsk), call.Ask, "off", "on-miss", "always")
	if security.value == "deny" {
		return nil, tool.Errorf(tool.Denied, "The command is refused: %s", security)
	}
	confined, always := call.Host == "sandbox", ask.value == "always"
	listed := security.value == "allowlist" && !confined
	if !listed && !always && (confined || !strings.Contains(act.Target, "chela")) {
		return nil, nil
	}
	verdict, err := g.verdict(caller, settings, act)
	if err != nil {
		return nil, err
	}
	if !confined && slices.ContainsFunc(verdict.Calls, changesPolicy) {
		return nil, tool.Errorf(tool.Denied, "The command is refused: approvals, pairing and settings are the user's to change, from their own terminal.")
	}
	if !listed {
		verdict.Misses = nil
	}
	if len(verdict.Misses) == 0 && !always {
		return nil, nil
	}
	found := &doubt{act: act, lines: describe(act), files: verdict.Files}
	var whys []string
	for _, miss := range verdict.Misses {
		whys = append(whys, miss.Why)
		if miss.Rule != nil {
			found.rules = append(found.rules, Rule{Agent: caller.Agent, Kind: tool.RunCommand, Node: nodeOf(act), Rule: *miss.Rule})
		}
	}
	if always || len(found.rules) < len(verdict.Misses) { // rules that would not spare the next question are not offered
		found.rules = nil
	}
	why := strings.Join(slices.Compact(whys), "; ")
	switch {
	case ask.value == "off":
		return nil, tool.Errorf(tool.Denied, "The command is refused: %s (%s, and %s)", text.Visible(why), security, ask)
	case always:
		found.lines = append(found.lines, "  why: "+ask.String())
	default:
		found.lines = append(found.lines, "  why: "+why+" ("+security.String()+")")
	}
	return found, nil
}

func (g *Gate) verdict(caller tool.Caller, settings config.Exec, act tool.Act) (allowlist.Verdict, error) {
	policy := allowlist.Policy{StrictInlineEval: config.Or(settings.StrictInlineEval, false)}
	policy.SafeBins, _ = SafeBins(settings)
	for _, dir := range settings.SafeBinTrustedDirs {
		policy.TrustedDirs = append(policy.TrustedDirs, g.cfg.Abs(dir))
	}
	for _, pattern := range settings.Allowlist {
		policy.Rules = append(policy.Rules, allowlist.Rule{Pattern: pattern})
	}
	stored, err := g.rulesFor(caller, tool.RunCommand)
	for _, rule := range stored {
		if rule.Node == nodeOf(act) {
			policy.Rules = append(policy.Rules, rule.Rule)
		}
	}
	call := act.Command
	return policy.Judge(allowlist.Command{
		Line: act.Target, Dir: call.Dir, Workspace: realPath(caller.Workspace), Path: call.Path, Home: g.cfg.UserHome, Env: call.Env, Remote: call.Host == "node",
	}), err
}

// SafeBins returns the profiles of the safe bins in force, and the names that are ignored for want of one.
func SafeBins(settings config.Exec) (profiles map[string]allowlist.Profile, ignored []string) {
	names := settings.SafeBins
	if names == nil {
		names = strings.Fields(allowlist.DefaultSafeBins)
	}
	profiles = map[string]allowlist.Profile{}
	for _, name := range names {
		if own, ok := settings.SafeBinProfiles[name]; ok {
			permitted := func(flags []string) string {
				return strings.Join(slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return slices.Contains(own.DeniedFlags, flag) }), " ")
			}
			profiles[name] = allowlist.Profile{
				Switches: permitted(own.AllowedBooleanFlags), Values: permitted(own.AllowedValueFlags),
				MinPositional: own.MinPositional, MaxPositional: max(own.MinPositional, own.MaxPositional),
			}
		} else if builtin, ok := allowlist.BuiltinProfile(name); ok {
			profiles[name] = builtin
		} else {
			ignored = append(ignored, name)
		}
	}
	return profiles, ignored
}

// changesPolicy reports whether a simple command starts chela to answer an approval or change its setup.
func changesPolicy(words []string) bool {
	i := slices.IndexFunc(words, func(word string) bool { return filepath.Base(word) == "chela" })
	if i < 0 || i > 0 && !allowlist.StartsPrograms(words[0]) {
		return false
	}
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(words[i:], func(word string) bool { return slices.Contains(wanted, word) })
	}
	return has("configure", "migrate") || has("approvals", "config", "pairing", "plugins") &&
		has("resolve", "add", "trust", "set", "unset", "patch", "approve", "install", "enable")
}

// nodeOf names the node of a command, and is "" for any other act.
func nodeOf(act tool.Act) string {
	if act.Command == nil || act.Command.Host != "node" {
		return ""
	}
	return cmp.Or(act.Command.Node, "(default)")
}

func describe(act tool.Act) []string {
	call, place := act.Command, "on this machine, outside the sandbox"
	switch call.Host {
	case "sandbox":
		place = "in the sandbox"
	case "node":
		place = "on node " + nodeOf(act)
	}
	lines := []string{"run " + act.Target, "  where: " + place}
	if call.Dir != "" {
		lines[1] += ", in " + call.Dir
	}
	for _, name := range slices.Sorted(maps.Keys(call.Env)) {
		lines = append(lines, "  with: "+name+"="+allowlist.Quote(call.Env[name]))
	}
	return lines
}
