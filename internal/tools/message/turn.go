package message

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/outbox"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

// chat is a session whose messages are being answered, one turn each and in order. Service.mu guards it.
type chat struct {
	// again says that a message has come since its worker last looked.
	again bool
	// cancel ends the present turn, and said is what the tool last sent to the chat in it.
	cancel context.CancelCauseFunc
	said   string
}

var errStopped = errors.New("the owner stopped it")

const interrupted = "I was restarted while working on that, and may have done part of it. Ask again if you want me to go on."

// resume takes up the messages that an earlier run left.
func (s *Service) resume(ctx context.Context) error {
	sessions, err := store.All(s.Store, func(key *string) []any { return []any{key} }, "SELECT DISTINCT session FROM inbox WHERE state != 'done'")
	for _, session := range sessions {
		s.wake(ctx, session)
	}
	return err
}

// wake makes sure that a worker will look at a session's messages.
func (s *Service) wake(ctx context.Context, session string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if working := s.chats[session]; working != nil {
		working.again = true
		return
	}
	s.chats[session] = &chat{}
	s.working.Go(func() {
		for ctx.Err() == nil {
			found, err := s.answerNext(ctx, session)
			if err != nil {
				s.report("the inbox", err)
				sleep(ctx, 30*time.Second)
			} else if !found && s.retire(session) {
				return
			}
		}
	})
}

func (s *Service) retire(session string) (retired bool) {
	s.withChat(session, func(c *chat) {
		if retired, c.again = !c.again, false; retired {
			delete(s.chats, session)
		}
	})
	return retired
}

func (s *Service) withChat(session string, use func(*chat)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.chats[session]; c != nil {
		use(c)
	}
}

func (s *Service) noteSaid(session, text string) {
	s.withChat(session, func(c *chat) { c.said = strings.TrimSpace(text) })
}

// stop ends a session's turn, whoever started it, and reports whether there was one.
func (s *Service) stop(caller tool.Caller) bool {
	var cancel context.CancelCauseFunc
	s.withChat(caller.Session, func(c *chat) { cancel = c.cancel })
	if cancel != nil {
		cancel(errStopped)
	}
	return s.Agent.Stop(caller) || cancel != nil
}

// answerNext deals with a session's oldest message, if it has one.
func (s *Service) answerNext(ctx context.Context, session string) (found bool, err error) {
	var id int64
	var name, account, state, encoded string
	found, err = s.Store.Get([]any{&id, &name, &account, &state, &encoded},
		"SELECT id, channel, account, state, message FROM inbox WHERE session = ? AND state != 'done' ORDER BY id LIMIT 1", session)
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
	var reply string
	switch {
	case err != nil || !admitted:
	case state == "running": // to run it again could repeat what its tools did
		reply = interrupted
	default:
		reply, err = s.answer(ctx, id, session, from)
	}
	if err != nil || ctx.Err() != nil && reply == "" {
		return true, err
	}
	return true, s.finish(id, from, reply)
}

// finish closes a message and queues its reply, both or neither.
func (s *Service) finish(id int64, from sender, reply string) error {
	return s.Store.Durable(func(tx *store.Tx) error {
		for reply != "" {
			piece := text.Head(reply, outbox.MaxText)
			if _, err := s.Outbox.EnqueueIn(tx, from.reply(piece)); tool.CodeOf(err) != tool.Failed {
				s.report("a reply on "+from.account.String(), err)
			} else if err != nil {
				return err
			}
			reply = reply[len(piece):]
		}
		_, err := tx.Exec("UPDATE inbox SET state = 'done', message = '' WHERE id = ?", id)
		return err
	})
}

// answer runs a message's turn. Its error is the store's; a failed turn is a reply.
func (s *Service) answer(ctx context.Context, id int64, session string, from sender) (reply string, err error) {
	caller := from.caller()
	if _, isCommand := from.command(); isCommand && !caller.Stranger { // only /new is queued
		if err := s.Agent.Reset(ctx, caller); err != nil {
			return verbatim(err.Error()), nil //nolint:nilerr // the owner is told
		}
		return "Started a new conversation.", nil
	}
	if !caller.Stranger {
		caller.Approve = s.approver(from)
	}
	turn, cancel := context.WithCancelCause(ctx)
	s.withChat(session, func(c *chat) { c.cancel, c.said = cancel, "" })
	var typing sync.WaitGroup
	defer typing.Wait()
	defer cancel(nil)
	defer s.withChat(session, func(c *chat) { c.cancel = nil })
	if typist, ok := from.account.Client.(channel.Typist); ok {
		typing.Go(func() { typist.Typing(turn, from.Incoming) })
	}
	prompt := s.prompt(turn, from, caller)
	if turn.Err() != nil {
		return "", nil //nolint:nilerr // stopped before it began
	}
	err = s.Store.Durable(func(tx *store.Tx) error {
		_, err := tx.Exec("UPDATE inbox SET state = 'running' WHERE id = ?", id)
		return err
	})
	if err != nil {
		return "", err
	}
	reply, failure := s.Agent.Turn(turn, caller, prompt)
	s.withChat(session, func(c *chat) {
		if strings.TrimSpace(reply) == c.said {
			reply = ""
		}
	})
	if failure == nil || turn.Err() != nil {
		return reply, nil
	}
	s.report("a turn on "+from.account.String(), failure)
	if caller.Stranger {
		return "Sorry, something went wrong.", nil
	}
	return "That failed:\n\n" + verbatim(failure.Error()), nil
}
