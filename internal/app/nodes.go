package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/internal/tools/devices"
	"github.com/chela/chela/internal/tools/devices/wire"
	"github.com/chela/chela/internal/tools/files/undo"
	"github.com/chela/chela/internal/tools/shell"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

// exitNotRun is the shell's code for a command that could not be run.
const exitNotRun = 126

// PhoneAdvice is the shortest way to an address that a phone can use.
const PhoneAdvice = "With Tailscale on both: run tailscale serve --bg PORT, and set gateway.publicUrl to the https address that it prints."

type nodesParts struct {
	Nodes *devices.Hub

	ranOnNode atomic.Bool // this process has handed the gateway a command for a node
}

// wireNodes sets up paired devices.
func (a *App) wireNodes() feature {
	a.Nodes = &devices.Hub{
		Config: a.Config, Store: a.Store, InGateway: a.InGateway(), Say: a.Warn,
		Login: func() *daemon.Login { return a.Login },
		Offline: func(label string) {
			if err := a.Approvals.LapseNode(label); err != nil {
				a.Warn("the approvals for " + label + " could not be voided: " + err.Error())
			}
		},
	}
	write := func(ctx context.Context, path workspace.Path, content []byte) error {
		_, err := a.Journal.Change(ctx, "nodes", func(draft *undo.Draft) error { return draft.Write(ctx, path, content) })
		return err
	}
	return feature{
		tools:  func(cfg *config.Config) []tool.Tool { return a.Nodes.Tools(cfg, write) },
		routes: a.Nodes.Routes,
		serve:  a.Nodes.Serve,
		check:  a.checkNodes,
		readable: func(cfg *config.Config, caller tool.Caller) []string {
			if caller.Stranger || cfg.ConsoleKey() == "" { // no gateway has run here, so no node has sent anything
				return nil
			}
			return []string{devices.MediaDir(cfg)}
		},
	}
}

// InviteNode makes an invitation to the running gateway.
func (a *App) InviteNode() (devices.Invitation, error) {
	address := a.GatewayURL()
	if address == "" {
		return devices.Invitation{}, errors.New("nodes connect to the gateway, and none is running; start it with chela gateway")
	}
	return a.Nodes.Invite(address)
}

// nodeHost returns the host that runs commands on nodes.
func (a *App) nodeHost(*config.Config) shell.Host {
	return shell.Remote{Choose: a.Nodes.ChooseRunner, Run: a.runOnNode}
}

func (a *App) runOnNode(ctx context.Context, command shell.RemoteCommand) (string, shell.Exit) {
	ran, err := a.Nodes.Run(ctx, command.Node, command.Line, wire.Run{
		Cwd: command.Dir, Env: command.Env, TimeoutMs: command.Timeout.Milliseconds(), Elevated: command.Elevated,
	})
	exit := shell.Exit{Code: config.Or(ran.ExitCode, exitNotRun), Note: ran.Error}
	switch {
	case err != nil && ctx.Err() == nil:
		exit.Note = err.Error()
	case ran.Truncated:
		exit.Note = strings.TrimSpace(exit.Note + " The node kept only part of the output; send it to a file there to read the rest.")
	}
	if ran.Stdout != "" && ran.Stderr != "" && !strings.HasSuffix(ran.Stdout, "\n") {
		ran.Stdout += "\n"
	}
	return ran.Stdout + ran.Stderr, exit
}

// needsNodes reports whether a call is an exec on a node, or may be about the job of one.
// Nodes connect to the gateway alone, so those jobs live there.
func (a *App) needsNodes(cfg *config.Config, caller tool.Caller, name string, args json.RawMessage) bool {
	var call struct{ Host, Node, SessionID string }
	if name != "exec" && name != "process" || json.Unmarshal(args, &call) != nil {
		return false
	}
	if name == "process" {
		return a.ranOnNode.Load() && call.SessionID != "" && !a.Jobs.Holds(call.SessionID)
	}
	onNode := strings.EqualFold(call.Host, "node") || cfg.ExecFor(caller.Agent).Host == "node" || cmp.Or(call.Host, "auto") == "auto" && call.Node != ""
	if onNode {
		a.ranOnNode.Store(true)
	}
	return onNode
}

func (a *App) checkNodes(ctx context.Context, cfg *config.Config) (findings []Finding) {
	add := func(level, fix, format string, args ...any) {
		findings = append(findings, Finding{Topic: "nodes", Level: level, Text: fmt.Sprintf(format, args...), Fix: fix})
	}
	paired, err := a.Nodes.Nodes(true)
	waiting, waitingErr := a.Nodes.Nodes(false)
	if err = cmp.Or(err, waitingErr); err != nil {
		add("fail", "Until then, no node can connect.", "the pairings cannot be read: %v", err)
		return findings
	}
	if len(paired) == 0 {
		add("ok", "", "none is paired; chela node invite adds a phone or a computer")
	} else if _, running := a.Gateway(); !running {
		add("warn", "Run chela gateway.", "%d paired, but no gateway is running for them to connect to", len(paired))
	} else {
		seen, err := a.askNodes(ctx)
		if err != nil {
			add("warn", "chela tools --all says what keeps the nodes tool away.", "%d paired, but the gateway does not say which are online: %v", len(paired), err)
		}
		for _, n := range seen {
			if n.Connected {
				add("ok", "", "%s is online", n.Label)
			} else {
				add("warn", "Start it or open its page. If it is gone for good, run chela pairing revoke "+n.ID+".", "%s is offline", n.Label)
			}
		}
	}
	for _, n := range waiting {
		add("warn", "If it is yours, run chela pairing approve "+n.RequestID+".", "%s, from %s, asks to be paired", n.Label, n.Address)
	}
	settings := &cfg.Gateway.Nodes
	if allowed := settings.Allowed(); len(allowed) > 0 {
		add("ok", "", "allowed beside the usual commands: %s", strings.Join(allowed, ", "))
	}
	if networks := settings.Pairing.AutoApproveCIDRs; len(networks) > 0 {
		add("warn", "Remove gateway.nodes.pairing.autoApproveCidrs.", "devices in %s are paired without your approval", strings.Join(networks, ", "))
	}
	if public := cfg.Gateway.PublicURL; public != "" && devices.PhoneObstacle(public) != "" {
		add("warn", PhoneAdvice, "%s", devices.PhoneObstacle(public))
	}
	return findings
}

// askNodes returns the nodes as the gateway sees them.
func (a *App) askNodes(ctx context.Context) ([]devices.Node, error) {
	var status struct{ Nodes []devices.Node }
	result := a.Call(ctx, a.Caller(tool.DoorCLI), "nodes", json.RawMessage(`{"action":"status"}`))
	err := cmp.Or(result.Err(), json.Unmarshal(wire.Encode(result.Details), &status))
	return status.Nodes, err
}
