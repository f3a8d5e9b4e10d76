// Package config reads chela's settings: JSON5 with OpenClaw's keys, variables,
// includes and references to secrets. A loaded Config never changes.
package config

import "github.com/chela/chela/internal/secret"

// Config is the whole of the settings.
type Config struct {
	Tools    Tools           `json:"tools" policy:"true"`
	Agents   Agents          `json:"agents" policy:"true"`
	Models   Models          `json:"models"`
	Gateway  Gateway         `json:"gateway" policy:"true"`
	Cron     Cron            `json:"cron"`
	Channels Channels        `json:"channels" policy:"true"`
	Commands CommandsSection `json:"commands" policy:"true"`
	Messages Messages        `json:"messages"`
	Browser  Browser         `json:"browser" policy:"true"`
	Memory   Memory          `json:"memory"`
	Skills   Skills          `json:"skills"`
	Plugins  Plugins         `json:"plugins" policy:"true"`
	MCP      MCP             `json:"mcp"`
	Secrets  Secrets         `json:"secrets"`
	Env      map[string]any  `json:"env" doc:"Variables for the config and for providers, as keys or under vars. The process and .env come first."`

	Origin `json:"-"`
	// Includes lists the files that $include brought in.
	Includes []string `json:"-"`
	// Notices are things for the user to know that do not stop the start.
	Notices []string `json:"-"`
	// Known holds every credential from the config and the environment.
	Known secret.Set `json:"-"`

	// root is the whole tree as it is written, with includes expanded.
	root    *Node
	skipped []skipped
	vars    map[string]string
	secrets map[string]string
}

// skipped is a key that had no effect: chela lacks it, or it names an unset variable.
type skipped struct {
	key string
	why error
}

// CommandsSection is the commands section.
type CommandsSection struct {
	Commands
	Restart *bool `json:"restart" policy:"true" doc:"Let the gateway tool restart and update the gateway. Default true."`
}

// Tools is the tools section.
type Tools struct {
	AgentTools
	Web Web `json:"web" policy:"true"`
	SessionTools
	MediaTools
}

// AgentTools is the part of the tools section that an agent may have its own of.
type AgentTools struct {
	Policy
	ByProvider map[string]Policy `json:"byProvider" policy:"true" doc:"A further policy for a provider, or for a provider/model."`
	Exec       Exec              `json:"exec" policy:"true"`
	FS         FS                `json:"fs" policy:"true"`
	SandboxTools
	LoopTools
	ChatTools
}
