package gateway

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/net/netutil"

	"github.com/chela/chela/internal/config"
)

// maxConnections is how many are served at once. Further ones wait to be accepted.
const maxConnections = 512

// listen opens the port and notes in the record how it is reached.
func (g *gateway) listen(port int) (net.Listener, error) {
	cfg := g.app.Config()
	settings := cfg.Gateway
	if settings.Mode == "remote" {
		return nil, errors.New("gateway.mode is remote, which says that the gateway runs elsewhere; set it to local")
	}
	if mode := settings.Auth.Mode; mode == "none" || mode == "trusted-proxy" {
		g.app.Warn("gateway.auth.mode " + mode + " has no effect: every caller needs the token")
	}
	if secret, _ := cfg.GatewaySecret(); secret == "" {
		return nil, errors.New("gateway.auth.mode is password, but no password is set")
	}
	if port < 0 {
		port = cfg.GatewayPort()
	}
	host, err := bindHost(settings)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("another program uses port %d; choose one with --port or gateway.port", port)
	} else if err != nil {
		return nil, err
	}
	bound := listener.Addr().(*net.TCPAddr).AddrPort()
	scheme := "http://"
	listener = netutil.LimitListener(listener, maxConnections)
	if settings.TLS.On() {
		files := &certificate{certPath: cfg.Abs(settings.TLS.CertPath), keyPath: cfg.Abs(settings.TLS.KeyPath)}
		if _, err := files.get(nil); err != nil {
			return nil, errors.Join(fmt.Errorf("gateway.tls: %w", err), listener.Close())
		}
		g.certificate = files
		scheme, listener = "https://", tls.NewListener(listener, &tls.Config{GetCertificate: files.get, MinVersion: tls.VersionTLS12})
	}

	local, network := bound.Addr().Unmap(), bound.Addr().Unmap()
	if local.IsUnspecified() {
		local, network = netip.AddrFrom4([4]byte{127, 0, 0, 1}), ownAddress(netip.Addr.IsGlobalUnicast)
	}
	g.record.Port, g.record.URL = int(bound.Port()), scheme+netip.AddrPortFrom(local, bound.Port()).String()
	if g.onNetwork = !bound.Addr().IsLoopback(); g.onNetwork && network.IsValid() {
		g.record.NetworkURL = scheme + netip.AddrPortFrom(network, bound.Port()).String()
	}
	return listener, nil
}

func bindHost(settings config.Gateway) (string, error) {
	switch settings.Bind {
	case "lan":
		return "0.0.0.0", nil
	case "custom":
		return settings.CustomBindHost, nil
	case "tailnet":
		if address := ownAddress(netip.MustParsePrefix("100.64.0.0/10").Contains); address.IsValid() {
			return address.String(), nil
		}
		return "", errors.New("gateway.bind is tailnet, but this machine has no Tailscale address")
	}
	return "127.0.0.1", nil
}

// ownAddress returns the first IPv4 address of this machine that fits, or the zero Addr.
func ownAddress(fits func(netip.Addr) bool) netip.Addr {
	all, _ := net.InterfaceAddrs() // then none fits
	for _, each := range all {
		if prefix, err := netip.ParsePrefix(each.String()); err == nil && prefix.Addr().Is4() && fits(prefix.Addr()) {
			return prefix.Addr()
		}
	}
	return netip.Addr{}
}

// certificate follows a pair of files, which tools such as certbot replace while the gateway runs.
type certificate struct {
	certPath, keyPath string

	mu     sync.Mutex
	stamp  string
	loaded *tls.Certificate
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if stamp := config.StampOf(c.certPath, c.keyPath); c.loaded == nil || stamp != c.stamp {
		pair, err := tls.LoadX509KeyPair(c.certPath, c.keyPath)
		if err == nil {
			c.loaded, c.stamp = &pair, stamp
		} else if c.loaded == nil { // otherwise the old pair serves until both new files are there
			return nil, err
		}
	}
	return c.loaded, nil
}

// covers reports whether the certificate, if there is one, is for that host.
func (c *certificate) covers(host string) bool {
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.loaded.Leaf.VerifyHostname(host) == nil
}
