package config

import (
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"
)

// Nodes says what paired devices may do.
type Nodes struct {
	AllowCommands []string     `json:"allowCommands" policy:"true" doc:"Commands to allow beside the usual ones, such as camera.snap or camera.*."`
	DenyCommands  []string     `json:"denyCommands" policy:"true" doc:"Commands that no node is sent. This list wins."`
	Commands      NodeCommands `json:"commands" policy:"true"`
	Pairing       NodePairing  `json:"pairing" policy:"true"`
	HeartbeatMs   int          `json:"heartbeatMs" doc:"How often a node must show that it is there. Default 15000."`
	SSRFPolicy    SSRFPolicy   `json:"ssrfPolicy" policy:"true"`
}

// NodeCommands is the newer spelling of allowCommands and denyCommands.
type NodeCommands struct {
	Allow []string `json:"allow" policy:"true" doc:"Adds to allowCommands."`
	Deny  []string `json:"deny" policy:"true" doc:"Adds to denyCommands."`
}

// NodePairing says which devices need no approval.
type NodePairing struct {
	AutoApproveCIDRs []string `json:"autoApproveCidrs" policy:"true" doc:"Networks whose devices are paired unasked, if they have the token or an invitation and come through no proxy."`
}

// Allowed lists the patterns of commands that the config allows.
func (n *Nodes) Allowed() []string { return slices.Concat(n.AllowCommands, n.Commands.Allow) }

// Denied lists the patterns of commands that the config denies.
func (n *Nodes) Denied() []string { return slices.Concat(n.DenyCommands, n.Commands.Deny) }

func (n *Nodes) check() error {
	if n.HeartbeatMs > 0 && n.HeartbeatMs < 100 {
		return errors.New("heartbeatMs must be at least 100")
	}
	for _, pattern := range append(n.Allowed(), n.Denied()...) {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q is neither a command nor a pattern like camera.*", pattern)
		}
	}
	for _, network := range n.Pairing.AutoApproveCIDRs {
		if _, err := netip.ParsePrefix(network); err != nil {
			return fmt.Errorf("pairing.autoApproveCidrs: %q is not a network like 192.168.1.0/24", network)
		}
	}
	return nil
}
