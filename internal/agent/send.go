package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/tool"
)

// Send runs a turn in another session, with no more rights than the sender has.
// If the context ends first, ok is false, the turn goes on, and its reply reaches the sender as news.
func (r *Runner) Send(ctx context.Context, from tool.Caller, to sessions.Info, message string) (reply string, ok bool, err error) {
	cfg := r.host.Dispatcher().Config
	caller := onBehalf(cfg, from, to.AgentID, to.Key, tool.Limit{Name: "the rule that an answer to sessions_send is a reply", Deny: []string{"sessions_send"}})
	if to.Parent != "" { // a child stays a child
		caller.Limits, caller.Stranger, caller.Workspace = append(caller.Limits, to.Caller.Limits...), caller.Stranger || to.Caller.Stranger, to.Caller.Workspace
	}
	caller.Chat = nil // or the other session's later news would go to the sender's chat
	from.Session = sessions.Owner(from)
	t := Turn{
		Caller: caller, Key: "send:" + NewName(), Untrusted: r.host.Marks.Marked(from.Session),
		Text:    fmt.Sprintf("[From the session %s] %s", from.Session, message),
		Timeout: time.Duration(cfg.LoopFor(from.Agent).Subagents.RunTimeoutSeconds) * time.Second,
	}
	type outcome struct {
		Reply
		err error
	}
	handOver := make(chan outcome)
	started := r.background(func(life context.Context) {
		answer, err := r.Run(life, t)
		select {
		case handOver <- outcome{answer, err}:
			return
		case <-ctx.Done():
		}
		news := Post{Caller: from, Wake: from.Door == tool.DoorAgent, Untrusted: r.host.Marks.Marked(to.Key)}
		if news.Text = to.Key + " has replied:\n" + cutMiddle(answer.Text, maxReport, "of the reply"); err != nil {
			news.Text = to.Key + " could not reply: " + err.Error()
		}
		_, err = r.deposit(news)
		r.warn(err)
	})
	if !started {
		return "", false, errClosed
	}
	select {
	case answer := <-handOver:
		return answer.Text, true, answer.err
	case <-ctx.Done():
		return "", false, nil
	}
}

// Collect waits until a caller that is not the loop has news or no child at work, or the context ends, and returns the news.
func (r *Runner) Collect(ctx context.Context, parent string) (news []string, working int, err error) {
	seat := r.Attend(parent)
	defer seat.Leave()
	for {
		if working, err = r.Reap(parent); err != nil {
			return nil, working, err
		}
		if news, err = r.drain(parent); len(news) > 0 || working == 0 || err != nil {
			return news, working, err
		}
		select {
		case <-seat.bell:
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return nil, working, nil
		}
	}
}

func (r *Runner) drain(key string) (news []string, err error) {
	letters, err := r.waiting(key)
	for _, l := range letters {
		if l.Wake {
			continue
		}
		if l.Untrusted {
			if err := r.host.Marks.Mark(key); err != nil {
				return news, err
			}
		}
		if taken, err := takeOut(r.host.Store, l.id); err != nil {
			return news, err
		} else if taken {
			news = append(news, l.Text)
		}
	}
	return news, err
}
