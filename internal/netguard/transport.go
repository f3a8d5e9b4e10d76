package netguard

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"
)

// localLookupPatience bounds the look at local DNS behind a proxy, where there may be none.
const localLookupPatience = 2 * time.Second

// ProxyFor returns the function that picks a URL's proxy by the usual variables. It gives nil for none.
func ProxyFor(getenv func(string) string) func(*url.URL) (*url.URL, error) {
	get := func(name string) string {
		if getenv == nil {
			return ""
		}
		return cmp.Or(getenv(name), getenv(strings.ToLower(name)))
	}
	settings := httpproxy.Config{
		HTTPProxy: cmp.Or(get("HTTP_PROXY"), get("ALL_PROXY")), HTTPSProxy: cmp.Or(get("HTTPS_PROXY"), get("ALL_PROXY")), NoProxy: get("NO_PROXY"),
	}
	return settings.ProxyFunc()
}

// NewTransport returns an unguarded transport that honours the proxy variables,
// for services whose address the user or chela chose.
func NewTransport(getenv func(string) string) *http.Transport {
	proxyFor := sync.OnceValue(func() func(*url.URL) (*url.URL, error) { return ProxyFor(getenv) })
	return &http.Transport{
		Proxy:             func(request *http.Request) (*url.URL, error) { return proxyFor()(request.URL) },
		DialContext:       (&Guard{}).dial,
		ForceAttemptHTTP2: true, TLSHandshakeTimeout: 15 * time.Second,
		MaxIdleConns: 128, MaxIdleConnsPerHost: 32, IdleConnTimeout: 60 * time.Second, MaxResponseHeaderBytes: 1 << 20,
	}
}

// ProxyError is a failure to reach the proxy, or its refusal to connect.
type ProxyError struct{ Err error }

func (e *ProxyError) Error() string { return "the proxy failed: " + e.Err.Error() }

func (e *ProxyError) Unwrap() error { return e.Err }

func (g *Guard) dialProxy(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := g.dial(ctx, network, address)
	if err != nil {
		return nil, &ProxyError{err}
	}
	return conn, nil
}

// Transport checks every request that passes through it, so each hop of a redirect too.
type Transport struct {
	guard           *Guard
	direct, proxied *http.Transport
}

// Transport returns a guarded transport that honours the proxy variables.
func (g *Guard) Transport() *Transport {
	t := &Transport{g, NewTransport(nil), NewTransport(g.Getenv)}
	t.direct.Proxy, t.direct.DialContext, t.proxied.DialContext = nil, g.DialContext, g.dialProxy
	t.proxied.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
		if response.StatusCode != http.StatusOK {
			return &ProxyError{errors.New(response.Status)}
		}
		return nil
	}
	return t
}

// RoundTrip sends a request, unless its destination is refused.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	via, err := t.proxied.Proxy(request)
	if err == nil && via == nil {
		return t.direct.RoundTrip(request)
	}
	if err == nil {
		port := cmp.Or(request.URL.Port(), map[string]string{"https": "443"}[request.URL.Scheme], "80")
		err = t.guard.checkBehindProxy(request.Context(), net.JoinHostPort(request.URL.Hostname(), port))
	}
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	return t.proxied.RoundTrip(request)
}

// CloseIdleConnections closes the connections that are kept for reuse.
func (t *Transport) CloseIdleConnections() {
	t.direct.CloseIdleConnections()
	t.proxied.CloseIdleConnections()
}

// checkBehindProxy refuses what can be known here: an address, a local name, or a
// local DNS answer. A name that only the proxy can resolve passes.
func (g *Guard) checkBehindProxy(ctx context.Context, address string) error {
	host, port, err := splitAddress(address)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, localLookupPatience)
	defer cancel()
	_, err = g.Resolve(ctx, host, port)
	if refused, ok := errors.AsType[*Refused](err); ok {
		return refused
	}
	return nil
}

// Tunnel opens a checked TCP connection, through the proxy for HTTPS if there is one.
func (g *Guard) Tunnel(ctx context.Context, address string) (net.Conn, error) {
	via, err := ProxyFor(g.Getenv)(&url.URL{Scheme: "https", Host: address})
	if err == nil && via == nil {
		return g.DialContext(ctx, "tcp", address)
	}
	if err == nil {
		err = g.checkBehindProxy(ctx, address)
	}
	if err != nil {
		return nil, err
	}
	return g.dialThrough(ctx, via, address)
}

// Connect opens an unguarded TCP connection, through the proxy for HTTPS if there is one.
func Connect(ctx context.Context, getenv func(string) string, address string) (net.Conn, error) {
	via, err := ProxyFor(getenv)(&url.URL{Scheme: "https", Host: address})
	if err != nil {
		return nil, err
	}
	if via == nil {
		return (&Guard{}).dial(ctx, "tcp", address)
	}
	return (&Guard{}).dialThrough(ctx, via, address)
}

// contextDialer lets the SOCKS library use a guard's dialer.
type contextDialer func(address string) (net.Conn, error)

func (d contextDialer) Dial(_, address string) (net.Conn, error) { return d(address) }

func (g *Guard) dialThrough(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	port := cmp.Or(via.Port(), map[string]string{"http": "80", "https": "443"}[via.Scheme], "1080")
	conn, err := g.dialProxy(ctx, "tcp", net.JoinHostPort(via.Hostname(), port))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	tunnel, err := openTunnel(conn, via, address)
	if err != nil {
		conn.Close()
		return nil, &ProxyError{fmt.Errorf("it did not connect to %s: %w", address, err)}
	}
	return tunnel, nil
}

func openTunnel(conn net.Conn, via *url.URL, address string) (net.Conn, error) {
	if strings.HasPrefix(via.Scheme, "socks") {
		socks, err := proxy.FromURL(via, contextDialer(func(string) (net.Conn, error) { return conn, nil }))
		if err != nil {
			return nil, err
		}
		return socks.Dial("tcp", address)
	}
	if via.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: via.Hostname()})
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, _ := via.User.Password(); via.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	return bufferedConn{conn, reader}, nil
}

// bufferedConn keeps what the server sent along with the proxy's answer.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
