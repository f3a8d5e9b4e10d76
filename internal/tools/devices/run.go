package devices

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/chela/chela/internal/tools/devices/wire"
	"github.com/chela/chela/tool"
)

// ChooseRunner returns the label of the node that a name means, if it can run commands now.
func (h *Hub) ChooseRunner(name string) (string, error) {
	n, err := h.choose(name, "system.run")
	if err == nil && strings.HasPrefix(strings.ToLower(n.Platform), "win") {
		err = tool.Errorf(tool.Unavailable, "%s runs Windows, and chela can judge commands only in the syntax of sh", n.Label)
	}
	return n.Label, err
}

// Run runs a command line on the node with that label. The node's own approvals apply as well.
func (h *Hub) Run(ctx context.Context, label, line string, params wire.Run) (ran wire.Ran, err error) {
	n, err := h.choose(label, "system.run")
	if err != nil {
		return ran, err
	}
	flags := "-lc" // a service has a bare PATH until the profile is read
	if platform := strings.ToLower(n.Platform); platform == "darwin" || strings.HasPrefix(platform, "macos") {
		flags = "-c"
	}
	params.Command = []string{"/bin/sh", flags, line}
	payload, err := n.link.invoke(ctx, "system.run", params, 0)
	if err != nil {
		return ran, err
	}
	if err := json.Unmarshal(payload, &ran); err != nil {
		return ran, fmt.Errorf("the answer of %s is not the result of a command: %w", label, err)
	}
	return ran, nil
}
