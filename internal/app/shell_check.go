package app

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/shell/sandbox"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

// checkSandbox says what confines the default agent's commands on this machine.
func (a *App) checkSandbox(cfg *config.Config) (findings []Finding) {
	add := func(level, text, fix string) { findings = append(findings, Finding{"sandbox", level, text, fix}) }
	caller := a.Caller(tool.DoorCLI)
	agent, _ := cfg.Agent(caller.Agent)
	var err error
	if caller.Workspace, err = a.workspace(cfg, agent); err != nil {
		add("fail", err.Error(), "Set agents.defaults.workspace to a directory that can be written.")
		return findings
	}
	host, settings, support := cfg.ExecFor(agent.ID).Host, cfg.SandboxFor(agent.ID), a.Sandbox.Support()
	if missing := a.SandboxHost(cfg).Missing(caller); missing != "" {
		fix := "Work in a project's own folder, or name one with --workspace."
		if settings.Mode == "off" {
			fix = "Remove sandbox.mode from the config."
		} else if missing == support.Missing {
			fix = "Change that, or run chela on macOS or on Linux 5.19 or later, where Landlock is on by default."
		}
		if host == "sandbox" {
			add("fail", "No command can run: tools.exec.host is sandbox, but "+missing+".", fix)
		} else {
			add("warn", "Commands run unconfined, under approvals, since "+missing+".", fix)
		}
		return findings
	}
	if host == "gateway" || host == "node" {
		add("warn", "Commands do not use the sandbox: tools.exec.host is "+host+".", "Remove tools.exec.host from the config.")
		return findings
	}
	means := "Seatbelt"
	if support.Landlock > 0 {
		means = fmt.Sprintf("Landlock %d and seccomp", support.Landlock)
	}
	add("ok", means+": commands write only the workspace, a temp directory and package caches, and cannot read the home directory or reach other processes.", "")
	switch {
	case settings.Network == "off":
		add("ok", "Commands have no network.", "")
	case settings.Network == "open":
		add("warn", "Commands can reach private and metadata addresses: sandbox.network is open.", "List what they need in sandbox.allowedAddresses instead.")
	case support.Sockets:
		add("ok", "Commands reach public addresses and loopback only.", "")
	case support.Landlock > 0:
		add("warn", "Commands reach public addresses and loopback only, by TCP and a proxy. They have no UDP, and their servers are not tied to loopback.",
			"Allow the system call pidfd_getfd in the container's seccomp profile.")
	default:
		add("ok", "Commands reach loopback, and public addresses through chela's proxy.", "")
	}
	if support.Landlock > 0 && !sandbox.Namespaces() {
		add("ok", "Commands share /dev/shm and System V IPC with your other programs, as chela may not make namespaces here.", "")
	}
	for _, path := range slices.Concat(settings.Readable, settings.Writable) {
		if dir := cfg.Abs(path); dir == cfg.UserHome || dir == cfg.Home || slices.Contains(settings.Writable, path) && workspace.Contains(dir, cfg.Home) {
			add("warn", path+" stays closed to commands: it holds the home directory or chela's state.", "List the folders in it that they need.")
		}
	}
	if info, err := os.Stat(caller.Workspace); err == nil && os.Geteuid() == 0 && info.Sys().(*syscall.Stat_t).Uid != 0 && info.Mode()&0o002 == 0 {
		add("warn", "Another user owns the workspace, and in the sandbox root cannot override that.", "Run chela as that user.")
	}
	return findings
}
