package daemon

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"sync"
	"time"
)

// maxAddresses bounds the table of failures. Past it, all new addresses share one entry.
const maxAddresses = 4096

// ErrWrongSecret is a login that failed.
var ErrWrongSecret = errors.New("the token is missing or wrong")

// LockedOut is a login that was not tried, because too many from its address have failed.
type LockedOut struct{ For time.Duration }

func (e LockedOut) Error() string {
	return fmt.Sprintf("too many failed logins; try again in %s", e.For.Round(time.Second))
}

// LoginRules is what the config in force says about logins.
type LoginRules struct {
	// Secret is the token or password. If it is empty, nothing matches.
	Secret string
	// Unguessable says that Secret is chela's own random token, which a lockout need not protect.
	Unguessable     bool
	MaxAttempts     int
	Window, Lockout time.Duration
	ExemptLoopback  bool
}

// Login checks credentials, and locks out an address that keeps failing. It is safe for concurrent use.
type Login struct {
	Rules func() LoginRules

	mu       sync.Mutex
	failures map[netip.Prefix]strikes
}

type strikes struct {
	count int
	until time.Time
}

// Check tries what a request presented as the gateway's token or password.
// The error is ErrWrongSecret or a LockedOut.
func (l *Login) Check(r *http.Request, presented string) error {
	if presented == "" {
		return ErrWrongSecret // no guess, and any web page can cause such requests
	}
	rules := l.Rules()
	right := Same(presented, rules.Secret)
	if right && rules.Unguessable {
		return nil
	}
	return l.Attempt(r, right)
}

// Attempt puts a credential of another kind, which the caller has judged, under the same limit.
func (l *Login) Attempt(r *http.Request, right bool) error {
	rules, source, now := l.Rules(), sourceOf(r), time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, known := l.failures[source]; !known && len(l.failures) >= maxAddresses {
		if maps.DeleteFunc(l.failures, func(_ netip.Prefix, s strikes) bool { return now.After(s.until) }); len(l.failures) >= maxAddresses {
			source = netip.Prefix{}
		}
	}
	entry := l.failures[source]
	if now.After(entry.until) {
		entry = strikes{until: now.Add(rules.Window)}
	}
	switch {
	case entry.count >= rules.MaxAttempts:
		return LockedOut{entry.until.Sub(now)}
	case right:
		return nil
	case rules.ExemptLoopback && source.Addr().IsLoopback():
		return ErrWrongSecret
	}
	if entry.count++; entry.count >= rules.MaxAttempts {
		entry.until = now.Add(rules.Lockout)
	}
	if l.failures == nil {
		l.failures = map[netip.Prefix]strikes{}
	}
	l.failures[source] = entry
	return ErrWrongSecret
}

// sourceOf returns the addresses that one party is taken to command.
func sourceOf(r *http.Request) netip.Prefix {
	remote, _ := netip.ParseAddrPort(r.RemoteAddr) // all that are unreadable count as one
	address, bits := remote.Addr().Unmap(), 64
	if address.IsLoopback() {
		return netip.MustParsePrefix("127.0.0.0/8")
	}
	if address.Is4() {
		bits = 32
	}
	source, _ := address.Prefix(bits) // the length fits the family
	return source
}

// Same compares a presented credential with the real one, in constant time. An empty one matches nothing.
func Same(presented, secret string) bool {
	a, b := sha256.Sum256([]byte(presented)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && secret != ""
}
