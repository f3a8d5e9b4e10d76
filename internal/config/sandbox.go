package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/chela/chela/tool"
)

// Sandbox says how commands are confined.
type Sandbox struct {
	Mode             string         `json:"mode" policy:"true" enum:"off,non-main,all" doc:"off runs commands on the host, under approvals. Default all, which non-main means too."`
	Network          string         `json:"network" policy:"true" enum:"off,public,open" doc:"What commands may reach. Default public: public addresses and loopback."`
	AllowedAddresses []string       `json:"allowedAddresses" doc:"Addresses or CIDR ranges that commands may reach although they are not public."`
	Readable         []string       `json:"readable" doc:"Further files and directories that commands may read."`
	Writable         []string       `json:"writable" doc:"Further directories that commands may write."`
	Backend          string         `json:"backend" policy:"true" doc:"Only builtin. A config that asks for another is refused."`
	WorkspaceAccess  string         `json:"workspaceAccess" policy:"true" enum:"none,ro,rw" doc:"Only rw. A config that asks for less is refused."`
	Docker           map[string]any `json:"docker" policy:"true" doc:"Refused: there is no Docker sandbox."`
	SSH              map[string]any `json:"ssh" policy:"true" doc:"Refused: there is no SSH sandbox."`
}

func (s *Sandbox) check() error {
	for _, spelled := range s.AllowedAddresses {
		if _, err := AddressRange(spelled); err != nil {
			return fmt.Errorf("allowedAddresses takes addresses and ranges such as 10.0.0.0/8, not %q", spelled)
		}
	}
	const instead = "; remove that to use the built-in sandbox, which confines commands without a container"
	switch {
	case s.Mode == "off": // nothing is asked for
	case s.Backend != "" && s.Backend != "builtin":
		return fmt.Errorf("chela has no %s sandbox, which backend asks for"+instead, s.Backend)
	case len(s.Docker) > 0:
		return errors.New("chela has no Docker sandbox, which the key docker asks for" + instead)
	case len(s.SSH) > 0:
		return errors.New("chela has no SSH sandbox, which the key ssh asks for" + instead)
	case s.WorkspaceAccess != "" && s.WorkspaceAccess != "rw":
		return fmt.Errorf("commands can always write the workspace, but workspaceAccess is %s"+instead, s.WorkspaceAccess)
	}
	return nil
}

// AddressRange reads a CIDR range, or a single address.
func AddressRange(spelled string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(spelled); err == nil {
		return address.Unmap().Prefix(address.Unmap().BitLen())
	}
	return netip.ParsePrefix(spelled)
}

// SandboxFor returns the sandbox settings that hold for an agent.
func (c *Config) SandboxFor(agentID string) Sandbox {
	agent, _ := c.Agent(agentID)
	own, usual := agent.Sandbox, c.Agents.Defaults.Sandbox
	return Sandbox{
		Mode: cmp.Or(own.Mode, usual.Mode), Network: cmp.Or(own.Network, usual.Network, "public"),
		AllowedAddresses: listOr(own.AllowedAddresses, usual.AllowedAddresses),
		Readable:         listOr(own.Readable, usual.Readable), Writable: listOr(own.Writable, usual.Writable),
	}
}

// SandboxTools are the keys under tools that concern the sandbox.
type SandboxTools struct {
	Elevated Elevated `json:"elevated" policy:"true"`
}

// Elevated says who may ask for a command to run outside the sandbox. Approvals still apply there.
type Elevated struct {
	Enabled   *bool           `json:"enabled" policy:"true" doc:"Let calls ask to leave the sandbox. Default true."`
	AllowFrom map[string][]ID `json:"allowFrom" policy:"true" doc:"For each channel, the ids of the senders who may, or *. Default: the owner."`
}

// ElevationRefusal names the setting that keeps a caller's commands in the sandbox, or is empty. An agent's own can only narrow.
func (c *Config) ElevationRefusal(caller tool.Caller) string {
	agent, _ := c.Agent(caller.Agent)
	for _, layer := range []Elevated{c.Tools.Elevated, agent.Tools.Elevated} {
		if !Or(layer.Enabled, true) {
			return "tools.elevated.enabled is false"
		}
		if layer.AllowFrom != nil && caller.Chat != nil && !layer.lists(*caller.Chat) {
			return "the sender is not in tools.elevated.allowFrom." + caller.Chat.Channel
		}
	}
	if caller.Stranger && (caller.Chat == nil || !c.Tools.Elevated.lists(*caller.Chat)) {
		return "the sender is neither the owner nor in tools.elevated.allowFrom"
	}
	return ""
}

func (e Elevated) lists(chat tool.Chat) bool {
	return slices.ContainsFunc(e.AllowFrom[chat.Channel], func(entry ID) bool {
		id := strings.TrimPrefix(string(entry), chat.Channel+":")
		return id == "*" || id != "" && id == chat.SenderID
	})
}
