package message

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/outbox"
)

// Finding is a line for chela doctor. Level is "ok", "warn" or "fail".
type Finding struct{ Topic, Level, Text, Fix string }

// Try checks an account's credentials, and returns the bot's name.
func (a *Account) Try(ctx context.Context) (string, error) {
	if a.Problem != nil {
		return "", a.Problem
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	return a.Client.Check(ctx)
}

// Check tries every account, and looks for settings that will not do what they seem to.
func (s *Service) Check(ctx context.Context, cfg *config.Config, gatewayRuns bool) []Finding {
	all := s.Channels.current()
	if len(all) == 0 {
		return nil
	}
	findings := make([]Finding, len(all))
	var trying sync.WaitGroup
	for i, account := range all {
		trying.Go(func() {
			name, err := account.Try(ctx)
			if findings[i] = (Finding{account.String(), "ok", "signed in as " + name, ""}); err != nil {
				findings[i] = Finding{account.String(), "fail", cfg.Known.Mask(err.Error()), "Correct channels." + account.Channel + ", or run chela configure --section channels."}
			}
		})
	}
	trying.Wait()
	for _, account := range all {
		findings = append(findings, account.doubts(cfg)...)
	}
	for _, entry := range cfg.Commands.OwnerAllowFrom {
		if !strings.Contains(string(entry), ":") {
			findings = append(findings, Finding{"channels", "warn", fmt.Sprintf("%q in commands.ownerAllowFrom makes nobody an owner", entry), "Write it as CHANNEL:ID."})
		}
	}
	if !gatewayRuns {
		findings = append(findings, Finding{"channels", "warn", "the gateway is not running, so nobody is answered", "Run chela gateway."})
	}
	receipts, err := s.Outbox.List(100)
	if i := slices.IndexFunc(receipts, func(r outbox.Receipt) bool {
		return r.Error != "" && time.Since(time.UnixMilli(r.UpdatedAtMs)) < 24*time.Hour
	}); err == nil && i >= 0 {
		findings = append(findings, Finding{"outbox", "warn", receiptText(receipts[i]), "The console lists every receipt."})
	}
	return findings
}

func (a *Account) doubts(cfg *config.Config) (findings []Finding) {
	warn := func(text, fix string) { findings = append(findings, Finding{a.String(), "warn", text, fix}) }
	if len(ownersOn(cfg, a.Channel)) == 0 {
		warn("it has no owner, so everyone gets only the web tools", "Write to the bot, then run chela pairing approve CODE --owner.")
	}
	if everyone := slices.Contains(a.Settings.AllowFrom, "*"); everyone && a.Settings.DMPolicy != "disabled" {
		warn("anyone may write to the bot, and spend your model's tokens", `Take "*" out of allowFrom unless that is meant.`)
	} else if a.Settings.DMPolicy == "open" {
		warn(`dmPolicy "open" lets in only owners without "*" in allowFrom`, `Add "*", or use "pairing".`)
	}
	if _, ok := cfg.Agent(a.Settings.Agent); !ok {
		warn(fmt.Sprintf("the config has no agent %q", a.Settings.Agent), "Correct channels."+a.Channel+".agent.")
	}
	for _, key := range slices.Sorted(maps.Keys(a.Settings.Actions)) {
		if a.Problem == nil && !a.hasSwitch(key) {
			warn("actions."+key+" switches nothing", "Use an action's name, or a gate from docs/channels.md.")
		}
	}
	senders := slices.Collect(maps.Keys(cfg.Tools.ToolsBySender))
	for _, group := range a.Settings.Groups {
		senders = slices.AppendSeq(senders, maps.Keys(group.ToolsBySender))
	}
	for _, id := range slices.Concat(a.Settings.AllowFrom, a.Settings.GroupAllowFrom) {
		senders = append(senders, string(id))
	}
	for _, entry := range slices.Sorted(slices.Values(senders)) {
		if strings.HasPrefix(entry, "@") || strings.HasPrefix(entry, "name:") || strings.HasPrefix(entry, "username:") {
			warn(fmt.Sprintf("%q matches nobody: senders are known by id, never by name", entry), "Use the id that chela pairing list shows.")
		}
	}
	return findings
}

func (a *Account) hasSwitch(key string) bool {
	for name, action := range a.Actions {
		if gate, _ := gateOf(name, action); key == name || key == gate || key == action.Gate {
			return true
		}
	}
	return false
}
