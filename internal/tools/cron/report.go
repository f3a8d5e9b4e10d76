package cron

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/tool"
)

const maxPage = 200

// idleNote says why no job runs now, if none does.
func (c call) idleNote() string {
	switch {
	case !config.Or(c.cfg.Cron.Enabled, true):
		return "\ncron.enabled is false: jobs are stored, but none runs."
	case !c.Served():
		return "\nNo gateway is running: jobs are stored, and run once `chela gateway` does."
	}
	return ""
}

// current returns a job with the present status of its last delivery.
func (s *Service) current(job Job) Job {
	job.State.LastDeliveryStatus, _ = s.deliveryOf(job.State.LastReceipt, job.State.LastDeliveryStatus, "")
	job.State.LastDelivered = job.State.LastDeliveryStatus == delivered
	return job
}

// history returns runs with the present status of their deliveries.
func (s *Service) history(agent, jobID string, limit, offset int) ([]Run, error) {
	runs, err := loadRuns(s.Store, agent, jobID, limit, offset)
	for i := range runs {
		run := &runs[i]
		run.DeliveryStatus, run.DeliveryError = s.deliveryOf(run.Receipt, run.DeliveryStatus, run.DeliveryError)
		run.Delivered = run.DeliveryStatus == delivered
	}
	return runs, err
}

// upcoming words a job's next times.
func (j Job) upcoming(count int) string {
	var shown []string
	next, err := j.times()
	for at := j.State.NextRunAtMs; err == nil && at != 0 && len(shown) < count; at = next(max(at, now())) {
		shown = append(shown, j.Schedule.local(at))
	}
	switch {
	case !j.Enabled:
		return "disabled"
	case len(shown) == 0:
		return "no time left"
	}
	return "next " + strings.Join(shown, ", ")
}

func (j Job) line(times int) string {
	line := fmt.Sprintf("%s %q: %s; %s", j.ID, j.Name, j.Schedule, j.upcoming(times))
	if j.State.RunningAtMs != 0 {
		line += "; running"
	}
	if j.State.LastRunStatus != "" {
		line += "; last run " + j.State.LastRunStatus
	}
	if status := j.State.LastDeliveryStatus; status != "" && status != notRequested {
		line += ", delivery " + status
	}
	return line
}

// report tells of one job: when it runs, where its result goes, and what would keep it from working.
func (c call) report(heading string, job Job) tool.Result {
	job = c.current(job)
	words := strings.TrimSpace(heading+" job "+job.line(3)) + ".\n"
	switch {
	case job.Delivery.Mode != none:
		words += "Its result goes to " + job.Delivery.String() + "."
	case job.Payload.Kind == agentTurn:
		words += "Its result is sent nowhere; runs shows it."
	case !job.wakes(c.cfg):
		words += "Its event waits for the next turn of " + c.homeSession(job) + "."
	default:
		words += "Its event starts a turn in " + c.homeSession(job)
		if job.creator.Chat == nil && c.Agent.LastChat(c.homeSession(job)) == nil {
			words += ", which has no chat yet, so the reply stays in its history"
		}
		words += "."
	}
	if err := c.modelProblem(job); err != nil {
		words += "\nIts turn would fail now: " + err.Error()
	}
	return tool.Text(words + c.idleNote()).WithDetails(job)
}

// modelProblem says why a job that needs a model has none.
func (s *Service) modelProblem(job Job) error {
	if job.Payload.Kind == systemEvent && job.Delivery.Mode != none {
		return nil
	}
	return s.Agent.CheckModel(job.AgentID, job.Payload.Model)
}

func (c call) get(job Job) tool.Result {
	result := c.report("The", job)
	words := fmt.Sprintf("%s\nsessionTarget: %s\npayload: %s", result.Text(), job.SessionTarget, encode(job.Payload))
	if job.Description != "" {
		words += "\ndescription: " + job.Description
	}
	if job.State.LastError != "" {
		words += "\nlast error: " + job.State.LastError
	}
	return tool.Text(words).WithDetails(result.Details)
}

func (c call) status() (tool.Result, error) {
	jobs, err := loadJobs(c.Store, c.agent)
	details := map[string]any{"enabled": config.Or(c.cfg.Cron.Enabled, true), "running": c.Served(), "jobs": len(jobs), "nextWakeAtMs": nil}
	words := fmt.Sprintf("It is %s. %s", Schedule{}.local(now()), text.Count(len(jobs), "job"))
	if len(jobs) > 0 && jobs[0].State.NextRunAtMs != 0 {
		details["nextWakeAtMs"] = jobs[0].State.NextRunAtMs
		words += "; the soonest is " + c.current(jobs[0]).line(1)
	}
	return tool.Text(words + "." + c.idleNote()).WithDetails(details), err
}

// page returns the part of a listing that a call asks for.
func (c call) page(usual int) (limit, offset int) {
	return min(cmp.Or(max(c.args.Limit, 0), usual), maxPage), max(c.args.Offset, 0)
}

// paging returns the details that all listings have, and a line that says how to get the rest.
func paging(total, limit, offset int) (details map[string]any, more string) {
	details = map[string]any{"total": total, "offset": offset, "limit": limit, "hasMore": offset+limit < total, "nextOffset": nil}
	if offset+limit < total {
		details["nextOffset"], more = offset+limit, fmt.Sprintf("\n%d more: give offset %d.", total-offset-limit, offset+limit)
	}
	return details, more
}

func (c call) list() (tool.Result, error) {
	jobs, err := loadJobs(c.Store, c.agent)
	stored := len(jobs)
	jobs = slices.DeleteFunc(jobs, func(job Job) bool { return !job.Enabled && !c.args.IncludeDisabled })
	limit, offset := c.page(maxPage)
	details, more := paging(len(jobs), limit, offset)
	words, shown := text.Count(len(jobs), "job"), []Job{}
	if stored > len(jobs) {
		words += fmt.Sprintf(", and %d more with includeDisabled", stored-len(jobs))
	}
	words += "."
	for _, job := range jobs[min(offset, len(jobs)):min(offset+limit, len(jobs))] {
		job = c.current(job)
		words, shown = words+"\n"+job.line(1), append(shown, job)
	}
	details["jobs"] = shown
	return tool.Text(words + more + c.idleNote()).WithDetails(details), err
}

func (c call) runs(jobID string) (tool.Result, error) {
	agent, total := c.agent, 0
	if jobID != "" {
		agent = c.scope()
	}
	if _, err := c.Store.Get([]any{&total}, `SELECT count(*) FROM cron_runs WHERE ? IN (agent, '*') AND ? IN (job, '')`, agent, jobID); err != nil {
		return tool.Result{}, err
	}
	job, err := c.find(jobID)
	if err != nil && total == 0 && jobID != "" {
		return tool.Result{}, err
	}
	limit, offset := c.page(10)
	runs, err := c.history(agent, jobID, limit, offset)
	details, more := paging(total, limit, offset)
	details["entries"] = append([]Run{}, runs...)
	words, outside := text.Count(total, "run")+".", false
	for _, run := range runs {
		words += "\n" + run.line(job.Schedule)
		said := run.Summary
		if run.DeliveryError != "" {
			said = strings.TrimSpace(said + "\nDelivery: " + run.DeliveryError)
		}
		// A service's refusal is outside text too.
		if run.Untrusted && said != "" || run.Receipt != 0 && run.DeliveryError != "" {
			said, outside = untrusted.Wrap("Cron run", said), true
		}
		if said != "" {
			words += "\n" + said
		}
	}
	if outside {
		words = untrusted.Warning + "\n" + words
	}
	result := tool.Text(words + more).WithDetails(details)
	result.Untrusted = outside
	return result, err
}

func (r Run) line(zone Schedule) string {
	line := fmt.Sprintf("run %d of %s %q, %s: %s", r.ID, r.JobID, r.JobName, zone.local(cmp.Or(r.RunAtMs, r.TS)), r.Status)
	if r.Status == succeeded || r.Status == failed {
		line += " after " + (time.Duration(r.DurationMs) * time.Millisecond).String()
	}
	if r.Error != "" {
		line += " (" + r.Error + ")"
	}
	if r.CatchUp {
		line += "; caught up, was due " + zone.local(r.DueAtMs)
	}
	if r.Missed >= maxCounted {
		line += fmt.Sprintf("; at least %d times missed", maxCounted)
	} else if r.Missed > 0 {
		line += "; " + text.Count(r.Missed, "time") + " missed"
	}
	if r.DeliveryStatus != "" && r.DeliveryStatus != notRequested {
		line += "; delivery " + r.DeliveryStatus
	}
	return line
}
