// Package channeltest holds the tests that every channel must pass, and what their fake services share.
package channeltest

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
)

// Fault is a way for one send to go wrong.
type Fault int

// The faults.
const (
	None Fault = iota
	// RateLimit is the service's own way to say "later".
	RateLimit
	// ServerError is a 503 in HTML, from a proxy that did not pass the request on.
	ServerError
	// ErrorAfter takes the message, and answers 502 all the same.
	ErrorAfter
	// DropBefore breaks the connection without taking the message, and DropAfter once it is taken.
	DropBefore
	DropAfter
	// Hang takes the message, and answers only when the sender has gone.
	Hang
)

// Faults decides what happens to the sends that a fake gets. The zero value lets all through.
type Faults struct {
	mu     sync.Mutex
	script []Fault
	random *rand.Rand
	counts map[Fault]int
}

// Script sets the faults of the next sends, one each.
func (f *Faults) Script(faults ...Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.script = faults
}

// Count returns how often a fault has happened.
func (f *Faults) Count(fault Fault) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.counts[fault]
}

func (f *Faults) next() (fault Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.script) > 0 {
		fault, f.script = f.script[0], f.script[1:]
	} else if f.random != nil && f.random.IntN(10) == 0 {
		fault = RateLimit + Fault(f.random.IntN(5))
	}
	if f.counts == nil {
		f.counts = map[Fault]int{}
	}
	f.counts[fault]++
	return fault
}

// Serve handles one send. limited writes the service's rate-limit reply, and accept takes the message and writes its reply.
func (f *Faults) Serve(w http.ResponseWriter, r *http.Request, limited, accept func(http.ResponseWriter)) {
	switch f.next() {
	case None:
		accept(w)
	case RateLimit:
		limited(w)
	case ServerError:
		http.Error(w, "<html><h1>503 Service Unavailable</h1></html>", http.StatusServiceUnavailable)
	case ErrorAfter:
		accept(httptest.NewRecorder())
		http.Error(w, "<html><h1>502 Bad Gateway</h1></html>", http.StatusBadGateway)
	case DropBefore:
		panic(http.ErrAbortHandler)
	case DropAfter:
		accept(httptest.NewRecorder())
		panic(http.ErrAbortHandler)
	case Hang:
		accept(httptest.NewRecorder())
		_, _ = io.Copy(io.Discard, r.Body) // the server notices a closed connection only after the body's end
		<-r.Context().Done()
	}
}
