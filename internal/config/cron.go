package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Cron is the cron section.
type Cron struct {
	Enabled           *bool      `json:"enabled" policy:"true" doc:"Whether the gateway runs jobs. They can be stored either way. Default true."`
	MaxConcurrentRuns int        `json:"maxConcurrentRuns" doc:"How many jobs' agent turns run at once. Default 4."`
	WebhookToken      Secret     `json:"webhookToken" doc:"The bearer token that is sent to jobs' webhooks."`
	WebhookSSRFPolicy SSRFPolicy `json:"webhookSsrfPolicy"`
	SessionRetention  any        `json:"sessionRetention" doc:"How long the session of an isolated run is kept, such as 7d, or false to keep it. Default 24h."`
	RunLog            CronRunLog `json:"runLog"`
	Retry             CronRetry  `json:"retry"`
}

// CronRunLog bounds the history of runs.
type CronRunLog struct {
	KeepLines int `json:"keepLines" doc:"How many runs of each job are kept, for 30 days at most. Default 2000."`
}

// CronRetry says what follows a run that failed.
type CronRetry struct {
	MaxAttempts *int    `json:"maxAttempts" doc:"How often a one-shot job is tried again if it failed before any tool call. Default 3."`
	BackoffMs   []int64 `json:"backoffMs" doc:"The least pause after each failure in a row; the last one repeats. Default 30 s, then 1, 5, 15 and 60 minutes."`
}

// Backoff returns the least pause after a number of failures in a row, from 1.
func (r CronRetry) Backoff(failures int) time.Duration {
	steps := r.BackoffMs
	if len(steps) == 0 {
		steps = []int64{30_000, 60_000, 300_000, 900_000, 3_600_000}
	}
	return time.Duration(steps[min(failures, len(steps))-1]) * time.Millisecond
}

// Retention returns how long the session of an isolated run is kept. Zero keeps it for good.
func (c *Cron) Retention() (time.Duration, error) {
	switch c.SessionRetention {
	case nil, true:
		return 24 * time.Hour, nil
	case false:
		return 0, nil
	}
	return ParseSpan(fmt.Sprint(c.SessionRetention))
}

func (c *Cron) check() error {
	if _, err := c.Retention(); err != nil {
		return fmt.Errorf("sessionRetention: %w", err)
	}
	return nil
}

// ParseSpan reads a length of time such as 90s, 1h30m or 7d.
func ParseSpan(written string) (time.Duration, error) {
	rest := strings.ToLower(strings.ReplaceAll(written, " ", ""))
	if days, hours, found := strings.Cut(rest, "d"); found {
		if count, err := strconv.ParseFloat(days, 64); err == nil {
			rest = fmt.Sprintf("%fh%s", count*24, hours)
		}
	}
	span, err := time.ParseDuration(rest)
	if err != nil || span < 0 {
		return 0, fmt.Errorf("%.40q is not a length of time such as 90s, 20m, 1h30m or 7d", written)
	}
	return span, nil
}
