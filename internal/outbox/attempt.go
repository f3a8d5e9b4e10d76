package outbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/text"
)

const (
	firstPause   = 250 * time.Millisecond
	longestPause = 2 * time.Minute
	// maxAttempts lets a service be down for about a day.
	maxAttempts = 800
	// attemptTime is enough for a large upload.
	attemptTime = 5 * time.Minute
)

// progress is an item's row, as far as sending changes it.
type progress struct {
	Receipt
	nonce             string
	unknown, attempts int
	plain             bool
	doubtMs, dueMs    int64
}

func (o *Outbox) head(l lane) (p progress, found bool, err error) {
	found, err = o.store.Get(append(p.fields(), &p.nonce, &p.unknown, &p.attempts, &p.plain, &p.doubtMs, &p.dueMs),
		"SELECT "+receiptColumns+`, nonce, unknown, attempts, plain, doubt_ms, due_ms FROM outbox
		WHERE status = 'queued' AND channel = ? AND account = ? AND target = ? ORDER BY id LIMIT 1`, l.channel, l.account, l.to)
	return p, found, err
}

// attempt tries an item's next part. The lane's lock is held.
func (o *Outbox) attempt(route Route, l lane, p progress) (wait time.Duration, empty bool, err error) {
	now := time.Now()
	if p.doubtMs != 0 && now.Sub(time.UnixMilli(p.doubtMs)) >= route.KeyLife {
		p.giveUpOnPart("no answer was recorded")
		return 0, false, o.save(p, nil)
	}
	if down := o.outage(route, l, p); down != nil {
		p.setBack(down, o.reason(down), now, false)
		return 0, false, o.save(p, nil)
	}
	var part channel.Part
	err = o.store.Durable(func(tx *store.Tx) error {
		if wait, err = pace(tx, route, l, now.UnixMilli()); wait > 0 || err != nil {
			return err
		}
		if part, err = p.load(tx); err != nil {
			return err
		}
		_, err = tx.Exec("UPDATE outbox SET doubt_ms = ? WHERE id = ?", cmp.Or(p.doubtMs, now.UnixMilli()), p.ID)
		return err
	})
	if wait > 0 || err != nil {
		return wait, false, err
	}
	id, failure := Try(o.aborted, func(ctx context.Context) (string, error) { return route.Sender.Send(ctx, part) })
	if failure == nil {
		o.suspects.Delete(l.wholeAccount())
		p.advance(id)
		return 0, false, o.save(p, nil)
	}
	o.suspectOutage(l, failure)
	p.setBack(failure, o.reason(failure), now, route.KeyLife > 0)
	return 0, false, o.save(p, func(tx *store.Tx) error {
		if !failure.AllChats {
			return nil
		}
		return holdUntil(tx, l.wholeAccount(), p.dueMs+headroom(route.AccountRate).Milliseconds())
	})
}

func (o *Outbox) reason(failure error) string { return text.Shorten(o.Mask(failure.Error()), 500) }

func (p *progress) load(tx *store.Tx) (part channel.Part, err error) {
	var encoded, markup, plain string
	var data []byte
	if _, err := tx.Get([]any{&encoded, &markup, &plain, &data}, "SELECT part, markup, plain, data FROM outbox_parts WHERE item = ? AND n = ?", p.ID, p.Done); err != nil {
		return part, err
	}
	if err := json.Unmarshal([]byte(encoded), &part); err != nil {
		return part, err
	}
	part.Key, part.Text = p.nonce+strconv.Itoa(p.Done), markup
	if p.plain {
		part.Key, part.Text, part.Plain = part.Key+"p", plain, true
	}
	if part.File != nil {
		part.File.Data = data
	}
	return part, nil
}

// advance moves on to the next part.
func (p *progress) advance(id string) {
	if id != "" {
		p.MessageIDs = append(p.MessageIDs, id)
	}
	p.Done, p.attempts, p.plain, p.doubtMs, p.dueMs = p.Done+1, 0, false, 0, 0
	if p.unknown == 0 {
		p.Error = ""
	}
	switch {
	case p.Done < p.Parts:
	case p.unknown > 0:
		p.Status = Unknown
	default:
		p.Status = Sent
	}
}

// giveUpOnPart passes over a part that may have arrived and cannot safely be repeated.
func (p *progress) giveUpOnPart(why string) {
	p.unknown++
	p.Error = fmt.Sprintf("part %d of %d may or may not have arrived: %s", p.Done+1, p.Parts, why)
	p.advance("")
}

// setBack records an attempt that began at started and did not succeed.
func (p *progress) setBack(failure *channel.Error, why string, started time.Time, repeatable bool) {
	if failure.Outcome == channel.Unknown {
		p.doubtMs = cmp.Or(p.doubtMs, started.UnixMilli())
	}
	p.attempts++
	retry := failure.Outcome == channel.Later || failure.Outcome == channel.Unknown && repeatable
	switch {
	case retry && p.attempts < maxAttempts:
		pause := min(firstPause<<min(p.attempts-1, 10), longestPause)
		p.dueMs = time.Now().Add(cmp.Or(failure.Wait, pause-rand.N(pause/4))).UnixMilli() + 1
		if p.unknown == 0 {
			p.Error = why
		}
	case p.doubtMs != 0:
		p.giveUpOnPart(why)
	case failure.Outcome == channel.BadMarkup && !p.plain:
		p.plain = true
	default:
		p.Status, p.Error = Failed, why
	}
}

// save writes progress, and whatever else also does, and drops the parts that are done.
func (o *Outbox) save(p progress, also func(*store.Tx) error) error {
	defer o.announce()
	ids, _ := json.Marshal(p.MessageIDs) // strings always encode
	return o.store.Write(func(tx *store.Tx) error {
		_, err := tx.Exec(`UPDATE outbox SET status = ?, done = ?, unknown = ?, ids = ?, error = ?, attempts = ?, plain = ?, doubt_ms = ?, due_ms = ?, updated_ms = ? WHERE id = ?`,
			string(p.Status), p.Done, p.unknown, string(ids), p.Error, p.attempts, p.plain, p.doubtMs, p.dueMs, time.Now().UnixMilli(), p.ID)
		if err == nil {
			_, err = tx.Exec("DELETE FROM outbox_parts WHERE item = ? AND n < ?", p.ID, p.Done)
		}
		if err == nil && also != nil {
			err = also(tx)
		}
		return err
	})
}

// Try makes one request of a service and, if it fails, works out what became of it.
func Try[T any](ctx context.Context, request func(context.Context) (T, error)) (result T, failure *channel.Error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	var left atomic.Bool // whether the latest HTTP request did
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:      func(string) { left.Store(false) },
		WroteHeaders: func() { left.Store(true) },
	})
	defer func() {
		if problem := recover(); problem != nil {
			failure = &channel.Error{Outcome: channel.Unknown, Err: fmt.Errorf("the channel crashed: %v", problem)}
		}
	}()
	result, err := request(ctx)
	if err == nil {
		return result, nil
	}
	return result, judge(err, left.Load())
}

func judge(err error, left bool) *channel.Error {
	failure := &channel.Error{Outcome: channel.Refused, Err: err}
	if told, ok := errors.AsType[*channel.Error](err); ok {
		failure.Outcome, failure.Wait, failure.AllChats = told.Outcome, told.Wait, told.AllChats
		return failure
	}
	status, answered := errors.AsType[*rest.StatusError](err)
	_, lost := errors.AsType[*rest.TransportError](err)
	switch {
	case answered && status.Status >= http.StatusInternalServerError && status.Status != http.StatusServiceUnavailable:
		// Only a 503 says that the request was turned away. Telegram is known to deliver a message and then answer 502.
		failure.Outcome = channel.Unknown
	case answered && rest.Temporary(err):
		failure.Outcome, failure.Wait = channel.Later, status.RetryAfter
	case lost && left:
		failure.Outcome = channel.Unknown
	case lost && (rest.Temporary(err) || errors.Is(err, context.Canceled)):
		failure.Outcome = channel.Later
	}
	return failure
}
