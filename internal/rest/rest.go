// Package rest is the one small HTTP client that all vendors' APIs share: proxy,
// timeout, retries with Retry-After, a size cap, and errors that never show a credential.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/chela/chela/internal/netguard"
	"github.com/chela/chela/internal/secret"
	"github.com/chela/chela/internal/text"
)

const (
	defaultTimeout  = 30 * time.Second
	defaultMaxBytes = 16 << 20
	userAgent       = "chela"
	maxErrorBody    = 64 << 10
	// longestPause is the most that a retry waits. A service that asks for more gets its error reported.
	longestPause = 30 * time.Second
	firstPause   = 500 * time.Millisecond
)

// Client sends requests to services that the user chose. It is safe for concurrent use.
type Client struct {
	// HTTP may be given another Transport, such as a guarded one or a test's.
	HTTP *http.Client
}

// New returns a client that honours the proxy variables.
func New(getenv func(string) string) *Client { return Over(netguard.NewTransport(getenv)) }

// Over returns a client that uses a transport.
func Over(transport http.RoundTripper) *Client {
	return &Client{&http.Client{Transport: transport, CheckRedirect: checkRedirect}}
}

// sameOrigin marks the context of a request that must not be redirected to another origin.
type sameOrigin struct{}

// checkRedirect sends nothing of ours to another origin. Vendors put keys under many header
// names and in bodies, so headers are dropped, and a body is not sent on at all.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	if first := via[0].URL; next.URL.Host == first.Host && next.URL.Scheme == first.Scheme {
		return nil
	}
	if next.ContentLength != 0 || next.Context().Value(sameOrigin{}) != nil {
		return http.ErrUseLastResponse
	}
	next.Header = http.Header{"User-Agent": {userAgent}}
	return nil
}

// Location returns where a URL redirects to, without going there. It is "" if that cannot be learnt.
func (c *Client) Location(ctx context.Context, link string) string {
	_, err := c.Bytes(ctx, Request{Method: http.MethodHead, URL: link, SameOrigin: true})
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Header.Get("Location")
	}
	return ""
}

// Request describes one call.
type Request struct {
	// Method defaults to POST if there is a body, and otherwise to GET.
	Method string
	URL    string
	Header map[string]string
	// Bearer, if set, becomes the Authorization header.
	Bearer string
	// JSON, if set, is encoded as the body. Otherwise Body is sent as ContentType, by default JSON.
	JSON        any
	Body        []byte
	ContentType string
	// Timeout covers the whole call, retries and the reply's body included. Default 30 s; negative is none.
	Timeout time.Duration
	// Retries is how often a temporary failure is tried again. Set it only where a repeat does no harm.
	Retries int
	// MaxBytes caps a reply that is read whole. Default 16 MB.
	MaxBytes int64
	// SameOrigin makes a redirect to another origin a StatusError, as it always is for a request with a body.
	SameOrigin bool
}

// StatusError is a reply with a status other than 2xx.
type StatusError struct {
	Status int
	Header http.Header
	Body   []byte
	// RetryAfter is how long the service asked us to wait, or 0.
	RetryAfter time.Duration
}

func (e *StatusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", e.Status, e.Message()), ": ")
}

// Message returns the service's own words, wherever its body keeps them.
func (e *StatusError) Message() string {
	var body any
	if json.Unmarshal(e.Body, &body) != nil && bytes.HasPrefix(bytes.TrimSpace(e.Body), []byte("<")) {
		return http.StatusText(e.Status)
	}
	return text.Shorten(cmp.Or(strings.TrimSpace(cmp.Or(MessageIn(body), string(e.Body))), http.StatusText(e.Status)), 500)
}

// MessageIn finds the words in a decoded error: a string, or a list or object that holds one.
func MessageIn(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case []any:
		if len(value) > 0 {
			return MessageIn(value[0])
		}
	case map[string]any:
		for _, key := range []string{"error", "detail", "message", "description", "msg"} {
			if found := MessageIn(value[key]); found != "" {
				return found
			}
		}
	}
	return ""
}

// Temporary reports whether the same request may succeed later.
func Temporary(err error) bool {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Status == http.StatusRequestTimeout || status.Status == http.StatusTooManyRequests || status.Status >= 500
	}
	_, refused := errors.AsType[*netguard.Refused](err)
	_, transport := errors.AsType[*TransportError](err)
	return transport && !refused && !errors.Is(err, context.Canceled)
}

// TransportError is a request that got no whole reply. It names the host alone, since a URL may hold a token.
type TransportError struct {
	Host string
	Err  error
}

func (e *TransportError) Error() string { return "no reply from " + e.Host + ": " + e.Err.Error() }

func (e *TransportError) Unwrap() error { return e.Err }

// Do sends a request and decodes the JSON reply into out, unless that is nil.
func (c *Client) Do(ctx context.Context, request Request, out any) error {
	reply, err := c.Bytes(ctx, request)
	if err != nil || out == nil {
		return err
	}
	if err := json.Unmarshal(reply.Body, out); err != nil {
		return fmt.Errorf("the reply is not the JSON that was expected: %s", text.Shorten(err.Error(), 200))
	}
	return nil
}

// Reply is a 2xx reply, read whole.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Bytes sends a request and reads the reply.
func (c *Client) Bytes(ctx context.Context, request Request) (Reply, error) {
	response, err := c.Stream(ctx, request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	limit := cmp.Or(request.MaxBytes, defaultMaxBytes)
	body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if err != nil {
		return Reply{}, &TransportError{response.Request.URL.Host, err}
	}
	if int64(len(body)) > limit {
		return Reply{}, fmt.Errorf("the reply is over the limit of %s", text.Size(limit))
	}
	return Reply{response.StatusCode, response.Header, body}, nil
}

// Stream sends a request and returns a 2xx reply with its body open. The caller closes that.
func (c *Client) Stream(ctx context.Context, request Request) (response *http.Response, err error) {
	if request.JSON != nil {
		if request.Body, err = json.Marshal(request.JSON); err != nil {
			return nil, err
		}
	}
	if request.SameOrigin {
		ctx = context.WithValue(ctx, sameOrigin{}, true)
	}
	cancel := func() {}
	if request.Timeout >= 0 {
		ctx, cancel = context.WithTimeout(ctx, cmp.Or(request.Timeout, defaultTimeout))
	}
	for attempt := 0; ; attempt++ {
		if response, err = c.send(ctx, request); err == nil {
			response.Body = cancelOnClose{response.Body, cancel}
			return response, nil
		}
		if attempt >= request.Retries || !Temporary(err) || !pause(ctx, err, attempt) {
			cancel()
			return nil, err
		}
	}
}

// pause waits before a retry, and reports false if there is no time for one.
func pause(ctx context.Context, err error, attempt int) bool {
	wait := min(firstPause<<min(attempt, 6), longestPause)
	wait -= rand.N(wait / 4)
	if status, ok := errors.AsType[*StatusError](err); ok && status.RetryAfter > 0 {
		wait = status.RetryAfter
	}
	if deadline, ok := ctx.Deadline(); wait > longestPause || ok && time.Until(deadline) < wait {
		return false
	}
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *Client) send(ctx context.Context, request Request) (*http.Response, error) {
	method := http.MethodGet
	if request.Body != nil {
		method = http.MethodPost
	}
	outgoing, err := http.NewRequestWithContext(ctx, cmp.Or(request.Method, method), request.URL, bytes.NewReader(request.Body))
	if err != nil {
		return nil, errors.New("the service's URL is malformed") // the library's message would repeat it
	}
	outgoing.Header.Set("User-Agent", userAgent)
	if request.Body != nil {
		outgoing.Header.Set("Content-Type", cmp.Or(request.ContentType, "application/json"))
	}
	if request.Bearer != "" {
		outgoing.Header.Set("Authorization", "Bearer "+request.Bearer)
	}
	for name, value := range request.Header {
		outgoing.Header.Set(name, value)
	}
	response, err := c.HTTP.Do(outgoing)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, &TransportError{outgoing.URL.Host, withURL.Err}
	}
	if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // the status says enough without it
	return nil, &StatusError{response.StatusCode, response.Header, request.mask(body), retryAfter(response.Header)}
}

// mask hides the request's credentials in an error's body: some services quote the key that they refuse.
func (r Request) mask(body []byte) []byte {
	credentials := map[string]string{"key": r.Bearer}
	for name, value := range r.Header {
		if secret.IsName(name) {
			credentials[name] = value[strings.LastIndexByte(value, ' ')+1:] // without a scheme such as "Bot"
		}
	}
	return []byte(secret.NewSet(credentials).Mask(string(body)))
}

func retryAfter(header http.Header) time.Duration {
	for _, wait := range []string{header.Get("Retry-After-Ms") + "ms", header.Get("Retry-After") + "s"} {
		if parsed, err := time.ParseDuration(wait); err == nil {
			return max(0, parsed)
		}
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(0, time.Until(at))
	}
	return 0
}

type cancelOnClose struct {
	io.ReadCloser
	cancel func()
}

func (c cancelOnClose) Close() error {
	defer c.cancel()
	return c.ReadCloser.Close()
}
