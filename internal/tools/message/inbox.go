package message

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/outbox"
	"github.com/chela/chela/internal/pairing"
	"github.com/chela/chela/internal/store"
)

// maxWaiting is how many guests' messages may wait in one session. An owner's always may.
const maxWaiting = 50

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

func (in *inbox) Receive(message channel.Incoming) error {
	if err := in.serving.Err(); err != nil {
		return err
	}
	from := sender{in.Channels.Config(), in.account, message}
	if admitted, err := in.admit(from); !admitted {
		return err
	}
	caller := from.caller()
	words, isCommand := from.command()
	// /new takes its place in the queue, so that it parts what came before it from what comes after.
	state := "waiting"
	if isCommand && (caller.Stranger || words[0] != "/new") {
		state = "done"
	}
	var fresh, flooded bool
	err := in.Store.Durable(func(tx *store.Tx) error {
		var waiting int
		if _, err := tx.Get([]any{&waiting}, "SELECT count(*) FROM inbox WHERE session = ? AND state != 'done'", caller.Session); err != nil {
			return err
		}
		var encoded []byte
		if flooded = caller.Stranger && waiting >= maxWaiting; flooded {
			state = "done"
		} else if state != "done" {
			encoded, _ = json.Marshal(message) // plain values always encode
		}
		added, err := tx.Exec("INSERT OR IGNORE INTO inbox (channel, account, chat, message_id, session, state, message, at_ms) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
			in.account.Channel, in.account.ID, message.To, message.ID, caller.Session, state, string(encoded), time.Now().UnixMilli())
		fresh = added > 0
		return err
	})
	switch {
	case err != nil || !fresh:
		return err
	case flooded:
		notice := from.reply("Too many messages are waiting. Please send the latest ones again later.")
		notice.Key = fmt.Sprint("flood:", caller.Session, ":", time.Now().Unix()/600)
		in.say(notice)
	case isCommand:
		in.obey(in.serving, from, words)
	}
	if state == "waiting" {
		in.wake(in.serving, caller.Session)
	}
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
		offer := from.reply(fmt.Sprintf("I don't know you yet. Your id is `%s`. My owner can let you in within the hour, with:\n\n`chela pairing approve %s`", entry.ID, entry.Code))
		offer.Source = "pairing"
		s.say(offer)
	}
	return entry.Approved && err == nil, err
}

// reply is an answer in the sender's chat. In a group it quotes the message, so that it is clear who is meant.
func (s sender) reply(markdown string) outbox.Item {
	item := outbox.Item{Source: "reply", Channel: s.account.Channel, Account: s.account.ID, To: s.To, Thread: s.Thread, Text: markdown}
	if s.Group && !s.Synthetic {
		item.ReplyTo = s.ID
	}
	return item
}

func (s *Service) say(item outbox.Item) {
	_, err := s.Outbox.Enqueue(item)
	s.report("a reply on "+item.Channel, err)
}
