package netguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// nextAddressAfter is how long one of a name's addresses may stay silent before the next is tried too.
const nextAddressAfter = 300 * time.Millisecond

// Policy says what may be reached besides public addresses.
type Policy struct {
	AllowedHostnames []string
	BlockedHostnames []string
	AllowFakeIPv4    bool
	AllowFakeIPv6    bool
	AllowPrivate     bool
}

// Guard checks where connections go. The zero Guard allows public addresses only, without a proxy.
type Guard struct {
	Policy
	// Key is the config key of the policy, so that a refusal can name the setting that would lift it.
	Key string
	// Getenv supplies the proxy variables.
	Getenv func(string) string
	// AlsoAllow, if set, can let a destination through that the policy would refuse.
	AlsoAllow func(netip.AddrPort) bool

	// Lookup and Dial replace the system's resolver and dialer, for tests.
	Lookup func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// Refused is the error for a destination that the guard does not allow.
type Refused struct {
	Host string
	// Address is what the host resolved to, if it came to that.
	Address netip.Addr
	Class   Class
	// Setting is the one setting that would allow it, or "".
	Setting string
}

func (r *Refused) Error() string {
	subject := r.Host
	if r.Address.IsValid() && r.Address.String() != r.Host {
		subject += " resolves to " + r.Address.String() + ", which"
	}
	message := fmt.Sprintf("refused: %s is %s", subject, r.Class)
	if r.Setting != "" {
		message += "; to allow it, the user can " + r.Setting
	}
	return message
}

func (g *Guard) refuse(host string, address netip.Addr, class Class) error {
	refused := &Refused{Host: host, Address: address, Class: class}
	switch named := address.String() != host; {
	case g.Key == "":
	case class == LinkLocal && named: // no setting lets a name lead there
	case class == FakeIPv4 && named:
		refused.Setting = "set " + g.Key + ".allowRfc2544BenchmarkRange to true"
	case class == FakeIPv6 && named:
		refused.Setting = "set " + g.Key + ".allowIpv6UniqueLocalRange to true"
	default:
		refused.Setting = fmt.Sprintf("add %q to %s.allowedHostnames", host, g.Key)
	}
	return refused
}

func listed(patterns []string, host string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		domain, wild := strings.CutPrefix(pattern, "*.")
		domain = canonical(domain)
		return pattern == "*" || !wild && host == domain || wild && strings.HasSuffix(host, "."+domain)
	})
}

// Resolve returns the addresses of a host, if all of them may be reached.
func (g *Guard) Resolve(ctx context.Context, host string, port uint16) (addresses []netip.Addr, err error) {
	host = canonical(host)
	if listed(g.BlockedHostnames, host) {
		return nil, &Refused{Host: host, Class: Class("listed in " + g.Key + ".blockedHostnames")}
	}
	trusted, spelled := listed(g.AllowedHostnames, host), ClassifyHost(host)
	literal, err := netip.ParseAddr(host)
	switch {
	case err == nil:
		addresses = []netip.Addr{literal}
	case spelled == Loopback:
		addresses = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	case spelled != Public && !trusted && (spelled == Reserved || !g.AllowPrivate):
		return nil, g.refuse(host, netip.Addr{}, spelled)
	default:
		if addresses, err = g.lookup(ctx, host); err != nil {
			return nil, err
		}
	}
	for _, address := range addresses {
		class := Classify(address)
		// A trusted name's answer still comes from outside, so it cannot lead to a cloud's credentials.
		allowed := g.allows(class, literal.IsValid()) || trusted && (class != LinkLocal || literal.IsValid())
		if !allowed && (g.AlsoAllow == nil || !g.AlsoAllow(netip.AddrPortFrom(address.Unmap(), port))) {
			return nil, g.refuse(host, address, class)
		}
	}
	return addresses, nil
}

// IsPublic reports whether a host is on the public internet, whatever else the policy allows,
// so that a third party may be told of it. Where there is no DNS to ask, its name decides.
func (g *Guard) IsPublic(ctx context.Context, host string) bool {
	strict := Guard{Lookup: g.Lookup, Policy: Policy{BlockedHostnames: g.BlockedHostnames, AllowFakeIPv4: g.AllowFakeIPv4, AllowFakeIPv6: g.AllowFakeIPv6}}
	ctx, cancel := context.WithTimeout(ctx, localLookupPatience)
	defer cancel()
	host = canonical(host)
	_, err := strict.Resolve(ctx, host, 0)
	if dns, ok := errors.AsType[*net.DNSError](err); ok && !dns.IsNotFound {
		err = nil
	}
	dot := strings.LastIndexAny(host, ".:")
	return err == nil && dot > 0 && !listed(g.AllowedHostnames, host) &&
		!slices.Contains([]string{"corp", "home", "intranet", "lan", "private"}, host[dot+1:])
}

func (g *Guard) allows(class Class, literal bool) bool {
	switch class {
	case Public:
		return true
	case FakeIPv4:
		return g.AllowPrivate || g.AllowFakeIPv4 && !literal
	case FakeIPv6:
		return g.AllowPrivate || g.AllowFakeIPv6 && !literal
	}
	return g.AllowPrivate && (class == Loopback || class == Private)
}

func (g *Guard) lookup(ctx context.Context, host string) ([]netip.Addr, error) {
	if g.Lookup != nil {
		return g.Lookup(ctx, host)
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
	}
	return addresses, err
}

func (g *Guard) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if g.Dial != nil {
		return g.Dial(ctx, network, address)
	}
	return (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
}

func splitAddress(address string) (string, uint16, error) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, err
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return "", 0, fmt.Errorf("%q is not a port", digits)
	}
	return host, uint16(port), nil
}

// DialContext connects directly to one of the very addresses that it has checked.
func (g *Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := splitAddress(address)
	if err != nil {
		return nil, err
	}
	addresses, err := g.Resolve(ctx, host, port)
	if err != nil {
		return nil, err
	}
	return g.dialAny(ctx, network, addresses, port)
}

// dialAny staggers its attempts, so that a dead address family costs little.
func (g *Guard) dialAny(ctx context.Context, network string, addresses []netip.Addr, port uint16) (net.Conn, error) {
	if len(addresses) == 1 {
		return g.dial(ctx, network, netip.AddrPortFrom(addresses[0], port).String())
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type attempt struct {
		conn net.Conn
		err  error
	}
	attempts, failure := make(chan attempt), errors.New("the name has no address")
	for started, failed := 0, 0; failed < len(addresses); {
		if started < len(addresses) {
			target := netip.AddrPortFrom(addresses[started], port).String()
			started++
			go func() {
				conn, err := g.dial(ctx, network, target)
				select {
				case attempts <- attempt{conn, err}:
				case <-ctx.Done():
					if err == nil {
						conn.Close()
					}
				}
			}()
		}
		select {
		case result := <-attempts:
			if result.err == nil {
				return result.conn, nil
			}
			if failed++; failed == 1 {
				failure = result.err
			}
		case <-time.After(nextAddressAfter):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, failure
}
