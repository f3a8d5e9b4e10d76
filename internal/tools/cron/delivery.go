package cron

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/dispatch"
	"github.com/chela/chela/internal/netguard"
	"github.com/chela/chela/internal/outbox"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

// The modes of delivery.
const (
	none     = "none"
	announce = "announce"
	webhook  = "webhook"
)

// The statuses of a delivery.
const (
	notRequested = "not-requested"
	suppressed   = "suppressed" // the turn had nothing to say
	pending      = "pending"
	delivered    = "delivered"
	notDelivered = "not-delivered"
	unknown      = "unknown"
)

// silence is the reply of a turn that has nothing to say.
const silence = "NO_REPLY"

// Destination is a chat or a webhook.
type Destination struct {
	Mode      string `json:"mode,omitempty" enum:"none,announce,webhook"`
	Channel   string `json:"channel,omitempty"`
	To        string `json:"to,omitempty" jsonschema:"chat or URL"`
	ThreadID  string `json:"threadId,omitempty" arg:"hidden"`
	AccountID string `json:"accountId,omitempty" arg:"hidden"`
}

// Delivery says where a job's result goes.
type Delivery struct {
	Destination
	BestEffort         *bool        `json:"bestEffort,omitempty" arg:"hidden" jsonschema:"take the job without a target, and send no failure alerts"`
	FailureDestination *Destination `json:"failureDestination,omitempty" arg:"hidden"`
}

// Alerting says when and where to tell of failures. With the mode none it is off.
type Alerting struct {
	Destination
	After          int   `json:"after,omitempty"`
	CooldownMs     int64 `json:"cooldownMs,omitempty"`
	IncludeSkipped bool  `json:"includeSkipped,omitempty"`
}

func parseAlerting(raw json.RawMessage) (*Alerting, error) {
	switch strings.Trim(string(raw), `"`) {
	case "false":
		return &Alerting{Destination: Destination{Mode: none}}, nil
	case "true":
		return &Alerting{}, nil
	}
	mended, err := dispatch.Coerce(tool.SchemaOf[Alerting](), raw)
	if err != nil {
		return nil, fmt.Errorf("failureAlert: %w", err)
	}
	alerting := &Alerting{}
	return alerting, json.Unmarshal(mended, alerting)
}

func (d Delivery) patched(patch Delivery) Delivery {
	if patch.Mode == "" && patch.Channel+patch.To != "" {
		patch.Mode = patch.impliedMode()
	}
	// What named a place in the old mode, on the old channel or in the old chat means nothing in the new.
	if patch.Mode != "" && patch.Mode != d.Mode || patch.Channel != "" && patch.Channel != d.Channel {
		d.Destination = Destination{}
	} else if patch.To != "" && patch.To != d.To {
		d.ThreadID = ""
	}
	return overlay(d, patch)
}

func (d Destination) impliedMode() string {
	if to := strings.ToLower(d.To); strings.HasPrefix(to, "http://") || strings.HasPrefix(to, "https://") {
		return webhook
	}
	return announce
}

func (d Destination) String() string {
	if d.Mode == webhook {
		return "the webhook " + d.To
	}
	return cmp.Or(strings.TrimSpace(d.Channel+" "+d.To), "the last chat")
}

// resolve fills in what a destination leaves open, and checks that something could be sent there.
// An open chat is the one where the job was made, else its session's last, else the channel's defaultTo.
func (s *Service) resolve(job Job, d Destination) (Destination, error) {
	switch d.Mode = cmp.Or(d.Mode, d.impliedMode()); d.Mode {
	case none:
		return Destination{Mode: none}, nil
	case webhook:
		_, err := s.Outbox.Prepare(outbox.Item{Webhook: cmp.Or(d.To, "missing")})
		return Destination{Mode: webhook, To: d.To}, err
	}
	if d.Channel = strings.ToLower(d.Channel); d.Channel == "last" {
		d.Channel = ""
	}
	chat := job.creator.Chat
	if chat == nil {
		chat = s.Agent.LastChat(s.homeSession(job))
	}
	if chat != nil && cmp.Or(d.Channel, chat.Channel) == chat.Channel {
		d.Channel, d.AccountID = chat.Channel, cmp.Or(d.AccountID, chat.Account)
		if d.To == "" {
			d.To, d.ThreadID = chat.To, cmp.Or(d.ThreadID, chat.Thread)
		}
	}
	route, _, err := s.Outbox.Target(d.Channel, d.AccountID, d.To)
	if err == nil {
		d.Channel, d.AccountID, d.To = route.Channel, route.Account, cmp.Or(d.To, route.DefaultTo)
	}
	return d, err
}

// WebhookGuard returns the address guard of jobs' webhooks.
func WebhookGuard(cfg *config.Config) *netguard.Guard {
	return cfg.Guard(cfg.Cron.WebhookSSRFPolicy, "cron.webhookSsrfPolicy")
}

// checkWebhook refuses now what the guard would refuse at every run. A host that is only down passes.
func checkWebhook(ctx context.Context, cfg *config.Config, address string) error {
	parsed, err := url.Parse(address)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_, err = WebhookGuard(cfg).Resolve(ctx, parsed.Hostname(), 0)
	if refused, ok := errors.AsType[*netguard.Refused](err); ok {
		return refused
	}
	return nil
}

// alertDestination returns where a job's failures are told, and reports whether they are.
func (j Job) alertDestination() (Destination, bool) {
	switch {
	case j.FailureAlert != nil && j.FailureAlert.Destination != Destination{}:
		return j.FailureAlert.Destination, j.FailureAlert.Mode != none
	case j.Delivery.FailureDestination != nil:
		return *j.Delivery.FailureDestination, j.Delivery.FailureDestination.Mode != none
	case j.Delivery.Mode == announce:
		return j.Delivery.Destination, j.FailureAlert != nil || !config.Or(j.Delivery.BestEffort, false)
	}
	return Destination{}, j.FailureAlert != nil
}

// parcels are the resolved places that a run may send to. Resolving reads the store, so it comes before the transaction.
type parcels struct {
	result, alert       Destination
	resultErr, alertErr error
}

func (s *Service) address(job Job) (p parcels) {
	p.result, p.resultErr = s.resolve(job, job.Delivery.Destination)
	p.alert.Mode = none
	if to, wanted := job.alertDestination(); wanted {
		p.alert, p.alertErr = s.resolve(job, to)
	}
	return p
}

// send queues words for a chat, or a body for a webhook.
func (s *Service) send(tx *store.Tx, run Run, purpose string, to Destination, words string, body any) (outbox.Receipt, error) {
	item := outbox.Item{Key: fmt.Sprintf("cron:%d:%s", run.ID, purpose), Source: "cron:" + run.JobID}
	if to.Mode == webhook {
		item.Webhook, item.Body = to.To, json.RawMessage(encode(body))
	} else {
		item.Channel, item.Account, item.To, item.Thread = to.Channel, to.AccountID, to.To, to.ThreadID
		item.Text = text.Shorten(words, outbox.MaxText-100)
	}
	return s.Outbox.EnqueueIn(tx, item)
}

// deliver queues a run's result. A webhook hears of every outcome; a chat only of one that says something.
func (s *Service) deliver(tx *store.Tx, run *Run, p parcels, result string) {
	quiet := result == "" || strings.EqualFold(result, silence)
	switch {
	case p.result.Mode == none, p.result.Mode == announce && run.Status != succeeded:
		run.DeliveryStatus = notRequested
	case quiet && run.Status == succeeded:
		run.DeliveryStatus = suppressed
	case p.resultErr != nil:
		run.DeliveryStatus, run.DeliveryError = notDelivered, p.resultErr.Error()
	default:
		whole := *run
		whole.Summary = result
		receipt, err := s.send(tx, *run, "result", p.result, result, whole)
		if run.DeliveryStatus, run.Receipt = pending, receipt.ID; err != nil {
			run.DeliveryStatus, run.DeliveryError = notDelivered, err.Error()
		}
	}
}

// alert tells of a run that failed or was skipped, if that is due. The last failure of a one-shot is always told.
func (s *Service) alert(tx *store.Tx, job *Job, run Run, p parcels) {
	rule, streak := config.Or(job.FailureAlert, Alerting{}), job.State.ConsecutiveErrors
	if run.Status == skipped {
		streak = job.State.ConsecutiveSkipped
	}
	final := job.Schedule.Kind == atKind && job.State.NextRunAtMs == 0
	rested := now()-job.State.LastFailureAlertAtMs >= cmp.Or(rule.CooldownMs, time.Hour.Milliseconds())
	if p.alert.Mode == none || run.Status == skipped && !rule.IncludeSkipped || !final && (streak < cmp.Or(rule.After, 2) || !rested) {
		return
	}
	words := fmt.Sprintf("The scheduled job %q did not finish (%s in a row): %s", job.Name, text.Count(streak, "time"), run.Error)
	err := p.alertErr
	if err == nil {
		_, err = s.send(tx, run, "alert", p.alert, words, map[string]any{"jobId": job.ID, "jobName": job.Name, "message": words})
	}
	if err != nil {
		s.warn(fmt.Errorf("no alert can be sent for the job %s: %w", job.ID, err))
	}
	job.State.LastFailureAlertAtMs = now()
}

// deliveryOf returns how far a delivery has got, from its receipt. status is what was recorded when the run ended.
func (s *Service) deliveryOf(id int64, status, problem string) (string, string) {
	if id == 0 {
		return status, problem
	}
	receipt, err := s.Outbox.Receipt(id)
	if err != nil {
		return unknown, err.Error()
	}
	statuses := map[outbox.Status]string{outbox.Queued: pending, outbox.Sent: delivered, outbox.Failed: notDelivered, outbox.Unknown: unknown}
	return statuses[receipt.Status], receipt.Error
}
