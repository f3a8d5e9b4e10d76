package config

// Skills is the skills section.
type Skills struct{}

// SkillSettings are an agent's keys for skills.
type SkillSettings struct{}
