package browser

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/launch"
	"github.com/chela/chela/internal/netguard"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/browser/cdp"
)

const (
	maxNews      = 10
	pingPatience = 10 * time.Second
)

// instance is one running browser. One call uses it at a time, while its events arrive at any time.
type instance struct {
	service  *Service
	settings config.Browser
	guard    *netguard.Guard
	attached bool
	conn     *cdp.Conn
	process  *launch.Process
	scratch  string // private; downloads land here, and uploads wait here
	jar      cookieJar
	cleanUps []func()

	mu        sync.Mutex // guards what follows, and what events change in tabs
	changed   chan struct{}
	tabs      []*tab
	sessions  map[string]*tab // a tab's own session, and those of its frames in other processes
	lastUsed  map[string]*tab // by the caller's session
	downloads []*download
	news      []string
}

func (b *instance) gone() bool {
	select {
	case <-b.conn.Done():
		return true
	default:
		return false
	}
}

// alive asks, because a browser that was killed a moment ago has not closed its pipe yet.
func (b *instance) alive(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pingPatience)
	defer cancel()
	return b.conn.Call(ctx, "", "Browser.getVersion", nil, nil) == nil
}

// update runs change under the lock, and wakes whoever waits.
func (b *instance) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

// await waits for at most limit until a condition holds, and reports whether it does. holds runs under the lock.
func (b *instance) await(ctx context.Context, limit time.Duration, holds func() bool) bool {
	deadline := time.After(limit)
	for {
		b.mu.Lock()
		held := holds()
		if b.changed == nil {
			b.changed = make(chan struct{})
		}
		changed := b.changed
		b.mu.Unlock()
		if held {
			return true
		}
		select {
		case <-changed:
			continue
		case <-deadline:
		case <-ctx.Done():
		case <-b.conn.Done():
		}
		return false
	}
}

// tell notes something for the next result. It runs under the lock.
func (b *instance) tell(format string, args ...any) {
	if line := text.Shorten(fmt.Sprintf(format, args...), 600); len(b.news) < maxNews && !slices.Contains(b.news, line) {
		b.news = append(b.news, line)
	}
}

// takeNews returns what happened by itself since the last result.
func (b *instance) takeNews() (news []string) {
	b.update(func() {
		news, b.news = b.news, nil
		for _, t := range b.tabs {
			if !t.announced {
				t.announced, news = true, append(news, "A new tab opened: "+t.describe())
			}
			if t.dialog != "" {
				news = append(news, fmt.Sprintf("Tab %s shows a %s; answer it with action dialog.", t.handle, t.dialog))
			}
		}
	})
	return news
}
