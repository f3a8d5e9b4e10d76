package message

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/outbox"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

const (
	maxTargets = 100
	// receiptWait is how long a call waits before it answers "queued". A process
	// that ends with the call waits longer, since nothing may be left to send the rest.
	receiptWait        = 20 * time.Second
	oneShotReceiptWait = 45 * time.Second
)

type runner = func(context.Context) (tool.Result, error)

// planSend plans an action that goes through the outbox.
func (c *call) planSend(ctx context.Context) (runner, error) {
	destinations, err := c.destinations()
	if err != nil {
		return nil, err
	}
	item, err := c.item(destinations[0])
	if err != nil {
		return nil, err
	}
	sources, err := c.mediaSources(ctx)
	if err != nil {
		return nil, err
	}
	for _, to := range destinations {
		if len(sources) > 0 && to.account.MaxFile == 0 {
			return nil, tool.Errorf(tool.Invalid, "%s cannot carry files; send a link instead", to.account)
		}
		if c.pinning().Enabled {
			if _, err := to.account.action("pin", c.rules); err != nil || c.caller.Stranger {
				return nil, cmp.Or(err, tool.Errorf(tool.Denied, "pin is only for the owner"))
			}
		}
		if !c.familiar(to) {
			c.lasting("send to %s, a new recipient: %s", to, summary(item, sources))
		}
	}
	return func(ctx context.Context) (tool.Result, error) {
		if item.Files, err = c.readAll(ctx, sources); err != nil {
			return tool.Result{}, err
		}
		// All are checked before any is queued.
		prepared := make([]outbox.Prepared, len(destinations))
		for i, to := range destinations {
			item.Channel, item.Account, item.To, item.Thread = to.account.Channel, to.account.ID, to.To, to.Thread
			if prepared[i], err = c.Outbox.Prepare(item); err != nil {
				return tool.Result{}, err
			}
		}
		if c.DryRun {
			return dryRun(prepared), nil
		}
		return c.send(ctx, destinations, prepared)
	}, nil
}

// destinations returns the one chat of a send, or the many of a broadcast.
func (c *call) destinations() (all []destination, err error) {
	if c.Action != "broadcast" {
		if len(c.Targets) > 0 {
			return nil, tool.Errorf(tool.Invalid, "targets is only for broadcast; %s takes one target", c.Action)
		}
		to, _, err := c.reach(c.Channel, c.Target)
		return []destination{to}, err
	}
	if len(c.Targets) == 0 || len(c.Targets) > maxTargets {
		return nil, tool.Errorf(tool.Invalid, "broadcast needs 1 to %d targets", maxTargets)
	}
	configured := c.Channels.current().channels()
	for _, target := range c.Targets {
		names := configured
		if prefix, _, ok := strings.Cut(target, ":"); ok && slices.Contains(configured, prefix) {
			names = []string{prefix}
		} else if c.Channel != "" && c.Channel != "all" {
			names = []string{c.Channel}
		}
		// A target is spelled for some channels only, so it is an error only if it suits none.
		var refusals []error
		for _, name := range names {
			if to, _, err := c.reach(name, target); err != nil {
				refusals = append(refusals, err)
			} else if !slices.Contains(all, to) {
				all = append(all, to)
			}
		}
		if len(refusals) == len(names) {
			return nil, fmt.Errorf("nothing was sent: %w", errors.Join(refusals...))
		}
	}
	return all, nil
}

// item returns what is to be sent, less its files and its destination.
func (c *call) item(to destination) (outbox.Item, error) {
	paragraphs, buttons := c.Presentation.flatten()
	item := outbox.Item{
		Source: ownerSource, Text: strings.TrimSpace(strings.Join(append([]string{c.Message}, paragraphs...), "\n\n")),
		Buttons: buttons, ReplyTo: c.ReplyTo, Quote: c.QuoteText, Effect: c.EffectID, Silent: c.Silent,
	}
	if len(paragraphs) == 0 {
		item.Text = c.Message // leading space may be indented code
	}
	if c.caller.Stranger {
		item.Source = strangerSource
	}
	for _, button := range slices.Concat(buttons...) {
		// Otherwise a harmless label could have the owner approve a call.
		if _, isCommand := commandIn(button.Value); isCommand {
			return item, tool.Errorf(tool.Denied, "a button's value may not be one of chela's commands")
		}
	}
	if item.Text == "" && len(buttons) > 0 {
		item.Text = "Choose one:"
	}
	c.Target, c.ThreadID = to.To, to.Thread
	action := to.account.Actions[c.Action]
	switch c.Action {
	case "reply":
		if item.ReplyTo = cmp.Or(c.ReplyTo, c.MessageID, c.answered(to)); item.ReplyTo == "" && !to.current {
			action.Needs = []string{"replyTo"}
		}
	case "sendAttachment", "upload-file":
		if len(c.Attachments) == 0 {
			action.Needs = []string{"media"}
		}
	case "sticker":
		if len(c.StickerID) == 0 && c.FileID != "" {
			c.StickerID = []string{c.FileID}
		}
		if item.Sticker = strings.Join(c.StickerID, ""); len(c.StickerID) != 1 {
			return item, tool.Errorf(tool.Invalid, "sticker needs one stickerId")
		}
	case "poll":
		if c.PollQuestion == "" || len(c.PollOption) < 2 {
			return item, tool.Errorf(tool.Invalid, "poll needs pollQuestion and at least two of pollOption")
		}
		item.Poll = &channel.Poll{
			Question: c.PollQuestion, Options: c.PollOption, Multiple: c.PollMulti, Public: c.PollPublic || c.PollAnonymous != nil && !*c.PollAnonymous,
			Duration: cmp.Or(time.Duration(c.PollDurationSeconds)*time.Second, time.Duration(c.PollDurationHours*float64(time.Hour))),
		}
	}
	return item, c.require(action)
}

// summary shows a person what a send holds.
func summary(item outbox.Item, sources []source) string {
	parts := []string{item.Text}
	for _, each := range sources {
		parts = append(parts, "[file "+each.String()+"]")
	}
	if item.Poll != nil || item.Sticker != "" {
		parts = append(parts, outbox.Part{Part: channel.Part{Poll: item.Poll, Sticker: item.Sticker}}.String())
	}
	if len(item.Buttons) > 0 {
		parts = append(parts, fmt.Sprint(item.Buttons))
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

func dryRun(all []outbox.Prepared) tool.Result {
	var out strings.Builder
	var results []map[string]any
	for _, prepared := range all {
		fmt.Fprintf(&out, "Dry run: would send %s to %s %s.\n", text.Count(len(prepared.Parts), "message"), prepared.Channel, prepared.To)
		var parts []string
		for _, part := range prepared.Parts {
			part.Chunk.Plain = part.Markup // as the service would get it
			parts = append(parts, part.String())
			fmt.Fprintf(&out, "---\n%s\n", part)
		}
		results = append(results, map[string]any{"channel": prepared.Channel, "to": prepared.To, "dryRun": true, "parts": parts})
	}
	result := tool.Text(strings.TrimSpace(out.String()))
	if len(results) == 1 {
		return result.WithDetails(results[0])
	}
	return result.WithDetails(map[string]any{"dryRun": true, "results": results})
}

// sendDetails has OpenClaw's fields, and the receipt.
type sendDetails struct {
	OK        bool           `json:"ok"`
	Channel   string         `json:"channel"`
	To        string         `json:"to"`
	Status    outbox.Status  `json:"status"`
	MessageID string         `json:"messageId,omitempty"`
	Error     string         `json:"error,omitempty"`
	Result    outbox.Receipt `json:"result"`
}

// send queues what was prepared, and waits a while for the receipts.
func (c *call) send(ctx context.Context, destinations []destination, prepared []outbox.Prepared) (tool.Result, error) {
	receipts, err := c.Outbox.EnqueuePrepared(prepared...)
	if err != nil {
		return tool.Result{}, err
	}
	waiting, cancel := context.WithTimeout(ctx, c.patience())
	defer cancel()
	var lines []string
	var results []sendDetails
	failed := false
	for i, receipt := range receipts {
		if latest, err := c.Outbox.Wait(waiting, receipt.ID); err == nil { // else it is queued, as far as is known
			receipt = latest
		}
		if destinations[i].current && receipt.Status != outbox.Failed {
			c.noteSaid(c.caller.Session, c.Message)
		}
		details := sendDetails{receipt.Status == outbox.Sent || receipt.Status == outbox.Queued, receipt.Channel, receipt.To, receipt.Status, cmp.Or(receipt.MessageIDs...), receipt.Error, receipt}
		line := receiptText(receipt)
		if pin := c.pinning(); pin.Enabled {
			if err := pin.apply(ctx, destinations[i], details.MessageID); err != nil {
				line, failed = line+" It is not pinned: "+err.Error(), failed || pin.Required
			}
		}
		lines, results, failed = append(lines, line), append(results, details), failed || !details.OK
	}
	result := tool.Text(strings.Join(lines, "\n")).WithDetails(results[0])
	if c.Action == "broadcast" {
		result.Details = map[string]any{"results": results}
	}
	result.IsError = failed && !c.BestEffort
	return result, nil
}

func (c *call) patience() time.Duration {
	wait := receiptWait
	if c.caller.OneShot {
		wait = oneShotReceiptWait
	}
	if c.TimeoutMs > 0 {
		wait = time.Duration(c.TimeoutMs) * time.Millisecond
	}
	return min(wait, cmp.Or(c.caller.Patience, wait))
}

// pinning is the wish to pin what is sent.
type pinning struct{ Enabled, Notify, Required bool }

func (c *call) pinning() pinning {
	wish := pinning{Enabled: true}
	if json.Unmarshal(c.Delivery.Pin, &wish) != nil || string(c.Delivery.Pin) == "null" {
		return pinning{Enabled: c.Pin || string(c.Delivery.Pin) == "true"}
	}
	return wish
}

func (p pinning) apply(ctx context.Context, to destination, messageID string) error {
	if messageID == "" {
		return errors.New("it has no messageId yet")
	}
	_, err := to.account.Actions["pin"].Run(ctx, channel.Args{Address: to.Address, Target: to.To, MessageID: messageID, Silent: !p.Notify})
	return err
}
