package config

import "errors"

// Policy says which tools are offered. Entries are names, globs or groups.
type Policy struct {
	Profile   string   `json:"profile" policy:"true" enum:"minimal,messaging,coding,full" doc:"The set of tools to start from. Default full."`
	Allow     []string `json:"allow" policy:"true" doc:"Only these tools. Empty means all."`
	AlsoAllow []string `json:"alsoAllow" policy:"true" doc:"Tools to add to the profile."`
	Deny      []string `json:"deny" policy:"true" doc:"Never these tools."`
}

func (p *Policy) check() error {
	if len(p.Allow) > 0 && len(p.AlsoAllow) > 0 {
		return errors.New("allow and alsoAllow cannot both be set: move the entries into allow, or use a profile with alsoAllow")
	}
	return nil
}

// FS holds the settings of the file tools.
type FS struct {
	WorkspaceOnly *bool `json:"workspaceOnly" policy:"true" doc:"Refuse paths outside the workspace instead of asking. Default false."`
}
