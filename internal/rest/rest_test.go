package rest_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chela/chela/internal/rest"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// scripted is a transport that gives each status in turn, for tests on a fake clock.
type scripted struct {
	statuses []int
	header   http.Header
	asked    int
}

func (s *scripted) RoundTrip(request *http.Request) (*http.Response, error) {
	s.asked++
	return &http.Response{StatusCode: s.statuses[s.asked-1], Header: s.header, Body: http.NoBody, Request: request}, nil
}

func TestJSONGoesBothWays(t *testing.T) {
	link := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"heard":%q}`, fmt.Sprint(r.Method, r.Header["Authorization"], r.Header["Content-Type"], string(body)))
	})
	var reply struct{ Heard string }
	err := rest.New(nil).Do(t.Context(), rest.Request{URL: link, Bearer: "k", JSON: []int{1}}, &reply)
	if err != nil || reply.Heard != "POST[Bearer k] [application/json][1]" {
		t.Fatal(reply, err)
	}
}

func TestRetries(t *testing.T) {
	for name, c := range map[string]struct {
		scripted
		retries, wantAsked int
		least              time.Duration
		fails              bool
	}{
		"none by default":    {scripted{statuses: []int{503}}, 0, 1, 0, true},
		"backs off":          {scripted{statuses: []int{503, 408, 200}}, 3, 3, time.Second, false},
		"gives up":           {scripted{statuses: []int{500, 500}}, 1, 2, 0, true},
		"not for a refusal":  {scripted{statuses: []int{401}}, 3, 1, 0, true},
		"seconds":            {scripted{statuses: []int{429, 200}, header: http.Header{"Retry-After": {"7"}}}, 1, 2, 7 * time.Second, false},
		"milliseconds first": {scripted{statuses: []int{429, 200}, header: http.Header{"Retry-After": {"900"}, "Retry-After-Ms": {"2500.5"}}}, 1, 2, 2 * time.Second, false},
		"a date":             {scripted{statuses: []int{429, 200}, header: http.Header{"Retry-After": {"Sat, 01 Jan 2000 00:00:09 GMT"}}}, 1, 2, 9 * time.Second, false},
		"too long a wait":    {scripted{statuses: []int{429}, header: http.Header{"Retry-After": {"900"}}}, 1, 1, 0, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			started := time.Now()
			err := rest.Over(&c.scripted).Do(t.Context(), rest.Request{URL: "http://service.invalid", Retries: c.retries}, nil)
			if took := time.Since(started); (err != nil) != c.fails || c.asked != c.wantAsked || took < c.least {
				t.Errorf("%s: asked %d times in %v: %v", name, c.asked, took, err)
			}
		})
	}
}

func TestErrorsGiveTheServicesWordsAndNoCredential(t *testing.T) {
	for body, want := range map[string]string{
		`{"error":{"message":"bad"}}`:           "HTTP 400: bad",
		`{"detail":{"error":"bad"}}`:            "HTTP 400: bad",
		`[{"error":"bad"}]`:                     "HTTP 400: bad",
		`<html>gateway</html>`:                  "HTTP 400: Bad Request",
		``:                                      "HTTP 400: Bad Request",
		`bearer-0123456789, header-0123456789?`: "HTTP 400: [secret:key], [secret:x-api-key]?",
	} {
		link := serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, http.StatusBadRequest) })
		request := rest.Request{URL: link, Bearer: "bearer-0123456789", Header: map[string]string{"x-api-key": "header-0123456789"}}
		if err := rest.New(nil).Do(t.Context(), request, nil); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", body, err, want)
		}
	}
	dropped := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for _, link := range []string{dropped + "/botTOKEN", "http://a b/botTOKEN"} {
		if err := rest.New(nil).Do(t.Context(), rest.Request{URL: link}, nil); err == nil || strings.Contains(err.Error(), "TOKEN") {
			t.Error(err)
		}
	}
}

func TestAnotherOriginGetsNothingOfOurs(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "other ", r.Header) })
	link := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusTemporaryRedirect) })
	client := rest.New(nil)
	reply, err := client.Bytes(t.Context(), rest.Request{URL: link + "/SECRET", Bearer: "SECRET", Header: map[string]string{"X-Key": "SECRET"}})
	if err != nil || !bytes.HasPrefix(reply.Body, []byte("other")) || bytes.Contains(reply.Body, []byte("SECRET")) {
		t.Fatalf("%s, %v", reply.Body, err)
	}
	for _, request := range []rest.Request{{URL: link, JSON: "SECRET"}, {URL: link, SameOrigin: true}} {
		if reply, err := client.Bytes(t.Context(), request); err == nil {
			t.Errorf("%+v reached %s", request, reply.Body)
		}
	}
	if got := client.Location(t.Context(), link); got != other {
		t.Errorf("the location is %q", got)
	}
}

func TestLimitsCoverTheBody(t *testing.T) {
	link := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, strings.Repeat("x", 10_000))
		<-r.Context().Done()
	})
	client := rest.New(nil)
	if _, err := client.Bytes(t.Context(), rest.Request{URL: link, MaxBytes: 100}); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Error(err)
	}
	if _, err := client.Bytes(t.Context(), rest.Request{URL: link, Timeout: 50 * time.Millisecond}); !errors.Is(err, context.DeadlineExceeded) || !rest.Temporary(err) {
		t.Error(err)
	}
}
