package netproxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/chela/chela/internal/netguard"
)

func TestOnlyWhatTheGuardAllowsGetsThrough(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI, r.Header["X-Forwarded-For"]) })
	plain, secure := httptest.NewServer(echo), httptest.NewTLSServer(echo)
	defer plain.Close()
	defer secure.Close()
	guard := &netguard.Guard{
		Lookup: func(_ context.Context, host string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr(map[string]string{"example.com": "93.184.215.14", "inner.example": "10.0.0.1"}[host])}, nil
		},
		Dial: func(_ context.Context, network, address string) (net.Conn, error) {
			if server := map[string]*httptest.Server{"93.184.215.14:80": plain, "93.184.215.14:443": secure}[address]; server != nil {
				return net.Dial(network, server.Listener.Addr().String())
			}
			t.Errorf("dialed %s", address)
			return nil, errors.ErrUnsupported
		},
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	refusals := make(chan *netguard.Refused, 4)
	proxy := Serve(guard, listener, func(r *netguard.Refused) { refusals <- r })
	defer proxy.Close()
	client := secure.Client()
	client.Transport.(*http.Transport).Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL()) }
	for address, want := range map[string]string{
		"http://example.com/a?b;c": "200 /a?b;c[]", "https://example.com/a": "200 /a[]",
		"http://inner.example/": "403 refused: inner.example resolves to 10.0.0.1", "https://inner.example/": "Forbidden",
	} {
		response, err := client.Get(address)
		got := fmt.Sprint(err)
		if err == nil {
			body, _ := io.ReadAll(response.Body)
			response.Body.Close()
			got = fmt.Sprint(response.StatusCode, " ", string(body))
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gives %q, want %q", address, got, want)
		}
	}
	if len(refusals) != 2 {
		t.Errorf("heard of %d refusals", len(refusals))
	}
}
