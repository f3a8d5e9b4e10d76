// Package outbox is the one durable queue for whatever chela sends to a chat or a webhook.
//
// An item is split into parts when it is queued, and each chat's parts go out in order.
// Any process may queue and send: a file lock keeps two from working on one chat.
// Before each attempt the store records that it may get through, so a part whose
// sender died is repeated only where the service would ignore the repeat.
package outbox

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/workers"
)

// Item is something to send.
type Item struct {
	// Key, if set, makes queueing idempotent: a second item with this key is dropped, and gets the first one's receipt.
	Key string
	// Source says who sends it, such as "cron:ID", for people.
	Source string

	// Channel may be empty if only one is configured, Account for the default account, and To for its defaultTo.
	Channel, Account, To, Thread string
	// Text is Markdown of any length up to MaxText.
	Text    string
	Files   []channel.File
	Poll    *channel.Poll
	Sticker string
	Buttons [][]channel.Button
	ReplyTo string
	Quote   string
	Effect  string
	Silent  bool

	// Webhook, if set, is a URL that Body is posted to as JSON. The fields from Channel on are then unused.
	Webhook string
	Body    json.RawMessage
}

// Sender is the sending half of a channel.
type Sender interface {
	Resolve(target string) (channel.Address, error)
	Send(context.Context, channel.Part) (id string, err error)
}

// Route is one account that items can leave by.
type Route struct {
	Channel, Account string
	DefaultTo        string
	Sender           Sender
	channel.Description
}

// Outbox queues and sends. Its fields are set before its first use.
type Outbox struct {
	// Route finds an account. Either name may be empty, as in Item.
	Route func(channel, account string) (Route, error)
	// Webhooks returns the guarded client that posts to webhooks, and their bearer token if they have one.
	Webhooks func() (client *rest.Client, bearer string)
	// Mask hides credentials, in what is sent and in errors.
	Mask func(string) string

	store   *store.Store
	lockDir string
	warn    func(string)

	workers  workers.Group[lane]
	suspects sync.Map // the accounts whose service may be down
	mu       sync.Mutex
	changed  chan struct{} // closed and replaced whenever a receipt changes
	// stopping ends waits, and aborted ends the attempts in flight too.
	stopping, aborted context.Context
	stop, abort       context.CancelFunc
}

// New returns the outbox in a state directory, without touching the disk.
func New(db *store.Store, home string, warn func(string)) *Outbox {
	o := &Outbox{store: db, lockDir: filepath.Join(home, "locks"), warn: warn, changed: make(chan struct{})}
	o.aborted, o.abort = context.WithCancel(context.Background())
	o.stopping, o.stop = context.WithCancel(o.aborted)
	return o
}

// Enqueue stores an item and starts to send it.
func (o *Outbox) Enqueue(item Item) (Receipt, error) {
	prepared, err := o.Prepare(item)
	if err != nil {
		return Receipt{}, err
	}
	receipts, err := o.EnqueuePrepared(prepared)
	return receipts[0], err
}

// EnqueuePrepared queues what Prepare returned, all or none.
func (o *Outbox) EnqueuePrepared(all ...Prepared) ([]Receipt, error) {
	receipts := make([]Receipt, len(all))
	return receipts, o.store.Durable(func(tx *store.Tx) (err error) {
		for i := 0; i < len(all) && err == nil; i++ {
			receipts[i], err = o.insert(tx, all[i])
		}
		return err
	})
}

// EnqueueIn is Enqueue inside the caller's transaction: the item is sent only if that commits.
// If the item itself is at fault, as with an unknown channel, nothing has been written.
func (o *Outbox) EnqueueIn(tx *store.Tx, item Item) (Receipt, error) {
	prepared, err := o.Prepare(item)
	if err != nil {
		return Receipt{}, err
	}
	return o.insert(tx, prepared)
}

func (o *Outbox) insert(tx *store.Tx, p Prepared) (receipt Receipt, err error) {
	// The worker's first look at the store waits for this transaction to end.
	defer o.wake(lane{p.Channel, p.Account, p.To})
	if found, err := tx.Get(receipt.fields(), "SELECT "+receiptColumns+" FROM outbox WHERE key = ?", p.key); found || err != nil {
		return receipt, err
	}
	_, err = tx.Get(receipt.fields(), `INSERT INTO outbox (key, nonce, source, channel, account, target, preview, status, parts, created_ms, updated_ms)
		VALUES (nullif(?1, ''), ?2, ?3, ?4, ?5, ?6, ?7, 'queued', ?8, ?9, ?9) RETURNING `+receiptColumns,
		p.key, rand.Text()[:18], p.source, p.Channel, p.Account, p.To, p.preview(), len(p.Parts), time.Now().UnixMilli())
	if err != nil {
		return receipt, err
	}
	for n, part := range p.Parts {
		var data []byte
		if part.File != nil {
			data = part.File.Data
		}
		encoded, _ := json.Marshal(part.Part) // plain values always encode
		if _, err := tx.Exec("INSERT INTO outbox_parts VALUES (?, ?, ?, ?, ?, ?)", receipt.ID, n, string(encoded), part.Markup, part.Chunk.Plain, data); err != nil {
			return receipt, err
		}
	}
	return receipt, nil
}

// Retry queues a failed item again, from the part that failed.
func (o *Outbox) Retry(id int64) (receipt Receipt, err error) {
	found, err := o.store.Get(receipt.fields(), "UPDATE outbox SET status = 'queued', attempts = 0, due_ms = 0 WHERE id = ? AND status = 'failed' RETURNING "+receiptColumns, id)
	if err == nil && !found {
		err = fmt.Errorf("there is no failed send with the receipt %d", id)
	}
	if err == nil {
		o.wake(lane{receipt.Channel, receipt.Account, receipt.To})
	}
	return receipt, err
}

// Serve sends what earlier and other processes left behind, and forgets old receipts, until the context ends.
func (o *Outbox) Serve(ctx context.Context) {
	var pruned time.Time
	for failing := false; ctx.Err() == nil; sleep(ctx, 2*time.Second) {
		lanes, err := store.All(o.store, func(l *lane) []any { return []any{&l.channel, &l.account, &l.to} },
			"SELECT DISTINCT channel, account, target FROM outbox WHERE status = 'queued'")
		for _, each := range lanes {
			o.wake(each)
		}
		if time.Since(pruned) > 24*time.Hour {
			pruned, err = time.Now(), errors.Join(err, o.prune())
		}
		if err != nil && !failing {
			o.warn("the outbox cannot be read: " + err.Error())
		}
		failing = err != nil
	}
}

// receiptLife is how long a receipt, and with it the item's Key, is kept after the send has ended.
const receiptLife = 30 * 24 * time.Hour

func (o *Outbox) prune() error {
	_, itemsErr := o.store.Exec("DELETE FROM outbox WHERE status != 'queued' AND updated_ms < ?", time.Now().Add(-receiptLife).UnixMilli())
	_, paceErr := o.store.Exec("DELETE FROM outbox_pace WHERE free_ms < ?", time.Now().UnixMilli())
	return errors.Join(itemsErr, paceErr)
}

// Close lets the attempts in flight end, for a few seconds. Whatever else is queued stays queued.
func (o *Outbox) Close() error {
	o.stop()
	defer time.AfterFunc(5*time.Second, o.abort).Stop()
	o.workers.Close()
	return nil
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}
