// Package cdp speaks the Chrome DevTools Protocol, over a pipe or a WebSocket.
package cdp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/coder/websocket"
	"github.com/segmentio/encoding/json"
)

const maxMessage = 256 << 20

// ErrClosed says that the browser has gone.
var ErrClosed = errors.New("the browser has closed; the next call starts it again")

// Params are a command's parameters.
type Params = map[string]any

// Event is something that the browser reports by itself.
type Event struct {
	Session, Method string
	Params          json.RawMessage
}

// Error is the browser's refusal of a command.
type Error struct {
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

type message struct {
	ID      int64           `json:"id"`
	Session string          `json:"sessionId"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
	Result  json.RawMessage `json:"result"`
	Error   *Error          `json:"error"`
}

// Conn is one connection to a browser. It is safe for concurrent use.
type Conn struct {
	read  func() ([]byte, error)
	write func([]byte) error
	close func()
	done  chan struct{}

	writing sync.Mutex
	mu      sync.Mutex
	lastID  int64
	waiting map[int64]chan message
}

// OverPipe returns the connection to a browser that was started with --remote-debugging-pipe.
func OverPipe(to io.WriteCloser, from io.ReadCloser) *Conn {
	messages := bufio.NewReaderSize(from, 64<<10)
	return &Conn{
		read: func() ([]byte, error) {
			data, err := messages.ReadBytes(0)
			return data[:max(0, len(data)-1)], err
		},
		write: func(data []byte) error {
			_, err := to.Write(append(data, 0))
			return err
		},
		close: func() { to.Close(); from.Close() },
		done:  make(chan struct{}), waiting: map[int64]chan message{},
	}
}

// Dial connects to a running browser's WebSocket.
func Dial(ctx context.Context, client *http.Client, url string) (*Conn, error) {
	socket, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // the library owns the body
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(maxMessage)
	return &Conn{
		read: func() ([]byte, error) {
			_, data, err := socket.Read(context.Background())
			return data, err
		},
		write: func(data []byte) error { return socket.Write(context.Background(), websocket.MessageText, data) },
		close: func() { _ = socket.CloseNow() },
		done:  make(chan struct{}), waiting: map[int64]chan message{},
	}, nil
}

// Listen delivers replies and events until the connection ends. Events come in
// order, and handle must not wait for a reply.
func (c *Conn) Listen(handle func(Event)) {
	defer close(c.done)
	defer c.close()
	for {
		data, err := c.read()
		if err != nil {
			return
		}
		var m message
		if _, err := json.Parse(data, &m, json.ZeroCopy); err != nil {
			continue
		}
		if m.Method != "" {
			handle(Event{m.Session, m.Method, m.Params})
			continue
		}
		c.mu.Lock()
		reply := c.waiting[m.ID]
		c.mu.Unlock()
		if reply != nil {
			reply <- m
		}
	}
}

// Done is closed once the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Close ends the connection.
func (c *Conn) Close() { c.close() }

// Call runs a command in a session, or in the browser for "", and decodes its result into out unless that is nil.
func (c *Conn) Call(ctx context.Context, session, method string, params Params, out any) error {
	reply := make(chan message, 1)
	id, err := c.send(session, method, params, reply)
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, id)
	}()
	if err != nil {
		return err
	}
	select {
	case m := <-reply:
		if m.Error != nil {
			return m.Error
		}
		if out == nil {
			return nil
		}
		return json.Unmarshal(m.Result, out)
	case <-c.done:
		return ErrClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Send runs a command whose reply does not matter. A session runs its commands in order.
func (c *Conn) Send(session, method string, params Params) {
	_, _ = c.send(session, method, params, nil) // the next Call reports a closed connection
}

func (c *Conn) send(session, method string, params Params, reply chan message) (int64, error) {
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	if reply != nil {
		c.waiting[id] = reply
	}
	c.mu.Unlock()
	data, err := json.Marshal(struct {
		ID      int64  `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  Params `json:"params,omitempty"`
	}{id, session, method, params})
	if err != nil {
		return id, err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.write(data) != nil {
		return id, ErrClosed
	}
	return id, nil
}
