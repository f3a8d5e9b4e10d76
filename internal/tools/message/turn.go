package message

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/outbox"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

// Busy shows in a turn's chat that the bot is typing, until ended is called.
func (s *Service) Busy(caller tool.Caller) (ended func()) {
	chat := caller.Chat
	if chat == nil {
		return func() {}
	}
	s.said.Store(caller.Session, "")
	ctx, cancel := context.WithCancel(context.Background())
	var typing sync.WaitGroup
	// Only someone who wrote is waiting: a scheduled job has no sender.
	if account, err := s.Channels.current().find(chat.Channel, chat.Account); err == nil && chat.SenderID != "" {
		if typist, ok := account.Client.(channel.Typist); ok {
			typing.Go(func() {
				typist.Typing(ctx, channel.Incoming{
					Address: channel.Address{To: chat.To, Thread: chat.Thread}, ID: chat.MessageID, Synthetic: chat.MessageID == "", Group: chat.Group, SenderID: chat.SenderID,
				})
			})
		}
	}
	return func() {
		cancel()
		typing.Wait()
		s.said.Delete(caller.Session)
	}
}

// noteSaid remembers what the tool has sent to the chat of a running turn.
func (s *Service) noteSaid(session, message string) {
	if earlier, running := s.said.Load(session); running {
		s.said.CompareAndSwap(session, earlier, strings.TrimSpace(message))
	}
}

// Reply queues a turn's last message for its chat, unless the model has just sent that very text there itself.
func (s *Service) Reply(caller tool.Caller, key, message string) error {
	if said, _ := s.said.Load(caller.Session); said == strings.TrimSpace(message) {
		return nil
	}
	for n := 0; strings.TrimSpace(message) != ""; n++ {
		piece := text.Head(message, outbox.MaxText)
		if _, err := s.Outbox.Enqueue(replyIn(caller.Chat, fmt.Sprint(key, ":", n), piece)); err != nil {
			return err
		}
		message = message[len(piece):]
	}
	return nil
}

// replyIn is an answer in a chat. In a group it quotes the message, so that it is clear who is meant.
func replyIn(chat *tool.Chat, key, markdown string) outbox.Item {
	item := outbox.Item{Key: key, Source: "reply", Channel: chat.Channel, Account: chat.Account, To: chat.To, Thread: chat.Thread, Text: markdown}
	if chat.Group {
		item.ReplyTo = chat.MessageID
	}
	return item
}

func (s *Service) say(chat *tool.Chat, key, markdown string) {
	_, err := s.Outbox.Enqueue(replyIn(chat, key, markdown))
	s.report("a reply on "+chat.Channel, err)
}

// Approver returns the way to ask in the chat where an owner set a turn off, or nil if no owner did.
// Anyone there may press a button, but only an owner's press counts.
func (s *Service) Approver(caller tool.Caller) tool.Approver {
	chat := caller.Chat
	if chat == nil || caller.Stranger || !slices.Contains(ownersOn(s.Channels.Config(), chat.Channel), chat.SenderID) {
		return nil
	}
	return func(ctx context.Context, request tool.Request) (tool.Decision, error) {
		question := replyIn(chat, "", verbatim(request.Question()))
		question.Source, question.Buttons = "approval", make([][]channel.Button, 1)
		for _, choice := range request.Choices() {
			question.Buttons[0] = append(question.Buttons[0], channel.Button{Label: string(choice), Value: "/approve " + request.ID + " " + string(choice)})
		}
		if _, err := s.Outbox.Enqueue(question); err != nil {
			return tool.Deny, err
		}
		return s.Approvals.Wait(ctx, request.ID)
	}
}

// verbatim returns Markdown that shows text exactly, as an indented block of code.
func verbatim(text string) string {
	return "    " + strings.NewReplacer("\n", "\n    ", "\r", "").Replace(text) + "\n"
}
