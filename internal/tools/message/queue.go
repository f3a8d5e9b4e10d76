package message

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/chela/chela/internal/store"
)

// resume takes up the messages that an earlier run left.
func (s *Service) resume(ctx context.Context) error {
	sessions, err := store.All(s.Store, func(key *string) []any { return []any{key} }, "SELECT DISTINCT session FROM inbox WHERE message IS NOT NULL")
	for _, session := range sessions {
		s.wake(ctx, session)
	}
	return err
}

// wake makes sure that a worker will hand a session's messages to the agent, in order.
func (s *Service) wake(ctx context.Context, session string) {
	s.workers.Wake(session, func() (more bool) {
		more, err := s.handOn(ctx, session)
		if err != nil && ctx.Err() == nil {
			s.report("the inbox", err)
			more = sleep(ctx, 30*time.Second)
		}
		return more && ctx.Err() == nil
	})
}

// handOn deals with a session's oldest message, and reports whether there was one.
func (s *Service) handOn(ctx context.Context, session string) (found bool, err error) {
	var id int64
	var name, account, encoded string
	found, err = s.Store.Get([]any{&id, &name, &account, &encoded},
		"SELECT id, channel, account, message FROM inbox WHERE session = ? AND message IS NOT NULL ORDER BY id LIMIT 1", session)
	if !found {
		return false, err
	}
	from := sender{cfg: s.Channels.Config()}
	if from.account, err = s.Channels.current().find(name, account); err != nil {
		return false, nil //nolint:nilerr // it waits for a config that has the account again
	}
	if err := json.Unmarshal([]byte(encoded), &from.Incoming); err != nil {
		return true, err
	}
	// The sender may have lost the right to an answer while the message waited.
	admitted, err := s.admit(from)
	if admitted {
		err = s.answer(ctx, from, fmt.Sprint("chat:", id))
	}
	if err == nil {
		_, err = s.Store.Exec("UPDATE inbox SET message = NULL WHERE id = ?", id)
	}
	return true, err
}

// answer obeys a command, or gives a message to the agent. After a crash it may run again with the same key.
func (s *Service) answer(ctx context.Context, from sender, key string) error {
	caller := from.caller()
	var reply string
	if words, isCommand := commandIn(from.Text); isCommand {
		reply = s.obey(ctx, caller, words)
	} else if prompt := s.prompt(ctx, from, caller); ctx.Err() == nil {
		if err := s.Agent.Post(caller, key, prompt); err != nil {
			s.report("a message on "+from.account.String(), err)
			reply = "I could not take that message. The gateway's log says why."
		}
	}
	if reply != "" && ctx.Err() == nil {
		s.say(caller.Chat, key, reply)
	}
	return ctx.Err()
}
