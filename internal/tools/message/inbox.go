package message

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/pairing"
	"github.com/chela/chela/internal/store"
)

// guestRate is how many guests' messages a session takes in a minute. An owner has no limit.
const guestRate = 30

// inbox takes one account's messages.
type inbox struct {
	*Service
	// serving outlasts the connection, so that a reconnect does not end a turn.
	serving context.Context
	account *Account
	down    atomic.Bool
}

func (in *inbox) Connected() {
	if in.down.Swap(false) {
		in.Warn(in.account.String() + " is connected again")
	}
}

func (in *inbox) Bookmarks(limit int) ([]channel.Bookmark, error) {
	return store.All(in.Store, func(mark *channel.Bookmark) []any { return []any{&mark.To, &mark.ID} },
		`SELECT chat, message_id FROM inbox WHERE id IN (SELECT max(id) FROM inbox WHERE channel = ? AND account = ? GROUP BY chat)
		ORDER BY id DESC LIMIT ?`, in.account.Channel, in.account.ID, limit)
}

func (in *inbox) Receive(message channel.Incoming) error {
	if err := in.serving.Err(); err != nil {
		return err
	}
	from := sender{in.Channels.Config(), in.account, message}
	if admitted, err := in.admit(from); !admitted {
		return err
	}
	caller, now := from.caller(), time.Now()
	var fresh, flooded bool
	err := in.Store.Durable(func(tx *store.Tx) error {
		var recent int
		if _, err := tx.Get([]any{&recent}, "SELECT count(*) FROM inbox WHERE session = ? AND at_ms > ?", caller.Session, now.Add(-time.Minute).UnixMilli()); err != nil {
			return err
		}
		if flooded = caller.Stranger && recent >= guestRate; flooded {
			return nil
		}
		encoded, _ := json.Marshal(message) // plain values always encode
		added, err := tx.Exec("INSERT OR IGNORE INTO inbox (channel, account, chat, series, message_id, session, message, at_ms) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
			in.account.Channel, in.account.ID, message.To, message.Series, message.ID, caller.Session, string(encoded), now.UnixMilli())
		fresh = added > 0
		return err
	})
	if flooded {
		in.say(caller.Chat, fmt.Sprint("flood:", caller.Session, ":", now.Unix()/60), "That is too many messages at once. Send the latest ones again in a minute.")
	}
	if !fresh || err != nil {
		return err
	}
	if words, _ := commandIn(from.Text); !caller.Stranger && slices.Equal(words, []string{"/stop"}) {
		in.report("/stop", in.Agent.Stop(caller.Session)) // also now, since a download may be ahead of it in the queue
	}
	in.wake(in.serving, caller.Session)
	return nil
}

// admit reports whether a message is to be answered. It offers pairing where that is the policy.
func (s *Service) admit(from sender) (bool, error) {
	if verdict := from.verdict(); verdict != acceptIfPaired {
		return verdict == accept, nil
	}
	entry, fresh, err := s.Pairing.Request(pairing.Entry{Kind: from.account.Channel, Account: from.account.ID, ID: from.SenderID, Name: from.SenderName})
	if errors.Is(err, pairing.ErrFull) {
		return false, nil
	}
	if fresh && err == nil {
		s.say(from.caller().Chat, "", fmt.Sprintf("I don't know you yet. Your id is `%s`. My owner can let you in within the hour, with:\n\n`chela pairing approve %s`", entry.ID, entry.Code))
	}
	return entry.Approved && err == nil, err
}
