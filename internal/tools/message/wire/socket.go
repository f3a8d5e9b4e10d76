package wire

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/chela/chela/internal/rest"
)

// maxFrame has room for Discord's description of a large server.
const maxFrame = 32 << 20

// Socket is a service's WebSocket, with the heartbeat that belongs to it.
type Socket struct {
	*websocket.Conn
	ctx     context.Context
	end     context.CancelCauseFunc
	beating sync.WaitGroup
}

// Dial connects. The socket works until the context ends, and must be dropped.
func Dial(ctx context.Context, client *rest.Client, link string) (*Socket, error) {
	dialing, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	conn, _, err := websocket.Dial(dialing, link, &websocket.DialOptions{HTTPClient: client.HTTP}) //nolint:bodyclose // the library closes it
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the URL holds a ticket
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the WebSocket: %w", err)
	}
	conn.SetReadLimit(maxFrame)
	socket := &Socket{Conn: conn}
	socket.ctx, socket.end = context.WithCancelCause(ctx)
	return socket, nil
}

// Next returns the next frame. With patience above zero, a longer silence breaks the connection.
func (s *Socket) Next(patience time.Duration) ([]byte, error) {
	if patience > 0 {
		defer time.AfterFunc(patience, func() { s.end(errors.New("the service has gone silent")) }).Stop()
	}
	_, frame, err := s.Read(s.ctx)
	if err != nil && s.ctx.Err() != nil {
		err = context.Cause(s.ctx)
	}
	return frame, err
}

// Send writes bytes as a binary frame, and anything else as JSON.
func (s *Socket) Send(value any) error {
	ctx, cancel := context.WithTimeout(s.ctx, 15*time.Second)
	defer cancel()
	if frame, ok := value.([]byte); ok {
		return s.Write(ctx, websocket.MessageBinary, frame)
	}
	return s.Write(ctx, websocket.MessageText, []byte(Text(value)))
}

// Heartbeat calls beat after the first pause, and then after each that it returns. An error breaks the connection.
func (s *Socket) Heartbeat(pause time.Duration, beat func(context.Context) (next time.Duration, err error)) {
	s.beating.Go(func() {
		for {
			select {
			case <-s.ctx.Done():
				return
			case <-time.After(pause):
			}
			var err error
			if pause, err = beat(s.ctx); err != nil {
				s.end(err)
				return
			}
		}
	})
}

// Drop closes the connection without a goodbye, which would end a session that could be resumed.
func (s *Socket) Drop() {
	_ = s.CloseNow() // it may be broken already
	s.end(nil)
	s.beating.Wait()
}
