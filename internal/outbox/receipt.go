package outbox

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/chela/chela/internal/store"
)

// Status is how far an item has got.
type Status string

// The statuses. All but Queued are final.
const (
	Queued Status = "queued"
	Sent   Status = "sent"
	// Failed means that one part was refused. It and those after it were not sent.
	Failed Status = "failed"
	// Unknown means that some part may or may not have arrived. All others did.
	Unknown Status = "unknown"
)

// Receipt says what became of an item.
type Receipt struct {
	ID      int64  `json:"id"`
	Status  Status `json:"status"`
	Source  string `json:"source,omitempty"`
	Channel string `json:"channel"`
	Account string `json:"account,omitempty"`
	To      string `json:"to"`
	// Preview is the start of the text.
	Preview string `json:"preview"`
	Parts   int    `json:"parts"`
	// Done counts the parts that were sent, or may have been.
	Done       int        `json:"done"`
	MessageIDs MessageIDs `json:"messageIds"`
	// Error is why it failed, is unknown, or is still queued. It may quote the service.
	Error       string `json:"error,omitempty"`
	CreatedAtMs int64  `json:"createdAtMs"`
	UpdatedAtMs int64  `json:"updatedAtMs"`
}

// MessageIDs are the service's ids of the parts that were sent.
type MessageIDs []string

// Scan reads the column that holds them.
func (ids *MessageIDs) Scan(column any) error { return json.Unmarshal(fmt.Append(nil, column), ids) }

const receiptColumns = "id, status, source, channel, account, target, preview, parts, done, ids, error, created_ms, updated_ms"

func (r *Receipt) fields() []any {
	return []any{&r.ID, &r.Status, &r.Source, &r.Channel, &r.Account, &r.To, &r.Preview, &r.Parts, &r.Done, &r.MessageIDs, &r.Error, &r.CreatedAtMs, &r.UpdatedAtMs}
}

// Receipt returns an item's receipt as it is now.
func (o *Outbox) Receipt(id int64) (receipt Receipt, err error) {
	found, err := o.store.Get(receipt.fields(), "SELECT "+receiptColumns+" FROM outbox WHERE id = ?", id)
	if err == nil && !found {
		err = fmt.Errorf("there is no receipt %d", id)
	}
	return receipt, err
}

// List returns the newest receipts, newest first.
func (o *Outbox) List(limit int) ([]Receipt, error) {
	return store.All(o.store, (*Receipt).fields, "SELECT "+receiptColumns+" FROM outbox ORDER BY id DESC LIMIT ?", limit)
}

// Reached reports whether a source has sent anything to this chat, or has something on its way there.
func (o *Outbox) Reached(source, channel, account, to string) (bool, error) {
	return o.store.Get([]any{new(int)}, "SELECT 1 FROM outbox WHERE source = ? AND channel = ? AND account = ? AND target = ? AND status != 'failed' LIMIT 1", source, channel, account, to)
}

// Wait returns an item's receipt once it is final or, still queued, when the context ends.
func (o *Outbox) Wait(ctx context.Context, id int64) (Receipt, error) {
	for {
		o.mu.Lock()
		changed := o.changed
		o.mu.Unlock()
		receipt, err := o.Receipt(id)
		if err != nil || receipt.Status != Queued || ctx.Err() != nil || o.stopping.Err() != nil {
			return receipt, err
		}
		select {
		case <-changed:
		case <-time.After(250 * time.Millisecond): // another process may be the one that sends it
		case <-ctx.Done():
		}
	}
}

func (o *Outbox) announce() {
	o.mu.Lock()
	defer o.mu.Unlock()
	close(o.changed)
	o.changed = make(chan struct{})
}
