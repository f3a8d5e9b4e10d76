package daemon

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/chela/chela/tool"
)

const (
	maxRequest = 64 << 20
	lineTime   = 30 * time.Second
)

// Handler answers a request. Its context ends when the client hangs up.
type Handler func(context.Context, Request) tool.Result

// Serve answers requests that come with the key. It returns once the listener is closed and all are answered.
func Serve(listener net.Listener, key string, handle Handler) {
	var serving sync.WaitGroup
	defer serving.Wait()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, for now
			time.Sleep(100 * time.Millisecond)
			continue
		}
		serving.Go(func() { (&client{conn: conn, answers: make(chan answer, 1)}).serve(key, handle) })
	}
}

type client struct {
	conn    net.Conn
	answers chan answer
}

func (c *client) serve(key string, handle Handler) {
	defer c.conn.Close()
	in := json.NewDecoder(io.LimitReader(c.conn, maxRequest))
	var first opening
	if errors.Join(c.conn.SetReadDeadline(time.Now().Add(lineTime)), in.Decode(&first), c.conn.SetReadDeadline(time.Time{})) != nil ||
		subtle.ConstantTimeCompare([]byte(first.Key), []byte(key)) != 1 {
		return
	}
	ctx, hangUp := context.WithCancel(context.Background())
	go func() {
		defer hangUp()
		for next := (answer{}); in.Decode(&next) == nil; {
			select {
			case c.answers <- next:
			default:
			}
		}
	}()

	caller := &first.Caller
	caller.Patience, caller.TextOnly = first.Patience, first.TextOnly
	caller.Progress = func(message string) { c.send(notice{Progress: message}) }
	if first.CanAsk {
		caller.Approve = c.ask
	}
	result := handle(ctx, first.Request)
	details, _ := json.Marshal(result.Details) // the text is complete without them
	c.send(notice{Result: &outcome{result.Content, details, result.IsError, result.Untrusted, result.Code}})
}

// send is safe for concurrent use, since a line is one write. A client that does not read is dropped.
func (c *client) send(line notice) {
	if errors.Join(c.conn.SetWriteDeadline(time.Now().Add(lineTime)), json.NewEncoder(c.conn).Encode(line)) != nil {
		c.conn.Close()
	}
}

func (c *client) ask(ctx context.Context, question tool.Request) (tool.Decision, error) {
	c.send(notice{Ask: &question})
	select {
	case <-ctx.Done():
		return tool.Deny, context.Cause(ctx)
	case reply := <-c.answers:
		if reply.Error != "" {
			return tool.Deny, errors.New(reply.Error)
		}
		return reply.Decision, nil
	}
}
