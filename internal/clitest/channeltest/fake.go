package channeltest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/chela/chela/internal/apptest"
)

// Fake is the frame of a fake service that has a REST API and a WebSocket under /socket/.
type Fake struct {
	*http.ServeMux
	URL    string
	Faults Faults

	tb      testing.TB
	sockets chan *Socket
	mu      sync.Mutex
	calls   []string
	shown   map[string][]string
	keys    map[string]int
}

// NewFake starts a fake. admit sees each request first, and answers those that it does not let through.
func NewFake(tb testing.TB, admit func(http.ResponseWriter, *http.Request) bool) *Fake {
	f := &Fake{ServeMux: http.NewServeMux(), tb: tb, sockets: make(chan *Socket, 100), shown: map[string][]string{}, keys: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/socket/") {
			if conn, err := websocket.Accept(w, r, nil); err == nil {
				f.sockets <- &Socket{conn, r.URL, tb}
			}
			return
		}
		body := Body(r)
		if r.Header.Get("Content-Type") == "application/x-www-form-urlencoded" {
			body, _ = url.QueryUnescape(body) // the handler refuses a bad form
		}
		f.mu.Lock()
		f.calls = append(f.calls, r.Method+" "+r.URL.RequestURI()+" "+body)
		f.mu.Unlock()
		if admit(w, r) {
			f.ServeHTTP(w, r)
		}
	}))
	tb.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	f.URL = server.URL
	return f
}

// Body returns a request's body, and leaves it to be read again.
func Body(r *http.Request) string {
	body, _ := io.ReadAll(r.Body) // one that is cut short is refused for what it lacks
	r.Body = io.NopCloser(bytes.NewReader(body))
	return string(body)
}

// Can adds routes with fixed replies, one a line: "PATTERN | required parameters | reply". URL in a reply is the fake's.
func (f *Fake) Can(routes string, answer func(w http.ResponseWriter, reply string), lacks func(w http.ResponseWriter, parameter string)) {
	for line := range strings.Lines(strings.TrimSpace(routes)) {
		columns := strings.SplitN(line, "|", 3)
		f.HandleFunc(strings.TrimSpace(columns[0]), func(w http.ResponseWriter, r *http.Request) {
			var members map[string]any
			_ = json.Unmarshal([]byte(Body(r)), &members) // or it is a form
			for name := range strings.FieldsSeq(columns[1]) {
				if _, given := members[name]; !given && r.FormValue(name) == "" && (r.MultipartForm == nil || r.MultipartForm.File[name] == nil) {
					lacks(w, name)
					return
				}
			}
			answer(w, strings.ReplaceAll(strings.TrimSpace(columns[2]), "URL", f.URL))
		})
	}
}

// Calls returns the requests that hold a text, each as "METHOD URI BODY".
func (f *Fake) Calls(holding string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.calls), func(call string) bool { return !strings.Contains(call, holding) })
}

// Show adds a message to a chat, unless its key has been seen, and returns the message's number.
func (f *Fake) Show(to, key, text string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if key == "" || f.keys[key] == 0 {
		f.shown[to] = append(f.shown[to], text)
		f.keys[key] = len(f.shown[to])
	}
	return f.keys[key]
}

// Received returns the texts that a chat shows.
func (f *Fake) Received(to string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.shown[to])
}

// Await waits for a request that holds a text.
func (f *Fake) Await(holding string) {
	f.tb.Helper()
	apptest.Eventually(f.tb, "a request holds "+holding, func() bool { return len(f.Calls(holding)) > 0 })
}

// SocketURL is where a client connects.
func (f *Fake) SocketURL(name string) string {
	return "ws" + strings.TrimPrefix(f.URL, "http") + "/socket/" + name
}

// Socket waits for the next connection.
func (f *Fake) Socket() *Socket {
	f.tb.Helper()
	apptest.Eventually(f.tb, "the bot connects", func() bool { return len(f.sockets) > 0 })
	socket := <-f.sockets
	f.tb.Cleanup(func() { _ = socket.CloseNow() })
	return socket
}

// Socket is the service's end of a connection, on which a test plays the service.
type Socket struct {
	*websocket.Conn
	URL *url.URL
	tb  testing.TB
}

// Say writes a frame of text.
func (s *Socket) Say(format string, args ...any) {
	s.tb.Helper()
	apptest.Check(s.tb, s.Write(s.tb.Context(), websocket.MessageText, fmt.Appendf(nil, format, args...)))
}

// Hear returns the next frame that holds a text, or "" if the bot hangs up first.
func (s *Socket) Hear(holding string) string {
	s.tb.Helper()
	ctx, cancel := context.WithTimeout(s.tb.Context(), 30*time.Second)
	defer cancel()
	for {
		_, frame, err := s.Read(ctx)
		apptest.Check(s.tb, ctx.Err())
		if err != nil || strings.Contains(string(frame), holding) {
			return string(frame)
		}
	}
}
