package netguard_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/netguard"
)

const public = "93.184.216.34"

func TestClassifyHost(t *testing.T) {
	for want, hosts := range map[netguard.Class]string{
		netguard.Public:    "news.example 8.8.8.8 2606:4700::1111 64:ff9b::808:808 172.32.0.1 0x.example 1password.com 例え.example",
		netguard.Loopback:  "localhost LOCALHOST. a.localhost localhost.localdomain 127.9.9.9 [::1] 0.0.0.0 :: ｌｏｃａｌｈｏｓｔ １２７。０。０。１",
		netguard.Private:   "10.0.0.1 ::ffff:10.0.0.1 172.31.0.1 192.168.1.1 100.64.0.1 nas.local db.internal tv.home.arpa",
		netguard.LinkLocal: "169.254.169.254 fe80::1 fe80::1%eth0 fd00:ec2::254 100.100.100.200",
		netguard.FakeIPv4:  "198.18.0.7 198.19.255.255",
		netguard.FakeIPv6:  "fd12::1",
		netguard.Reserved:  "0x0a000001 167772161 012.0.0.1 10.1 224.0.0.1 255.255.255.255 ff02::1 ::10.0.0.1 64:ff9b::a00:1 2002:7f00:1:: 2001::1 100::1",
	} {
		for host := range strings.FieldsSeq(hosts) {
			if got := netguard.ClassifyHost(host); got != want {
				t.Errorf("%s is %s, want %s", host, got, want)
			}
		}
	}
}

// network is a guard whose resolver and dialer are fakes: every connection goes to the test's own server.
type network struct {
	netguard.Guard
	mu      sync.Mutex
	dialled []string
}

// newNetwork resolves every name to answers, which are separated by spaces. With none, DNS is down.
func newNetwork(t *testing.T, answers string, env map[string]string, handler http.HandlerFunc) *network {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	n := &network{Guard: netguard.Guard{Key: "policy", Getenv: func(name string) string { return env[name] }}}
	n.Lookup = func(_ context.Context, host string) (addresses []netip.Addr, _ error) {
		for answer := range strings.FieldsSeq(answers) {
			addresses = append(addresses, netip.MustParseAddr(answer))
		}
		if addresses == nil {
			return nil, &net.DNSError{Name: host, IsNotFound: host == "unknown.example"}
		}
		return addresses, nil
	}
	n.Dial = func(ctx context.Context, _, address string) (net.Conn, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.dialled = append(n.dialled, address)
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}
	return n
}

func (n *network) get(url string) error {
	transport := n.Transport()
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get(url)
	if err == nil {
		response.Body.Close()
	}
	return err
}

func (n *network) wantDialled(t *testing.T, want ...string) {
	t.Helper()
	n.mu.Lock()
	defer n.mu.Unlock()
	if !slices.Equal(n.dialled, want) {
		t.Fatalf("dialled %q, want %q", n.dialled, want)
	}
}

func ok(http.ResponseWriter, *http.Request) {}

func refusal(t *testing.T, err error) string {
	t.Helper()
	refused, is := errors.AsType[*netguard.Refused](err)
	if !is {
		t.Fatalf("want a refusal, got %v", err)
	}
	return refused.Error()
}

func TestPolicy(t *testing.T) {
	type policy = netguard.Policy
	for name, c := range map[string]struct {
		policy              policy
		host, answers, want string // want is in the refusal, or "" if allowed
	}{
		"public":               {policy{}, "news.example", public, ""},
		"one private answer":   {policy{}, "news.example", public + " 10.0.0.1", `add "news.example" to policy.allowedHostnames`},
		"fake IP":              {policy{}, "news.example", "198.18.0.7", "set policy.allowRfc2544BenchmarkRange to true"},
		"fake IP allowed":      {policy{AllowFakeIPv4: true}, "news.example", "198.18.0.7", ""},
		"fake IP literal":      {policy{AllowFakeIPv4: true}, "198.18.0.7", "", "allowedHostnames"},
		"fake IP only":         {policy{AllowFakeIPv4: true, AllowFakeIPv6: true}, "news.example", "10.0.0.1", "private network"},
		"fake IPv6":            {policy{}, "news.example", "fc00::7", "allowIpv6UniqueLocalRange"},
		"listed":               {policy{AllowedHostnames: []string{"Wiki.internal."}}, "wiki.internal", "10.0.0.1", ""},
		"wildcard":             {policy{AllowedHostnames: []string{"*.corp.example"}}, "a.corp.example", "10.0.0.1", ""},
		"wildcard's neighbour": {policy{AllowedHostnames: []string{"*.corp.example"}}, "evilcorp.example", "10.0.0.1", "private"},
		"listed, to metadata":  {policy{AllowedHostnames: []string{"a.example"}}, "a.example", "169.254.169.254", "metadata"},
		"and that listed too":  {policy{AllowedHostnames: []string{"169.254.169.254"}}, "a.example", "169.254.169.254", `metadata`},
		"private allowed":      {policy{AllowPrivate: true}, "nas.local", "192.168.0.2", ""},
		"private, metadata":    {policy{AllowPrivate: true}, "169.254.169.254", "", "metadata"},
		"odd spelling":         {policy{AllowPrivate: true}, "0x0a000001", "10.0.0.1", "reserved"},
		"blocked wins":         {policy{AllowedHostnames: []string{"*"}, BlockedHostnames: []string{"*.bücher.example"}}, "A.xn--bcher-kva.example.", public, "blockedHostnames"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNetwork(t, c.answers, nil, ok)
			n.Policy = c.policy
			if err := n.get("http://" + c.host + "/"); c.want == "" {
				Check(t, err)
				n.wantDialled(t, c.answers+":80")
			} else {
				Contains(t, refusal(t, err), c.want)
				n.wantDialled(t)
			}
		})
	}
}

func TestOnlyTheCheckedAddressIsDialled(t *testing.T) {
	n := newNetwork(t, "", nil, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://inner.example/", http.StatusFound)
	})
	answer := public
	n.Lookup = func(context.Context, string) ([]netip.Addr, error) {
		defer func() { answer = "10.0.0.1" }()
		return []netip.Addr{netip.MustParseAddr(answer)}, nil
	}
	Contains(t, refusal(t, n.get("http://news.example/")), "inner.example resolves to 10.0.0.1")
	n.wantDialled(t, public+":80")
}

func TestASilentAddressDoesNotHoldUpTheNext(t *testing.T) {
	n := newNetwork(t, "2606:4700::1 "+public, nil, ok)
	dial := n.Dial
	n.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if strings.HasPrefix(address, "[") {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		return dial(ctx, network, address)
	}
	Check(t, n.get("http://news.example/"))
}

func TestBehindAProxy(t *testing.T) {
	env := map[string]string{"http_proxy": "http://proxy.example:3128", "NO_PROXY": "direct.example"}
	n := newNetwork(t, "", env, func(_ http.ResponseWriter, r *http.Request) {
		if r.RequestURI != "http://news.example/a" {
			t.Errorf("the proxy was asked for %s", r.RequestURI)
		}
	})
	Check(t, n.get("http://news.example/a"))
	for _, host := range []string{"10.0.0.1", "[::ffff:10.0.0.1]", "0x0a000001", "db.internal", "localhost.", "１０.０.０.１"} {
		refusal(t, n.get("http://"+host+"/"))
	}
	if _, asked := errors.AsType[*net.DNSError](n.get("http://direct.example/")); !asked {
		t.Error("NO_PROXY did not send the name to the resolver")
	}
	n.wantDialled(t, "proxy.example:3128")

	n = newNetwork(t, "10.0.0.1", env, ok)
	refusal(t, n.get("http://news.example/"))
	n.wantDialled(t)
}

func TestTunnel(t *testing.T) {
	proxy := func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Header.Get("Proxy-Authorization") != "Basic bWU6cHc=" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\nhello from "+r.Host)
	}
	n := newNetwork(t, "", map[string]string{"ALL_PROXY": "http://me:pw@proxy.example"}, proxy)
	conn, err := n.Tunnel(t.Context(), "chat.example:6697")
	Check(t, err)
	defer conn.Close()
	greeting, err := io.ReadAll(conn)
	Check(t, err)
	Contains(t, string(greeting), "hello from chat.example:6697")
	_, err = n.Tunnel(t.Context(), "10.0.0.1:22")
	refusal(t, err)
	n.wantDialled(t, "proxy.example:80")

	n = newNetwork(t, "", map[string]string{"HTTPS_PROXY": "proxy.example:1"}, proxy)
	_, err = n.Tunnel(t.Context(), "chat.example:6697")
	for _, err := range []error{err, n.get("https://news.example/")} {
		if _, is := errors.AsType[*netguard.ProxyError](err); !is || !strings.Contains(err.Error(), "407") {
			t.Errorf("got %v", err)
		}
	}
}

func TestIsPublic(t *testing.T) {
	for _, c := range []struct {
		host, answers string
		want          bool
	}{
		{"news.example", public, true}, {public, "", true}, {"news.example", "", true},
		{"news.example", "10.0.0.1", false}, {"unknown.example", "", false}, {"listed.example", public, false},
		{"127.0.0.1", "", false}, {"wiki", "", false}, {"wiki.corp", "", false}, {"db.internal", public, false},
	} {
		n := newNetwork(t, c.answers, nil, ok)
		n.Policy = netguard.Policy{AllowPrivate: true, AllowedHostnames: []string{"listed.example"}}
		if got := n.IsPublic(t.Context(), c.host); got != c.want {
			t.Errorf("%s, resolving to %q: got %v", c.host, c.answers, got)
		}
	}
}
