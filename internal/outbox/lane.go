package outbox

import (
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/store"
)

// lane is one chat's queue.
type lane struct{ channel, account, to string }

func (l lane) wholeAccount() lane { return lane{l.channel, l.account, ""} }

// wake makes sure that a worker will send a lane's parts.
func (o *Outbox) wake(l lane) {
	o.workers.Wake(l, func() (more bool) {
		wait, empty, err := o.step(l)
		if err != nil && o.stopping.Err() == nil {
			o.warn(fmt.Sprintf("the outbox is stuck for %s %s: %v", l.channel, l.to, err))
			wait = 30 * time.Second
		}
		if wait > 0 {
			sleep(o.stopping, wait)
		}
		return !empty && o.stopping.Err() == nil
	})
}

// step makes one attempt at the lane's next part, or says how long until one may be made.
func (o *Outbox) step(l lane) (wait time.Duration, empty bool, err error) {
	route, err := o.routeOf(l)
	if err != nil {
		return 0, true, nil //nolint:nilerr // it stays queued for a process or a config that has the channel
	}
	unlock, err := o.lock(o.stopping, l)
	if err != nil {
		return 0, false, err
	}
	defer unlock()
	next, found, err := o.head(l)
	if err != nil || !found {
		return 0, err == nil, err
	}
	if wait := time.Until(time.UnixMilli(next.dueMs)); wait > 0 {
		return wait, false, nil
	}
	return o.attempt(route, l, next)
}

// lock keeps other processes off a lane. The kernel frees it if this one dies.
// Lanes share a fixed number of files, which costs two of them no more than a short wait.
func (o *Outbox) lock(ctx context.Context, l lane) (unlock func(), err error) {
	if err := os.MkdirAll(o.lockDir, 0o700); err != nil {
		return nil, err
	}
	file := flock.New(filepath.Join(o.lockDir, fmt.Sprintf("outbox-%02x", uint8(crc32.ChecksumIEEE(fmt.Append(nil, l))))))
	if _, err := file.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { file.Close() }, nil
}

// pace takes one send from the rates of a chat and its account, or says how long until both have one.
func pace(tx *store.Tx, route Route, l lane, now int64) (wait time.Duration, err error) {
	rates := map[string]channel.Rate{"": route.AccountRate}
	if route.ChatRate != nil {
		rates[l.to] = route.ChatRate(l.to)
	}
	free := map[string]int64{}
	for target, rate := range rates {
		var at int64
		if _, err := tx.Get([]any{&at}, "SELECT free_ms FROM outbox_pace WHERE channel = ? AND account = ? AND target = ?", l.channel, l.account, target); err != nil {
			return 0, err
		}
		wait = max(wait, time.Duration(at-now)*time.Millisecond-headroom(rate))
		free[target] = max(at, now) + rate.Every.Milliseconds()
	}
	for target, at := range free {
		if wait == 0 && err == nil && at > now {
			err = holdUntil(tx, lane{l.channel, l.account, target}, at)
		}
	}
	return wait, err
}

// headroom is how far ahead of its rate a burst may run.
func headroom(rate channel.Rate) time.Duration {
	return rate.Every * time.Duration(max(rate.Burst-1, 0))
}

func holdUntil(tx *store.Tx, l lane, ms int64) error {
	_, err := tx.Exec("INSERT INTO outbox_pace VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET free_ms = max(free_ms, excluded.free_ms)", l.channel, l.account, l.to, ms)
	return err
}
