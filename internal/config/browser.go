package config

// Browser is the browser section.
type Browser struct {
	Enabled          *bool                     `json:"enabled" policy:"true" doc:"Offer the tool. Default true."`
	ExecutablePath   string                    `json:"executablePath" doc:"The Chromium, Chrome, Edge or Brave to start. Default: the first one found."`
	Headless         *bool                     `json:"headless" doc:"Show no window. Default true."`
	CDPURL           Secret                    `json:"cdpUrl" doc:"Attach the default profile to this running browser instead of starting one."`
	DefaultProfile   string                    `json:"defaultProfile" doc:"The profile of calls that name none. Default chela."`
	Profiles         map[string]BrowserProfile `json:"profiles" doc:"More profiles, each with its own logins."`
	EvaluateEnabled  *bool                     `json:"evaluateEnabled" policy:"true" doc:"Let calls run JavaScript in pages. Default true."`
	ActionTimeoutMs  int                       `json:"actionTimeoutMs" doc:"How long an action waits for its element. Default 10000."`
	IdleMinutes      float64                   `json:"idleMinutes" doc:"When an unused browser is closed. Default 10."`
	SnapshotDefaults SnapshotDefaults          `json:"snapshotDefaults"`
	SSRFPolicy       SSRFPolicy                `json:"ssrfPolicy" policy:"true"`
}

// BrowserProfile is one set of logins, or one running browser.
type BrowserProfile struct {
	CDPURL Secret `json:"cdpUrl" doc:"Attach to this running browser instead of starting one."`
}

// SnapshotDefaults holds what a snapshot does unless a call says otherwise.
type SnapshotDefaults struct {
	Mode string `json:"mode" enum:"efficient" doc:"efficient shows only what can be acted on, 8,000 characters at a time."`
}
