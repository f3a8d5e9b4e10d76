// Package netproxy is an HTTP proxy that lets a program reach only what an address guard allows.
package netproxy

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"time"

	"github.com/chela/chela/internal/netguard"
)

// RefusedHeader marks a 403 as the proxy's own, not the destination's.
const RefusedHeader = "X-Chela-Refused"

// Proxy serves plain requests and CONNECT tunnels.
type Proxy struct {
	guard     *netguard.Guard
	onRefusal func(*netguard.Refused)
	address   string
	transport *netguard.Transport
	forward   httputil.ReverseProxy
	server    http.Server
	end       context.CancelFunc
	served    chan struct{}
}

// Serve answers on the listener until Close. A refusal is a 403 with the reason;
// onRefusal, which may be nil, hears of it first and may be called concurrently.
func Serve(guard *netguard.Guard, listener net.Listener, onRefusal func(*netguard.Refused)) *Proxy {
	life, end := context.WithCancel(context.Background())
	p := &Proxy{guard: guard, onRefusal: onRefusal, address: listener.Addr().String(), transport: guard.Transport(), end: end, served: make(chan struct{})}
	quiet := log.New(io.Discard, "", 0)
	p.forward = httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery }, // as it came, even if Go cannot parse it
		Transport: p.transport, FlushInterval: -1, ErrorLog: quiet, ErrorHandler: p.fail,
	}
	p.server = http.Server{
		Handler: http.HandlerFunc(p.handle), ReadHeaderTimeout: time.Minute, ErrorLog: quiet,
		BaseContext: func(net.Listener) context.Context { return life },
	}
	go func() {
		defer close(p.served)
		_ = p.server.Serve(listener) // ends with Close
	}()
	return p
}

// URL is the proxy's address, as proxy settings spell it.
func (p *Proxy) URL() string { return "http://" + p.address }

// Close closes the listener and every connection, tunnels too.
func (p *Proxy) Close() error {
	p.end()
	err := p.server.Close()
	<-p.served
	p.transport.CloseIdleConnections()
	return err
}

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	case r.URL.IsAbs():
		p.forward.ServeHTTP(w, r)
	default:
		http.Error(w, "this is a proxy: give a full URL", http.StatusBadRequest)
	}
}

func (p *Proxy) fail(w http.ResponseWriter, _ *http.Request, err error) {
	refused, ok := errors.AsType[*netguard.Refused](err)
	if !ok {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	if p.onRefusal != nil {
		p.onRefusal(refused)
	}
	w.Header().Set(RefusedHeader, "1")
	http.Error(w, refused.Error(), http.StatusForbidden)
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	far, err := p.guard.Tunnel(r.Context(), r.Host)
	if err != nil {
		p.fail(w, r, err)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		p.fail(w, r, err)
		return
	}
	defer near.Close()
	defer context.AfterFunc(r.Context(), func() { near.Close(); far.Close() })()
	if _, err := io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		relay(far, io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), near))
	}()
	relay(near, far)
	<-sent
}

// relay copies one direction and passes its end on, leaving the other direction open where it can.
func relay(to net.Conn, from io.Reader) {
	_, err := io.Copy(to, from)
	if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
		to.Close()
	}
}
