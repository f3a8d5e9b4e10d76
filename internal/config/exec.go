package config

import (
	"cmp"
	"errors"

	"github.com/chela/chela/internal/text"
)

// Exec holds the settings of exec, process and apply_patch.
type Exec struct {
	Host         string            `json:"host" policy:"true" enum:"auto,sandbox,gateway,node" doc:"Where commands run. Default auto."`
	Node         string            `json:"node" doc:"The node that host node means."`
	Security     string            `json:"security" policy:"true" enum:"deny,allowlist,full" doc:"Which commands may run outside the sandbox. deny holds inside it too. Default allowlist."`
	Ask          string            `json:"ask" policy:"true" enum:"off,on-miss,always" doc:"When a person is asked about a command. always holds in the sandbox too. Default on-miss."`
	Mode         string            `json:"mode" policy:"true" enum:"deny,allowlist,ask,auto,full" doc:"security and ask in one word."`
	BackgroundMs int               `json:"backgroundMs" doc:"How long exec waits before it returns a running job. Default 10000."`
	TimeoutSec   *float64          `json:"timeoutSec" alias:"timeoutSeconds" doc:"When a command is killed; 0 is never. Default 1800."`
	CleanupMs    int               `json:"cleanupMs" doc:"How long a finished job stays listed. Default 1800000."`
	PathPrepend  []string          `json:"pathPrepend" doc:"Directories to put at the front of PATH."`
	PassEnv      []string          `json:"passEnv" doc:"Variables that commands inherit although they hold secrets."`
	Env          map[string]Secret `json:"env" doc:"Variables to set for every command. Their values are masked in results."`
	Encoding     string            `json:"encoding" doc:"The encoding of output that is not UTF-8, such as gbk."`
	ApplyPatch   *ApplyPatch       `json:"applyPatch" policy:"true"`

	Allowlist          []string                  `json:"allowlist" policy:"true" doc:"Programs that may run outside the sandbox with any arguments: names found through PATH, or globs over paths."`
	SafeBins           []string                  `json:"safeBins" policy:"true" doc:"Filters that need no rule while they read only their input. Default cut, uniq, head, tail, tr, wc; grep, sort and jq have profiles too."`
	SafeBinTrustedDirs []string                  `json:"safeBinTrustedDirs" policy:"true" doc:"Where safe bins and wrappers such as timeout may live, beside /bin and /usr/bin."`
	SafeBinProfiles    map[string]SafeBinProfile `json:"safeBinProfiles" policy:"true" doc:"The arguments that a safe bin may have, by its name."`
	StrictInlineEval   *bool                     `json:"strictInlineEval" policy:"true" doc:"Ask about python -c, node -e and the like even if the interpreter is allowed. Default false."`
}

// SafeBinProfile says with which arguments a filter reads only its input. A flag that it does not allow is a miss.
type SafeBinProfile struct {
	MinPositional       int      `json:"minPositional" policy:"true" doc:"The fewest arguments that are not flags. Default 0."`
	MaxPositional       int      `json:"maxPositional" policy:"true" doc:"The most such arguments. Default minPositional."`
	AllowedValueFlags   []string `json:"allowedValueFlags" policy:"true" doc:"Flags that take a value."`
	AllowedBooleanFlags []string `json:"allowedBooleanFlags" policy:"true" doc:"Flags that stand alone."`
	DeniedFlags         []string `json:"deniedFlags" policy:"true" doc:"Flags that are a miss even if they are allowed above."`
}

// ApplyPatch holds the settings of apply_patch.
type ApplyPatch struct {
	Enabled       *bool    `json:"enabled" policy:"true" doc:"Offer the tool. Default true."`
	WorkspaceOnly bool     `json:"workspaceOnly" policy:"true" doc:"Refuse paths outside the workspace instead of asking. Default false."`
	AllowModels   []string `json:"allowModels" doc:"The models that chela's own loop offers it to. Default: OpenAI's."`
}

func (e *Exec) check() error {
	if e.Encoding != "" {
		if _, err := text.Named(e.Encoding); err != nil {
			return err
		}
	}
	if e.Mode != "" && (e.Security != "" || e.Ask != "") {
		return errors.New("mode cannot be set together with security or ask")
	}
	switch e.Mode {
	case "deny", "allowlist", "full":
		e.Security, e.Ask = e.Mode, "off"
	case "ask", "auto":
		e.Security, e.Ask = "allowlist", "on-miss"
	}
	return nil
}

// over returns an agent's settings, with the global ones where it has none.
func (e Exec) over(global Exec) Exec {
	e.Host, e.Node = cmp.Or(e.Host, global.Host), cmp.Or(e.Node, global.Node)
	e.Security, e.Ask = cmp.Or(e.Security, global.Security), cmp.Or(e.Ask, global.Ask)
	e.BackgroundMs, e.CleanupMs = cmp.Or(e.BackgroundMs, global.BackgroundMs), cmp.Or(e.CleanupMs, global.CleanupMs)
	e.TimeoutSec, e.Encoding = cmp.Or(e.TimeoutSec, global.TimeoutSec), cmp.Or(e.Encoding, global.Encoding)
	e.ApplyPatch = cmp.Or(e.ApplyPatch, global.ApplyPatch, &ApplyPatch{})
	e.PathPrepend, e.PassEnv = listOr(e.PathPrepend, global.PathPrepend), listOr(e.PassEnv, global.PassEnv)
	e.Allowlist, e.SafeBins = listOr(e.Allowlist, global.Allowlist), listOr(e.SafeBins, global.SafeBins)
	e.SafeBinTrustedDirs = listOr(e.SafeBinTrustedDirs, global.SafeBinTrustedDirs)
	e.StrictInlineEval = cmp.Or(e.StrictInlineEval, global.StrictInlineEval)
	if e.SafeBinProfiles == nil {
		e.SafeBinProfiles = global.SafeBinProfiles
	}
	if e.Env == nil {
		e.Env = global.Env
	}
	return e
}

// listOr returns own if it was given at all, even as an empty list.
func listOr[T any](own, inherited []T) []T {
	if own != nil {
		return own
	}
	return inherited
}

// ExecFor returns the exec settings that hold for an agent.
func (c *Config) ExecFor(agentID string) Exec {
	agent, _ := c.Agent(agentID)
	return agent.Tools.Exec.over(c.Tools.Exec)
}
