package app

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/chela/chela/internal/approval"
	"github.com/chela/chela/internal/approval/allowlist"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/dispatch"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

type approvalParts struct {
	Marks     *approval.Marks
	Approvals *approval.Desk
}

// wireApproval sets up approvals and the marks of outside content.
func (a *App) wireApproval() feature {
	a.Marks, a.Approvals = approval.NewMarks(a.Store, a.Home), approval.NewDesk(a.Store)
	return feature{check: a.checkApprovals}
}

// newDispatcher builds the one road for a config.
func (a *App) newDispatcher(cfg *config.Config) *dispatch.Dispatcher {
	return &dispatch.Dispatcher{
		Config:    cfg,
		Gate:      approval.NewGate(cfg, a.Approvals, a.Marks, a.Readable, a.sandboxScratch),
		Workspace: func(agent config.Agent) (string, error) { return a.workspace(cfg, agent) },
		Prepare:   a.Journal.Recover,
		Record:    a.Log.Add,
		Warn:      a.Warn,
		Discover:  a.discoverTools,
	}
}

func (a *App) checkApprovals(_ context.Context, cfg *config.Config) (findings []Finding) {
	add := func(level, fix, format string, args ...any) {
		findings = append(findings, Finding{Topic: "approvals", Level: level, Text: fmt.Sprintf(format, args...), Fix: fix})
	}
	settings := cfg.ExecFor(a.options.Agent)
	security, ask := cmp.Or(settings.Security, approval.DefaultSecurity), cmp.Or(settings.Ask, approval.DefaultAsk)
	if security == "full" && ask != "always" {
		add("warn", "Remove tools.exec.security, or set it to allowlist.", "any command may leave the sandbox unasked: security is full")
	} else {
		add("ok", "", "commands outside the sandbox: security %s, ask %s", security, ask)
	}
	if _, ignored := approval.SafeBins(settings); len(ignored) > 0 {
		add("warn", "Describe each under tools.exec.safeBinProfiles.", "safe bins with no profile are ignored: %s", strings.Join(ignored, ", "))
	}
	rules, err := a.Approvals.Rules()
	if err != nil {
		add("fail", "Until then, whatever needs approval is refused.", "the stored rules cannot be read: %v", err)
		return findings
	}
	for _, pattern := range settings.Allowlist {
		if (allowlist.Rule{Pattern: pattern}).Boundless() {
			add("warn", "Remove it from tools.exec.allowlist.", "allowing %s allows every program", pattern)
		}
	}
	for _, rule := range rules {
		if rule.Kind == tool.RunCommand && rule.Boundless() {
			add("warn", fmt.Sprintf("Run chela approvals rules remove %d.", rule.ID), "the rule to %s allows every program", rule)
		}
	}
	if waiting, _ := a.Approvals.List(); len(waiting) > 0 { // the store has just answered
		add("warn", "Run chela approvals list.", "waiting for a decision: %s", text.Count(len(waiting), "request"))
	}
	return findings
}
