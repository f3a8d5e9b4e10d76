package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/netguard"
	"github.com/chela/chela/internal/netproxy"
	"github.com/chela/chela/internal/workspace"
)

const (
	// anyFamily takes the refusals of the proxy, which does not know whom it serves.
	anyFamily      = 0
	lookupPatience = 3 * time.Second
)

// network judges addresses.
type network struct {
	mode     string
	allowed  []netip.Prefix
	getenv   func(string) string
	ownPorts func() []uint16
	proxy    *proxy // nil where commands need none
}

func newNetwork(policy Policy, ownPorts func() []uint16) *network {
	n := &network{mode: policy.Network, ownPorts: ownPorts, getenv: func(name string) string { return policy.Environ[name] }}
	for _, spelled := range policy.Allowed {
		if prefix, err := config.AddressRange(spelled); err == nil { // the config has checked it
			n.allowed = append(n.allowed, prefix)
		}
	}
	return n
}

// refusal says why a destination may not be reached, or is empty.
func (n *network) refusal(to netip.AddrPort) string {
	class := netguard.Classify(to.Addr())
	switch {
	case n.isChela(to):
		return "chela's own port"
	case n.mode == "off":
		return "sandbox.network is off"
	case n.mode == "open" || class == netguard.Public || class == netguard.Loopback || n.isAllowed(to) || isNameServer(to) || n.isProxy(to):
		return ""
	}
	return string(class) + "; the user can list it in sandbox.allowedAddresses"
}

func (n *network) isAllowed(to netip.AddrPort) bool {
	return slices.ContainsFunc(n.allowed, func(prefix netip.Prefix) bool { return prefix.Contains(to.Addr()) })
}

func (n *network) isChela(to netip.AddrPort) bool {
	if !slices.Contains(n.ownPorts(), to.Port()) {
		return false
	}
	own, err := net.InterfaceAddrs()
	return err != nil || netguard.Classify(to.Addr()) == netguard.Loopback || slices.ContainsFunc(own, func(address net.Addr) bool {
		return strings.HasPrefix(address.String(), to.Addr().String()+"/")
	})
}

func isNameServer(to netip.AddrPort) bool {
	if to.Port() != 53 {
		return false
	}
	for line := range strings.Lines(workspace.ReadSmall("/etc/resolv.conf")) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "nameserver" {
			if address, _ := netip.ParseAddr(words[1]); address.WithZone("").Unmap() == to.Addr() {
				return true
			}
		}
	}
	return false
}

// ProxyVariables are the variables that can name a proxy.
func ProxyVariables() []string {
	return []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"}
}

func (n *network) isProxy(to netip.AddrPort) bool {
	ctx, cancel := context.WithTimeout(context.Background(), lookupPatience)
	defer cancel()
	return slices.ContainsFunc(ProxyVariables(), func(name string) bool {
		spelled := n.getenv(name)
		if !strings.Contains(spelled, "://") {
			spelled = "http://" + spelled
		}
		via, err := url.Parse(spelled)
		if err != nil || via.Host == "" || cmp.Or(via.Port(), map[string]string{"http": "80", "https": "443"}[via.Scheme], "1080") != strconv.Itoa(int(to.Port())) {
			return false
		}
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", via.Hostname()) // a proxy that has no address is not this one
		return slices.ContainsFunc(addresses, func(address netip.Addr) bool { return address.WithZone("").Unmap() == to.Addr() })
	})
}

// proxy is the way out for commands whose own sockets chela cannot check.
type proxy struct{ *netproxy.Proxy }

func (s *Sandbox) proxyFor(policy Policy, n *network) (*proxy, error) {
	key := fmt.Sprintf("%q %q", policy.Allowed, policy.Environ)
	if s.proxies[key] != nil {
		return s.proxies[key], nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	guard := &netguard.Guard{Getenv: n.getenv, AlsoAllow: func(to netip.AddrPort) bool { return n.isAllowed(to) && !n.isChela(to) }}
	if s.proxies == nil {
		s.proxies = map[string]*proxy{}
	}
	s.proxies[key] = &proxy{netproxy.Serve(guard, listener, func(refused *netguard.Refused) {
		s.deny(anyFamily, fmt.Sprintf("reaching %s (%s)", refused.Host, refused.Class))
	})}
	return s.proxies[key], nil
}

func (p *proxy) variables() map[string]string {
	const direct = "localhost,127.0.0.1,::1"
	variables := map[string]string{"NO_PROXY": direct, "no_proxy": direct, "NODE_USE_ENV_PROXY": "1", "RES_OPTIONS": "use-vc"}
	for _, name := range ProxyVariables() {
		variables[name] = p.URL()
	}
	return variables
}
