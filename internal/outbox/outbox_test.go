package outbox_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/channel/markdown"
	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/outbox"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/store"
)

// service fails its attempts as it is told to, and records them.
type service struct {
	mu       sync.Mutex
	failures []error
	attempts []channel.Part
	times    []time.Duration
	started  time.Time
	downFor  time.Duration
}

func (*service) Resolve(to string) (channel.Address, error) { return channel.Address{To: to}, nil }

func (s *service) Send(_ context.Context, part channel.Part) (_ string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts, s.times = append(s.attempts, part), append(s.times, time.Since(s.started).Round(100*time.Millisecond))
	if len(s.failures) > 0 {
		err, s.failures = s.failures[0], s.failures[1:]
	}
	return part.Text, err
}

var errBadGateway = &rest.StatusError{Status: http.StatusBadGateway}

func (s *service) Check(context.Context) (string, error) {
	if time.Since(s.started) < s.downFor {
		return "", errBadGateway
	}
	return "bot", nil
}

type rig struct {
	*outbox.Outbox
	*service
	db *store.Store
	t  *testing.T
}

// run gives a test an outbox on a fake clock.
func run(t *testing.T, description channel.Description, test func(rig)) {
	synctest.Test(t, func(t *testing.T) {
		home, warn := t.TempDir(), func(message string) { t.Error(message) }
		r := rig{service: &service{started: time.Now()}, db: store.New(home, warn), t: t}
		r.Outbox = outbox.New(r.db, home, warn)
		defer r.db.Close()
		defer r.Close()
		description.Format = markdown.Format{Limit: 10, OneLine: true}
		r.Mask = func(text string) string { return text }
		r.Route = func(string, string) (outbox.Route, error) {
			return outbox.Route{Channel: "fake", Sender: r.service, Description: description}, nil
		}
		test(r)
	})
}

func (r rig) send(item outbox.Item, want outbox.Status) outbox.Receipt {
	r.t.Helper()
	receipt, err := r.Enqueue(item)
	Check(r.t, err)
	if receipt, err = r.Wait(r.t.Context(), receipt.ID); err != nil || receipt.Status != want {
		r.t.Fatalf("got %+v, %v; want %s", receipt, err, want)
	}
	return receipt
}

var errLost = channel.Fail(channel.Unknown, errors.New("no reply"))

func TestLostReplyIsRepeatedUnderItsKeyOnlyWhileThatHolds(t *testing.T) {
	run(t, channel.Description{KeyLife: time.Minute}, func(r rig) {
		r.failures = []error{errLost}
		r.send(outbox.Item{To: "a", Text: "one\ntwo"}, outbox.Sent)
		if a := r.attempts; len(a) != 3 || a[0].Key != a[1].Key || a[1].Key == a[2].Key || len(a[0].Key) > 25 {
			t.Fatalf("got %+v", a)
		}
		r.failures = []error{errLost, &channel.Error{Outcome: channel.Later, Err: errors.New("busy"), Wait: time.Hour}}
		if r.send(outbox.Item{To: "a", Text: "three"}, outbox.Unknown); len(r.attempts) != 5 {
			t.Fatalf("got %+v", r.attempts)
		}
	})
}

func TestAnOutageLeavesOneSendInDoubtAndHoldsTheRest(t *testing.T) {
	run(t, channel.Description{}, func(r rig) {
		r.failures, r.downFor = []error{errBadGateway}, time.Hour
		r.send(outbox.Item{To: "a", Text: "one"}, outbox.Unknown)
		r.send(outbox.Item{To: "b", Text: "two"}, outbox.Sent)
		if len(r.attempts) != 2 || r.times[1] < time.Hour {
			t.Fatalf("got %+v at %v", r.attempts, r.times)
		}
	})
}

func TestRatesAndWaitsAreHonoured(t *testing.T) {
	rate := func(string) channel.Rate { return channel.Rate{Every: time.Second, Burst: 2} }
	run(t, channel.Description{ChatRate: rate}, func(r rig) {
		r.send(outbox.Item{To: "a", Text: "a\nb\nc\nd"}, outbox.Sent)
		r.failures = []error{&channel.Error{Outcome: channel.Later, Err: errors.New("global"), Wait: 10 * time.Second, AllChats: true}}
		_, err := r.Enqueue(outbox.Item{To: "b", Text: "e"})
		Check(t, err)
		synctest.Wait()
		r.send(outbox.Item{To: "c", Text: "f"}, outbox.Sent)
		synctest.Wait()
		if s := time.Second; !slices.Equal(r.times[:6], []time.Duration{0, 0, s, 2 * s, 2 * s, 12 * s}) {
			t.Fatalf("got %v", r.times)
		}
	})
}

func TestKeysTransactionsAndRetry(t *testing.T) {
	run(t, channel.Description{}, func(r rig) {
		_ = r.db.Write(func(tx *store.Tx) error {
			_, err := r.EnqueueIn(tx, outbox.Item{To: "a", Text: "undone"})
			return errors.Join(err, errors.New("roll back"))
		})
		r.failures = []error{nil, errors.New("forbidden")}
		failed := r.send(outbox.Item{Key: "k", To: "a", Text: "one\ntwo\nthree"}, outbox.Failed)
		_, err := r.Retry(failed.ID)
		Check(t, err)
		again := r.send(outbox.Item{Key: "k", To: "a", Text: "other"}, outbox.Sent)
		if !slices.Equal(again.MessageIDs, []string{"one", "two", "three"}) || len(r.attempts) != 4 {
			t.Fatalf("got %+v after %+v", again, r.attempts)
		}
	})
}

func TestPartsFollowAReplyAndButtonsStayWithText(t *testing.T) {
	run(t, channel.Description{RepliesThread: true, Buttons: true, MaxFile: 10}, func(r rig) {
		r.send(outbox.Item{To: "a", ReplyTo: "7", Text: "one\ntwo", Files: []channel.File{{Data: []byte("x")}}, Buttons: [][]channel.Button{{{Label: "OK"}}}}, outbox.Sent)
		if a := r.attempts; a[2].Thread != "7" || string(a[2].File.Data) != "x" || a[1].Buttons == nil || a[2].Buttons != nil {
			t.Fatalf("got %+v", a)
		}
	})
}

func TestWebhookIsGuardedAndRetried(t *testing.T) {
	got := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if got <- r.URL.Path + r.Header.Get("Authorization") + r.Header.Get("Idempotency-Key") + string(body); len(got) == 1 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer server.Close()
	r, item := rig{Outbox: New(t, "").App.Outbox, t: t}, outbox.Item{Webhook: server.URL + "/private", Body: []byte(`{"a":1}`)}
	Contains(t, r.send(item, outbox.Failed).Error, "on this machine")
	r.Webhooks = func() (*rest.Client, string) { return rest.Over(server.Client().Transport), "token" }
	Lacks(t, r.send(item, outbox.Sent).To, "private")
	first := <-got
	if Contains(t, first, "/privateBearer token", `{"a":1}`); first != <-got {
		t.Fatal("the retry differs")
	}
}
