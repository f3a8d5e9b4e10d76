package plugin

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela/chela/internal/launch"
	"github.com/chela/chela/internal/netguard"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/version"
)

const (
	maxMessage = 32 << 20
	keptErrors = 600
	// farewell is how long a server has to end by itself once its input is closed.
	farewell = 300 * time.Millisecond
	// handshakeVersion opens with initialize. Many servers stall or crash on the newer first request.
	handshakeVersion = "2025-11-25"
)

// link is one connection to a server, and its process if it has one.
type link struct {
	session *mcp.ClientSession
	// life ends when the link does, from either side.
	life context.Context
	end  context.CancelFunc
	// work counts the goroutines that the link owns.
	work sync.WaitGroup
	// finished is closed once a process has ended and said all.
	finished chan struct{}

	mu     sync.Mutex
	stderr string
	exit   string
}

// close ends the link and waits until its process is gone.
func (l *link) close() {
	l.end()
	l.work.Wait()
}

// lastWords says how the process ended and what it last wrote to standard error.
func (l *link) lastWords() string {
	if l.finished != nil {
		select {
		case <-l.finished:
		case <-time.After(farewell):
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.TrimSpace(l.exit + "\n" + l.stderr)
}

// Write keeps the end of standard error.
func (l *link) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stderr = text.Tail(l.stderr+string(data), keptErrors)
	return len(data), nil
}

// dial connects. The link outlives ctx, which only bounds the handshake.
func (s *server) dial(ctx context.Context) (*link, error) {
	transports := []string{s.settings.Transport}
	if s.settings.URL != "" && s.settings.Transport == "" {
		transports = []string{"http", "sse"}
	}
	var first error
	for _, transport := range transports {
		l, err := s.handshake(ctx, transport, handshakeVersion)
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && (refusal.Code == mcp.CodeUnsupportedProtocolVersion || refusal.Code == jsonrpc.CodeMethodNotFound) {
			l, err = s.handshake(ctx, transport, "")
		}
		if err == nil || ctx.Err() != nil {
			return l, err
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func (s *server) handshake(ctx context.Context, kind, protocol string) (_ *link, err error) {
	l := &link{}
	l.life, l.end = context.WithCancel(s.life)
	defer context.AfterFunc(ctx, l.end)()
	var transport mcp.Transport
	switch {
	case s.settings.URL == "":
		transport, err = s.start(l)
	case kind == "sse":
		transport = &mcp.SSEClientTransport{Endpoint: s.settings.URL, HTTPClient: s.httpClient(l), MaxEventSize: maxMessage}
	default:
		transport = &mcp.StreamableClientTransport{Endpoint: s.settings.URL, HTTPClient: s.httpClient(l), MaxEventSize: maxMessage, DisableStandaloneSSE: true}
	}
	if err == nil {
		client := mcp.NewClient(&mcp.Implementation{Name: "chela", Version: version.String()}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
		l.session, err = client.Connect(l.life, transport, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
	}
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if words := l.lastWords(); words != "" {
			err = fmt.Errorf("%w\n%s", err, words)
		}
		l.close()
		return nil, err
	}
	l.work.Go(func() {
		defer l.end()
		_ = l.session.Wait() // the calls in flight report why it ended
	})
	l.work.Go(func() {
		<-l.life.Done()
		l.session.Close()
	})
	return l, nil
}

// start runs the server's program, with the link as its owner.
func (s *server) start(l *link) (mcp.Transport, error) {
	spec, err := s.launchSpec()
	if err != nil {
		return nil, err
	}
	theirIn, in, inErr := os.Pipe()
	out, theirOut, outErr := os.Pipe()
	stderr, theirErr, errErr := os.Pipe()
	var process *launch.Process
	if err = errors.Join(inErr, outErr, errErr); err == nil {
		process, err = s.launcher.Start(spec, theirIn, theirOut, theirErr)
	}
	closeAll(theirIn, theirOut, theirErr)
	if err != nil {
		closeAll(in, out, stderr)
		return nil, fmt.Errorf("%s: %w", s.settings.Command, err)
	}
	messages, relay := io.Pipe()
	l.finished = make(chan struct{})
	l.work.Go(func() { relay.CloseWithError(copyMessages(relay, out)) })
	l.work.Go(func() {
		defer close(l.finished)
		drained := make(chan struct{})
		go func() {
			defer close(drained)
			_, _ = io.Copy(l, stderr) // it ends with the pipe
		}()
		exit := process.Wait()
		// A child may still hold the pipes open.
		_ = errors.Join(out.SetReadDeadline(time.Now().Add(farewell)), stderr.SetReadDeadline(time.Now().Add(farewell/2)))
		<-drained
		l.mu.Lock()
		defer l.mu.Unlock()
		l.exit = fmt.Sprintf("It exited with code %d.", exit.Code)
	})
	l.work.Go(func() {
		<-l.life.Done()
		closeAll(in, messages)
		select {
		case <-l.finished:
		case <-time.After(farewell):
		}
		process.Kill()
		closeAll(out, stderr)
	})
	return &mcp.IOTransport{Reader: messages, Writer: in, MaxLineLength: maxMessage}, nil
}

func closeAll(files ...io.Closer) {
	for _, file := range files {
		file.Close()
	}
}

// copyMessages passes over the banners and log lines that servers print among their messages.
func copyMessages(to io.Writer, from io.Reader) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		if !bytes.HasPrefix(line, []byte("{")) || !bytes.Contains(line, []byte(`"jsonrpc"`)) {
			continue
		}
		if _, err := to.Write(append(line[:len(line):len(line)], '\n')); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a message is over the limit of %s", text.Size(maxMessage))
	}
	return nil
}

func (s *server) launchSpec() (launch.Spec, error) {
	settings := s.settings
	spec := launch.Spec{Args: append([]string{settings.Command}, settings.Args...), Env: environment(s.cfg, settings.Env), Dir: settings.Cwd}
	if err := os.MkdirAll(dataDir(s.cfg, idOf(s.plugin)), 0o700); err != nil {
		return spec, err
	}
	if _, err := os.Stat(spec.Dir); err != nil {
		return spec, fmt.Errorf("its working directory: %w", err)
	}
	if filepath.IsAbs(settings.Command) {
		spec.Path = settings.Command
		return spec, nil
	}
	dirs := filepath.SplitList(cmp.Or(string(settings.Env["PATH"]), s.cfg.Getenv("PATH")))
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, settings.Command)); err == nil && filepath.IsAbs(dir) {
			spec.Path = path
			return spec, nil
		}
	}
	return spec, fmt.Errorf("there is no program %s in %s", settings.Command, strings.Join(dirs, ":"))
}

func (s *server) httpClient(l *link) *http.Client {
	address, _ := url.Parse(s.settings.URL) // it has been validated
	base := netguard.NewTransport(s.cfg.Getenv)
	l.work.Go(func() {
		<-l.life.Done()
		base.CloseIdleConnections()
	})
	return &http.Client{Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
		// Neither a redirect nor an endpoint that the server names may take the headers elsewhere.
		if request.URL.Scheme != address.Scheme || request.URL.Host != address.Host {
			return nil, fmt.Errorf("the server points to another origin, %s", request.URL.Host)
		}
		ctx, cancel := context.WithCancel(request.Context())
		stop := context.AfterFunc(l.life, func() { time.AfterFunc(farewell, cancel) })
		request = request.Clone(ctx)
		for name, value := range s.settings.Headers {
			request.Header.Set(name, string(value))
		}
		response, err := base.RoundTrip(request)
		release := func() { stop(); cancel() }
		if err != nil {
			release()
			return nil, err
		}
		response.Body = releasingBody{response.Body, release}
		if !strings.Contains(response.Header.Get("Content-Type"), "event-stream") {
			response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
		}
		return response, nil
	})}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// releasingBody frees a request's context with its reply.
type releasingBody struct {
	io.ReadCloser
	release func()
}

func (b releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
