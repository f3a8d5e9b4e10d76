package config

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/chela/chela/internal/skills"
)

// Skills is the skills section.
type Skills struct {
	Entries map[string]SkillEntry `json:"entries" doc:"Settings of each skill, by name or skillKey."`
	Load    SkillLoading          `json:"load"`
	Limits  skills.Limits         `json:"limits"`
}

// SkillLoading says where else skills are found.
type SkillLoading struct {
	ExtraDirs []string `json:"extraDirs" doc:"More directories of skills, which rank below the usual ones."`
}

// SkillEntry is one skill's settings.
type SkillEntry struct {
	Enabled *bool             `json:"enabled" policy:"true" doc:"False turns the skill off."`
	APIKey  Secret            `json:"apiKey" doc:"The value of the skill's primaryEnv, which commands then get."`
	Env     map[string]Secret `json:"env" doc:"Variables that commands get while the skill is on."`
	Config  map[string]any    `json:"config" doc:"Free values, for the skill's requires.config."`
}

// SkillSettings are an agent's keys for skills.
type SkillSettings struct {
	Skills []string `json:"skills" policy:"true" doc:"The only skills that the agent has. Absent means all; [] means none."`
}

// IsSet reports whether a dotted key holds something other than false, zero or nothing.
func (c *Config) IsSet(key string) bool {
	var value any
	if encoded, err := json.Marshal(c); err != nil || json.Unmarshal(encoded, &value) != nil {
		return false
	}
	for part := range strings.SplitSeq(key, ".") {
		members, _ := value.(map[string]any)
		value = members[part]
	}
	return holdsSomething(value) || value == nil && key == "browser.enabled" // on unless turned off
}

func holdsSomething(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), holdsSomething)
	case []any:
		return len(value) > 0
	}
	return value != nil && value != false && value != "" && value != 0.0
}
