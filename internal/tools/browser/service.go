package browser

import (
	"cmp"
	"context"
	"net/netip"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/launch"
	"github.com/chela/chela/internal/netguard"
	"github.com/chela/chela/tool"
)

const defaultIdleMinutes = 10

// Service owns the running browsers: one for each agent and profile in use.
type Service struct {
	Launcher *launch.Launcher
	// Listening reports whether one of an agent's own jobs listens on a loopback port.
	Listening func(agent string, port uint16) bool

	mu    sync.Mutex
	slots map[profile]*slot
	// Refs and tab handles are never used twice, so an old one cannot hit something new.
	lastRef, lastTab atomic.Int64
}

// profile names one browser.
type profile struct{ agent, name, cdpURL string }

// slot holds a profile's browser. Its calls take turns.
type slot struct {
	turn    chan struct{}
	browser atomic.Pointer[instance]
	idle    *time.Timer
}

func defaultProfile(cfg *config.Config) string { return cmp.Or(cfg.Browser.DefaultProfile, "chela") }

func profileOf(cfg *config.Config, agent, name string) (profile, error) {
	if _, own := cfg.Browser.Profiles[name]; name == "" || name == "openclaw" && !own {
		name = defaultProfile(cfg)
	}
	entry, known := cfg.Browser.Profiles[name]
	if name == defaultProfile(cfg) {
		entry.CDPURL, known = cmp.Or(entry.CDPURL, cfg.Browser.CDPURL), true
	}
	if !known || strings.ContainsAny(name, "/.") {
		return profile{}, tool.Errorf(tool.NotFound, "browser.profiles has no profile %q", name)
	}
	return profile{agent, name, string(entry.CDPURL)}, nil
}

func (s *Service) slot(p profile) *slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.slots == nil {
		s.slots = map[profile]*slot{}
	}
	if s.slots[p] == nil {
		s.slots[p] = &slot{turn: make(chan struct{}, 1)}
	}
	return s.slots[p]
}

// acquire waits for the profile's turn and returns its browser, started anew if it has died or its settings have changed.
func (s *Service) acquire(ctx context.Context, cfg *config.Config, p profile) (browser *instance, release func(), err error) {
	held := s.slot(p)
	select {
	case held.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	if held.idle != nil {
		held.idle.Stop()
	}
	if browser = held.browser.Load(); browser == nil || !browser.alive(ctx) || !reflect.DeepEqual(browser.settings, cfg.Browser) {
		restarted := browser != nil
		held.browser.Swap(nil).close()
		if browser, err = s.start(ctx, cfg, p); err != nil {
			<-held.turn
			return nil, nil, err
		}
		if held.browser.Store(browser); restarted {
			browser.update(func() { browser.tell("The browser had stopped and was started again; its tabs are gone.") })
		}
	}
	return browser, func() {
		idle := time.Duration(cmp.Or(cfg.Browser.IdleMinutes, defaultIdleMinutes) * float64(time.Minute))
		held.idle = time.AfterFunc(idle, func() { s.stop(p) })
		<-held.turn
	}, nil
}

func (s *Service) guard(cfg *config.Config, agent string) *netguard.Guard {
	guard := cfg.Guard(cfg.Browser.SSRFPolicy, "browser.ssrfPolicy")
	guard.AlsoAllow = func(to netip.AddrPort) bool { return to.Addr().IsLoopback() && s.Listening(agent, to.Port()) }
	return guard
}

func (s *Service) running(p profile) bool {
	browser := s.slot(p).browser.Load()
	return browser != nil && !browser.gone()
}

func (s *Service) stop(p profile) {
	held := s.slot(p)
	held.turn <- struct{}{}
	defer func() { <-held.turn }()
	if held.idle != nil {
		held.idle.Stop()
	}
	held.browser.Swap(nil).close()
}

// Close closes every browser that was started, and leaves attached ones running.
func (s *Service) Close() error {
	var closing sync.WaitGroup
	s.mu.Lock()
	for p := range s.slots {
		closing.Go(func() { s.stop(p) })
	}
	s.mu.Unlock()
	closing.Wait()
	return nil
}
