package config

import (
	"cmp"
	"errors"
)

// LoopSettings are an agent's keys for the model loop.
type LoopSettings struct {
	Model                  ModelChoice           `json:"model" doc:"The agent's model. Default: the usual one of the first provider that has a key."`
	Models                 map[string]ModelAlias `json:"models" doc:"Aliases and parameters, by provider/model."`
	ThinkingDefault        string                `json:"thinkingDefault" enum:"off,minimal,low,medium,high,xhigh,adaptive,max" doc:"How hard the model thinks. Default: the server's choice."`
	TimeoutSeconds         int                   `json:"timeoutSeconds" doc:"How long one turn may take. Default 172800."`
	BootstrapMaxChars      int                   `json:"bootstrapMaxChars" doc:"Bytes of one instruction file that go into the prompt. Default 20000."`
	BootstrapTotalMaxChars int                   `json:"bootstrapTotalMaxChars" doc:"Bytes of all of them. Default 60000."`
	Subagents              Subagents             `json:"subagents" policy:"true"`
}

// ModelAlias is what an agent adds to a model.
type ModelAlias struct {
	Alias  string      `json:"alias" doc:"A short name for it."`
	Params ModelParams `json:"params"`
}

// Subagents bounds the children that an agent starts.
type Subagents struct {
	MaxConcurrent       int         `json:"maxConcurrent" policy:"true" doc:"Children that work at once in one process; the rest wait. Default 8."`
	MaxSpawnDepth       int         `json:"maxSpawnDepth" policy:"true" doc:"1 (the default) lets no child start children of its own."`
	MaxChildrenPerAgent int         `json:"maxChildrenPerAgent" policy:"true" doc:"Unfinished children that one session may have. Default 5."`
	RunTimeoutSeconds   int         `json:"runTimeoutSeconds" policy:"true" doc:"The longest that a child may take. Default 1800."`
	AllowAgents         []string    `json:"allowAgents" policy:"true" doc:"Other agents that a child may run as; * is any."`
	Model               ModelChoice `json:"model" doc:"The children's model. Default: the parent's."`
	Thinking            string      `json:"thinking" doc:"How hard they think."`
}

// LoopTools are the keys under tools, and under an agent's, that concern the loop.
type LoopTools struct {
	LoopDetection LoopDetection `json:"loopDetection"`
}

// LoopDetection says when a model that repeats itself is stopped.
type LoopDetection struct {
	Enabled           *bool `json:"enabled" doc:"Default true."`
	HistorySize       int   `json:"historySize" doc:"Recent calls that a call is compared with. Default 30."`
	WarningThreshold  int   `json:"warningThreshold" doc:"Calls in a row with nothing new before the model is warned. Default 10."`
	CriticalThreshold int   `json:"criticalThreshold" doc:"The same before the turn is ended. Default 20."`
}

func (l *LoopDetection) check() error {
	if l.WarningThreshold > 0 && l.CriticalThreshold > 0 && l.WarningThreshold >= l.CriticalThreshold {
		return errors.New("warningThreshold must be less than criticalThreshold")
	}
	return nil
}

// SessionTools are the keys under tools that concern sessions.
type SessionTools struct {
	Sessions struct {
		Visibility string `json:"visibility" policy:"true" enum:"self,tree,agent,all" doc:"The sessions that a session can reach. Default tree: itself and its children."`
	} `json:"sessions" policy:"true"`
	AgentToAgent struct {
		Enabled bool     `json:"enabled" policy:"true" doc:"With visibility all, let sessions reach those of other agents."`
		Allow   []string `json:"allow" policy:"true" doc:"The agents that may take part, as ids or globs. Empty means all."`
	} `json:"agentToAgent" policy:"true"`
	Subagents struct {
		Tools struct {
			Allow     []string `json:"allow" policy:"true" doc:"Children get only these tools."`
			AlsoAllow []string `json:"alsoAllow" policy:"true" doc:"Tools that children get although they usually do not."`
			Deny      []string `json:"deny" policy:"true" doc:"Children never get these tools."`
		} `json:"tools" policy:"true"`
	} `json:"subagents" policy:"true"`
}

// LoopFor returns an agent's loop settings, with the defaults filled in.
func (c *Config) LoopFor(agentID string) LoopSettings {
	agent, _ := c.Agent(agentID)
	own, usual := agent.LoopSettings, c.Agents.Defaults.LoopSettings
	own.Model = own.Model.over(usual.Model)
	own.ThinkingDefault = cmp.Or(own.ThinkingDefault, usual.ThinkingDefault)
	own.TimeoutSeconds = cmp.Or(own.TimeoutSeconds, usual.TimeoutSeconds, 172800)
	own.BootstrapMaxChars = cmp.Or(own.BootstrapMaxChars, usual.BootstrapMaxChars, 20000)
	own.BootstrapTotalMaxChars = cmp.Or(own.BootstrapTotalMaxChars, usual.BootstrapTotalMaxChars, 60000)

	children := &own.Subagents
	children.MaxConcurrent = cmp.Or(children.MaxConcurrent, usual.Subagents.MaxConcurrent, 8)
	children.MaxSpawnDepth = cmp.Or(children.MaxSpawnDepth, usual.Subagents.MaxSpawnDepth, 1)
	children.MaxChildrenPerAgent = cmp.Or(children.MaxChildrenPerAgent, usual.Subagents.MaxChildrenPerAgent, 5)
	children.RunTimeoutSeconds = cmp.Or(children.RunTimeoutSeconds, usual.Subagents.RunTimeoutSeconds, 1800)
	children.Thinking = cmp.Or(children.Thinking, usual.Subagents.Thinking)
	children.Model = children.Model.over(usual.Subagents.Model)
	if children.AllowAgents == nil {
		children.AllowAgents = usual.Subagents.AllowAgents
	}
	return own
}

func (m ModelChoice) over(usual ModelChoice) ModelChoice {
	if m.Fallbacks == nil && m.Primary == "" {
		m.Fallbacks = usual.Fallbacks
	}
	m.Primary, m.TimeoutMs = cmp.Or(m.Primary, usual.Primary), cmp.Or(m.TimeoutMs, usual.TimeoutMs)
	return m
}

// LoopDetectionFor returns an agent's loop detection, with the defaults filled in.
func (c *Config) LoopDetectionFor(agentID string) LoopDetection {
	agent, _ := c.Agent(agentID)
	own, usual := agent.Tools.LoopDetection, c.Tools.LoopDetection
	own.Enabled = cmp.Or(own.Enabled, usual.Enabled)
	own.HistorySize = cmp.Or(own.HistorySize, usual.HistorySize, 30)
	own.CriticalThreshold = cmp.Or(own.CriticalThreshold, usual.CriticalThreshold, 2*cmp.Or(own.WarningThreshold, usual.WarningThreshold, 10))
	own.WarningThreshold = cmp.Or(own.WarningThreshold, usual.WarningThreshold, min(10, own.CriticalThreshold/2))
	return own
}
