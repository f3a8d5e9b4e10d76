// Package service has the system keep the gateway running: as a systemd user unit, or as a launchd agent.
package service

import (
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/chela/chela/internal/atomicfile"
)

const (
	unitName   = "chela-gateway.service"
	agentLabel = "chela.gateway"
)

// Spec says what the service runs.
type Spec struct {
	Command []string
	// Env holds NAME=value entries. None may be a secret.
	Env []string
	// Log is where launchd puts the output; systemd has its journal.
	Log string
}

// Manager is one system's way to run a user's service.
type Manager struct {
	// File is the service's definition.
	File string
	// Define returns the text of File.
	Define func(Spec) string
	// Advice says what a user should know once the service is installed.
	Advice string

	// Each is a list of commands. One that starts with "-" may fail.
	load, unload, start [][]string
}

// For returns the manager of an operating system. configHome is XDG_CONFIG_HOME, and may be empty.
func For(goos, userHome, configHome string) Manager {
	if goos == "darwin" {
		domain, file := "gui/"+strconv.Itoa(os.Getuid()), filepath.Join(userHome, "Library/LaunchAgents", agentLabel+".plist")
		unload := []string{"-", "launchctl", "bootout", domain + "/" + agentLabel}
		return Manager{
			File: file, Define: launchdAgent, Advice: "It runs while you are logged in. Its log is gateway.log in the state directory.",
			load:   [][]string{unload, {"launchctl", "bootstrap", domain, file}},
			unload: [][]string{unload},
			start:  [][]string{{"-", "launchctl", "bootstrap", domain, file}, {"launchctl", "kickstart", domain + "/" + agentLabel}},
		}
	}
	if configHome == "" {
		configHome = filepath.Join(userHome, ".config")
	}
	restart := []string{"systemctl", "--user", "restart", unitName}
	return Manager{
		File: filepath.Join(configHome, "systemd/user", unitName), Define: systemdUnit,
		Advice: "To keep it running while you are logged out: loginctl enable-linger\nIts log: journalctl --user -u " + unitName,
		load:   [][]string{{"systemctl", "--user", "daemon-reload"}, {"systemctl", "--user", "enable", unitName}, restart},
		unload: [][]string{{"systemctl", "--user", "disable", "--now", unitName}},
		start:  [][]string{restart},
	}
}

// Installed reports whether the service is defined.
func (m Manager) Installed() bool {
	_, err := os.Stat(m.File)
	return err == nil
}

// Install defines the service, has it start at login, and starts it.
func (m Manager) Install(ctx context.Context, spec Spec) error {
	if err := atomicfile.Write(m.File, []byte(m.Define(spec)), 0o644); err != nil {
		return err
	}
	if err := run(ctx, m.load); err != nil {
		return fmt.Errorf("wrote %s, but %w", m.File, err)
	}
	return nil
}

// Uninstall stops the service and removes its definition.
func (m Manager) Uninstall(ctx context.Context) error {
	if err := run(ctx, m.unload); err != nil {
		return err
	}
	return os.Remove(m.File)
}

// Start starts the installed service.
func (m Manager) Start(ctx context.Context) error { return run(ctx, m.start) }

func run(ctx context.Context, commands [][]string) error {
	for _, words := range commands {
		mayFail := words[0] == "-"
		if mayFail {
			words = words[1:]
		}
		if output, err := exec.CommandContext(ctx, words[0], words[1:]...).CombinedOutput(); err != nil && !mayFail {
			return fmt.Errorf("%s failed: %w\n%s", strings.Join(words, " "), err, strings.TrimSpace(string(output)))
		}
	}
	return nil
}

func systemdUnit(spec Spec) string {
	quote := func(words []string) string {
		escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "%", "%%")
		quoted := make([]string, len(words))
		for i, word := range words {
			quoted[i] = `"` + escape.Replace(word) + `"`
		}
		return strings.Join(quoted, " ")
	}
	// systemd expands variables in the arguments alone. KillMode=mixed lets the gateway drain before its commands are ended.
	return fmt.Sprintf(`[Unit]
Description=chela gateway

[Service]
ExecStart=%s %s
Environment=%s
Restart=always
RestartSec=3
KillMode=mixed
TimeoutStopSec=45

[Install]
WantedBy=default.target
`, quote(spec.Command[:1]), strings.ReplaceAll(quote(spec.Command[1:]), "$", "$$"), quote(spec.Env))
}

func launchdAgent(spec Spec) string {
	var command, env strings.Builder
	for _, word := range spec.Command {
		fmt.Fprintf(&command, "    <string>%s</string>\n", html.EscapeString(word))
	}
	for _, entry := range spec.Env {
		name, value, _ := strings.Cut(html.EscapeString(entry), "=")
		fmt.Fprintf(&env, "    <key>%s</key><string>%s</string>\n", name, value)
	}
	return fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>%s</string>
  <key>ProgramArguments</key>
  <array>
%s  </array>
  <key>EnvironmentVariables</key>
  <dict>
%s  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>ExitTimeOut</key><integer>45</integer>
  <key>StandardOutPath</key><string>%[4]s</string>
  <key>StandardErrorPath</key><string>%[4]s</string>
</dict>
</plist>
`, agentLabel, &command, &env, html.EscapeString(spec.Log))
}
