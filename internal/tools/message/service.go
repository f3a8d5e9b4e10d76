package message

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/outbox"
	"github.com/chela/chela/internal/pairing"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/workers"
	"github.com/chela/chela/tool"
)

// Service is what the tool and the listeners share. Its fields are set before its first use.
type Service struct {
	Channels  *Channels
	Outbox    *outbox.Outbox
	Pairing   pairing.Book
	Store     *store.Store
	Agent     Agent
	Approvals Approvals
	// Transcribe returns the words of a voice note.
	Transcribe func(ctx context.Context, caller tool.Caller, voice channel.File) (string, error)
	// Home is the state directory.
	Home string
	Warn func(string)

	workers workers.Group[string] // by session
	said    sync.Map              // by session, during a turn: what the tool last sent to its chat

	mu      sync.Mutex
	changed chan struct{} // tells Serve to look at the accounts again
	working sync.WaitGroup
}

// Agent runs the conversations. It answers through Busy, Approver and Reply.
type Agent interface {
	// Post stores a message, once for its key, and has a turn answer it.
	Post(caller tool.Caller, key string, prompt Prompt) error
	Stop(session string) error
	// Reset stops a session and starts it afresh.
	Reset(ctx context.Context, session string) error
	// Status describes a session for a person.
	Status(session string) (string, error)
}

// Prompt is a chat message as a model gets it.
type Prompt struct {
	Text   string
	Images []tool.Content
	// Untrusted says that someone other than the owner wrote some of it.
	Untrusted bool
}

// Approvals holds the calls that wait for a yes.
type Approvals struct {
	Wait    func(ctx context.Context, id string) (tool.Decision, error)
	Resolve func(id string, decision tool.Decision) error
}

const (
	firstReconnect   = time.Second
	longestReconnect = time.Minute
	// refusedReconnect is the pause after a service has turned the account away. A new config does not wait for it.
	refusedReconnect = 15 * time.Minute
)

// Serve listens on every account and answers what comes in, until the context ends. It is called once.
func (s *Service) Serve(ctx context.Context) {
	changed := make(chan struct{}, 1)
	s.mu.Lock()
	s.changed = changed
	s.mu.Unlock()
	defer s.workers.Close()
	defer s.working.Wait()
	listening := map[*Account]func(){}
	daily := time.NewTicker(24 * time.Hour)
	defer daily.Stop()
	for ctx.Err() == nil {
		if s.follow(ctx, listening); len(listening) > 0 {
			s.report("the inbox", s.resume(ctx))
			s.report("the inbox", s.prune())
		}
		select {
		case <-changed:
		case <-daily.C:
		case <-ctx.Done():
		}
	}
}

// Reloaded tells Serve that the accounts may have changed.
func (s *Service) Reloaded() {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// follow stops the listeners of accounts that have gone, and then starts those of new ones.
func (s *Service) follow(ctx context.Context, listening map[*Account]func()) {
	wanted := map[*Account]bool{}
	for _, account := range s.Channels.current() {
		wanted[account] = true
	}
	maps.DeleteFunc(listening, func(account *Account, stop func()) bool {
		if !wanted[account] {
			stop()
			s.Channels.release(account) // before its successor connects, which may need the same nick
		}
		return !wanted[account]
	})
	for account := range wanted {
		if listening[account] != nil {
			continue
		}
		own, cancel := context.WithCancel(ctx)
		stopped := make(chan struct{})
		listening[account] = func() { cancel(); <-stopped }
		s.working.Go(func() {
			defer close(stopped)
			s.listen(own, &inbox{Service: s, serving: ctx, account: account})
		})
	}
}

// listen keeps one account connected.
func (s *Service) listen(ctx context.Context, in *inbox) {
	if in.account.Problem != nil {
		s.report(in.account.String()+" is not set up", in.account.Problem)
		return
	}
	// Connecting leaves megabytes of garbage, which a process that then idles would keep.
	defer time.AfterFunc(5*time.Second, debug.FreeOSMemory).Stop()
	for pause := firstReconnect; ; pause = min(2*pause, longestReconnect) {
		started := time.Now()
		err := in.listenOnce(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(started) > longestReconnect {
			pause = firstReconnect
		}
		wait := pause
		if channel.Is(err, channel.Refused) {
			wait = refusedReconnect
		}
		if err != nil && !in.down.Swap(true) {
			s.report(in.account.String()+" is disconnected, and will keep trying", err)
		}
		if !sleep(ctx, wait) {
			return
		}
	}
}

func (in *inbox) listenOnce(ctx context.Context) (err error) {
	defer func() { // one channel's fault must not stop the others
		if problem := recover(); problem != nil {
			err = fmt.Errorf("the channel crashed: %v", problem)
		}
	}()
	return in.account.Client.Listen(ctx, in)
}

// report warns of an error, if there is one.
func (s *Service) report(what string, err error) {
	if err != nil {
		s.Warn(s.Channels.Config().Known.Mask(what + ": " + err.Error()))
	}
}

// inboundLife is how long a message's id and files are kept. No service redelivers that late.
const inboundLife = 30 * 24 * time.Hour

func (s *Service) prune() error {
	oldest := time.Now().Add(-inboundLife)
	files, _ := filepath.Glob(filepath.Join(s.MediaDir("*"), "*")) // at worst nothing is found
	for _, name := range files {
		if info, err := os.Lstat(name); err == nil && info.ModTime().Before(oldest) {
			s.report("an old file from a chat", os.Remove(name))
		}
	}
	_, err := s.Store.Exec("DELETE FROM inbox WHERE message IS NULL AND at_ms < ?", oldest.UnixMilli())
	return err
}
