package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/segmentio/encoding/json"

	"github.com/chela/chela/internal/dispatch"
	"github.com/chela/chela/internal/text"
)

const (
	maxMessage = dispatch.MaxArgs + 1<<20
	// lastAnswers is how long requests in flight may take once the input has ended.
	lastAnswers = time.Second
)

// ServeStdio serves one client until its input ends or the context does.
func ServeStdio(ctx context.Context, server *mcp.Server, in io.Reader, out io.Writer) error {
	link := &stdio{out: out, incoming: make(chan jsonrpc.Message), closed: make(chan struct{})}
	defer link.Close()
	defer context.AfterFunc(ctx, func() { link.Close() })()
	go link.listen(bufio.NewReaderSize(in, 64<<10))
	err := server.Run(context.WithoutCancel(ctx), link)
	select {
	case <-link.closed:
		return nil
	default:
		return err
	}
}

// stdio is a transport of one JSON message a line. Unlike the SDK's, it answers a
// bad or oversized line with an error and goes on, so the client's jobs survive it.
type stdio struct {
	incoming   chan jsonrpc.Message
	unanswered atomic.Int64
	closed     chan struct{}
	closing    sync.Once

	writing sync.Mutex
	out     io.Writer
}

func (s *stdio) Connect(context.Context) (mcp.Connection, error) { return s, nil }

func (s *stdio) SessionID() string { return "" }

func (s *stdio) Close() error {
	s.closing.Do(func() { close(s.closed) })
	return nil
}

func (s *stdio) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-s.incoming:
		return message, nil
	case <-s.closed:
		return nil, io.EOF
	}
}

func (s *stdio) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	if _, answers := message.(*jsonrpc.Response); answers {
		defer s.unanswered.Add(-1)
	}
	return s.writeLine(line)
}

func (s *stdio) writeLine(line []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err := s.out.Write(append(line, '\n'))
	return err
}

func (s *stdio) listen(in *bufio.Reader) {
	defer s.Close()
	for ended := false; !ended; {
		line, size, err := readLine(in)
		ended = err != nil
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if size > maxMessage {
			s.refuse(line, jsonrpc.CodeInvalidRequest, "the message is over the limit of "+text.Size(dispatch.MaxArgs))
		} else if message, err := jsonrpc.DecodeMessage(line); err != nil {
			s.refuse(line, jsonrpc.CodeParseError, "expected one JSON-RPC message a line: "+text.Shorten(err.Error(), 200))
		} else if !s.deliver(message) {
			return
		}
	}
	for limit := time.Now().Add(lastAnswers); s.unanswered.Load() > 0 && time.Now().Before(limit); {
		time.Sleep(time.Millisecond)
	}
}

func (s *stdio) deliver(message jsonrpc.Message) bool {
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		s.unanswered.Add(1)
	}
	select {
	case s.incoming <- message:
		return true
	case <-s.closed:
		return false
	}
}

// readLine returns a line and its size. Of an oversized line it keeps the start and the end.
func readLine(in *bufio.Reader) (line []byte, size int, err error) {
	for {
		part, err := in.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if size += len(part); size <= maxMessage || !more {
			line = append(line, part...)
		}
		if !more {
			return line, size, err
		}
	}
}

// refuse answers a line that cannot be served, under its id if that can be found.
func (s *stdio) refuse(line []byte, code int, message string) {
	id := []byte("null")
	for tokens, next := json.NewTokenizer(line), false; tokens.Next(); {
		if next && tokens.Delim == 0 {
			id = tokens.Value
			break
		}
		next = next && tokens.Delim == ':' || tokens.Depth == 1 && tokens.IsKey && string(tokens.Value) == `"id"`
	}
	_ = s.writeLine(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, id, code, json.Escape(message))) // a broken output ends the session at the next answer
}
