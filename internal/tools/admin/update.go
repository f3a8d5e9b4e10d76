package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chela/chela/internal/tools/admin/update"
	"github.com/chela/chela/internal/version"
	"github.com/chela/chela/tool"
)

const usualUpdateTime = 20 * time.Minute

func (a admin) planUpdate(call args) (tool.Plan, error) {
	source := a.cfg.Gateway.Update
	if source.URL == "" || source.PublicKey == "" {
		return tool.Plan{}, tool.Errorf(tool.Unavailable, "update.run needs gateway.update.url and gateway.update.publicKey, which the owner sets")
	}
	return lasting("replace chela by its latest signed release, and restart the gateway", func(ctx context.Context) (tool.Result, error) {
		ctx, cancel := context.WithTimeout(ctx, cmp.Or(time.Duration(call.TimeoutMs)*time.Millisecond, usualUpdateTime))
		defer cancel()
		running := version.String()
		latest, err := update.Install(ctx, a.cfg, running, a.host.CopyState)
		details := map[string]any{"status": "ok", "before": map[string]string{"version": running}, "after": map[string]string{"version": latest}}
		if errors.Is(err, update.ErrCurrent) {
			details["status"], details["after"] = "skipped", details["before"]
			return done(tool.Textf("chela %s is up to date; the latest release is %s.", running, latest), details)
		}
		if err != nil {
			return tool.Result{}, fmt.Errorf("chela %s stays in place: %w", running, err)
		}
		delay, err := a.restart(ctx, call, "The gateway has restarted after an update.")
		if err != nil {
			return tool.Result{}, fmt.Errorf("chela %s is installed, but the gateway must be restarted: %w", latest, err)
		}
		return done(tool.Textf("Installed chela %s in place of %s. The gateway restarts in %s.", latest, running, delay), details)
	}), nil
}
