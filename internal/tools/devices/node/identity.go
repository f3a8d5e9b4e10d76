package node

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/chela/chela/internal/atomicfile"
	"github.com/chela/chela/internal/tools/devices/wire"
)

// Identity is what a node keeps between runs.
type Identity struct {
	Seed []byte `json:"seed"`
	// Gateway is the address last used, and Token the credential that it gave.
	Gateway string `json:"gateway"`
	Token   string `json:"token"`

	path string
}

// LoadIdentity reads the identity in a state directory, or makes one that is not saved yet.
func LoadIdentity(home string) (*Identity, error) {
	id := &Identity{path: filepath.Join(home, "node.json")}
	data, err := os.ReadFile(id.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		id.Seed = make([]byte, ed25519.SeedSize)
		rand.Read(id.Seed)
	case err != nil:
		return nil, err
	case json.Unmarshal(data, id) != nil || len(id.Seed) != ed25519.SeedSize:
		return nil, fmt.Errorf("%s is damaged; remove it and pair again", id.path)
	}
	return id, nil
}

func (id *Identity) key() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(id.Seed) }

// Use saves the identity for a gateway. One gateway's token is never shown to another.
// An invitation becomes the device's token, so a node that is stopped while it waits can go on waiting.
func (id *Identity) Use(gateway, invitation string) error {
	if gateway != id.Gateway || id.Token == "" {
		id.Gateway, id.Token = gateway, invitation
	}
	return id.save()
}

func (id *Identity) remember(token string) error {
	if token == "" || token == id.Token {
		return nil
	}
	id.Token = token
	return id.save()
}

func (id *Identity) save() error { return atomicfile.Write(id.path, wire.Encode(id), 0o600) }

// Address is where a gateway is.
type Address struct {
	// URL starts with ws:// or wss://.
	URL string
	// Invitation is the token in an invitation's address.
	Invitation          string
	Loopback, Encrypted bool
}

// ParseAddress reads a gateway's address, or an invitation's.
func ParseAddress(written string) (Address, error) {
	parsed, err := url.Parse(strings.TrimSpace(written))
	if err == nil {
		parsed.Scheme = map[string]string{"http": "ws", "ws": "ws", "https": "wss", "wss": "wss"}[parsed.Scheme]
	}
	if err != nil || parsed.Scheme == "" || parsed.Host == "" {
		return Address{}, errors.New("the gateway's address must look like https://box.example or be one that chela node invite printed")
	}
	ip, _ := netip.ParseAddr(parsed.Hostname()) // a name is no loopback address
	return Address{
		URL:        parsed.Scheme + "://" + parsed.Host + strings.TrimSuffix(strings.TrimSuffix(parsed.Path, "/"), "/node"),
		Invitation: parsed.Fragment, Loopback: ip.IsLoopback() || parsed.Hostname() == "localhost", Encrypted: parsed.Scheme == "wss",
	}, nil
}
