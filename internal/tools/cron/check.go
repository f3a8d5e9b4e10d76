package cron

import (
	"fmt"
	"slices"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
)

// Finding is one line of chela doctor.
type Finding struct{ Level, Text, Fix string }

// Check says what keeps jobs from running or from being delivered. It sends nothing.
func (s *Service) Check(cfg *config.Config) (findings []Finding) {
	add := func(level, fix, format string, args ...any) {
		findings = append(findings, Finding{level, fmt.Sprintf(format, args...), fix})
	}
	jobs, err := loadJobs(s.Store, anyAgent)
	enabled := slices.DeleteFunc(slices.Clone(jobs), func(job Job) bool { return !job.Enabled })
	switch count := text.Count(len(enabled), "job"); {
	case err != nil:
		add("fail", "Until then, no job runs.", "the jobs cannot be read: %v", err)
	case len(enabled) == 0:
		add("ok", "", "no job is scheduled")
	case !config.Or(cfg.Cron.Enabled, true):
		add("warn", "Remove cron.enabled from the config.", "%s will not run: cron.enabled is false", count)
	case !s.Served():
		add("warn", "Run chela gateway, or chela gateway install.", "%s will not run: no gateway is running", count)
	default:
		add("ok", "", "%s; the soonest is %q, %s", count, enabled[0].Name, enabled[0].upcoming(1))
	}
	for _, job := range jobs {
		state, history := s.current(job).State, "See chela call cron action=runs jobId="+job.ID+"."
		_, known := cfg.Agent(job.AgentID)
		_, unreachable := s.resolve(job, job.Delivery.Destination)
		switch noModel := s.modelProblem(job); {
		case job.Enabled && !known:
			add("fail", "Remove the job, or update its agentId.", "the job %s %q belongs to the agent %s, which the config lacks", job.ID, job.Name, job.AgentID)
		case job.Enabled && unreachable != nil:
			add("warn", "Set its channel up, or update its delivery.", "the job %s %q cannot be delivered: %v", job.ID, job.Name, unreachable)
		case job.Enabled && noModel != nil:
			add("warn", "Run chela configure, or update its model.", "the job %s %q has no model: %v", job.ID, job.Name, noModel)
		case state.ConsecutiveErrors > 0:
			add("warn", history, "the job %s %q failed %s in a row: %s", job.ID, job.Name, text.Count(state.ConsecutiveErrors, "time"), state.LastError)
		case state.LastDeliveryStatus == notDelivered:
			add("warn", history, "the last result of the job %s %q was not delivered", job.ID, job.Name)
		}
	}
	return findings
}
