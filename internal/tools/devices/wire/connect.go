package wire

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"time"
)

// maxSkew is how far the time in a signature may be from the challenge's.
const maxSkew = 2 * time.Minute

// Challenge is the first thing that a gateway sends.
type Challenge struct {
	Nonce string `json:"nonce"`
	TS    int64  `json:"ts"`
}

// Connect is a node's answer to it.
type Connect struct {
	MinProtocol int      `json:"minProtocol"`
	MaxProtocol int      `json:"maxProtocol"`
	Role        string   `json:"role"`
	Scopes      []string `json:"scopes"`
	Client      Client   `json:"client"`
	Commands    []string `json:"commands"`
	Auth        Auth     `json:"auth"`
	Device      Device   `json:"device"`
}

// Client is what a node says of itself.
type Client struct {
	ID           string `json:"id"`
	Mode         string `json:"mode"`
	Version      string `json:"version"`
	Platform     string `json:"platform"`
	DeviceFamily string `json:"deviceFamily,omitempty"`
	DisplayName  string `json:"displayName"`
}

// Auth holds the credentials that a node has.
type Auth struct {
	Token          string `json:"token,omitempty"`
	DeviceToken    string `json:"deviceToken,omitempty"`
	BootstrapToken string `json:"bootstrapToken,omitempty"`
	Password       string `json:"password,omitempty"`
}

// Device proves that a node holds a key.
type Device struct {
	ID        string `json:"id"`
	PublicKey string `json:"publicKey"`
	Signature string `json:"signature"`
	SignedAt  int64  `json:"signedAt"`
	Nonce     string `json:"nonce"`
}

// Hello is the part of the gateway's welcome that a node uses.
type Hello struct {
	Auth   struct{ DeviceToken string }
	Policy struct{ TickIntervalMs int64 }
}

func deviceID(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:])
}

// signed returns the text under the signature, in the layout "v3" or the older "v2".
func (c *Connect) signed(layout string) []byte {
	fields := []string{
		layout, c.Device.ID, c.Client.ID, c.Client.Mode, c.Role, strings.Join(c.Scopes, ","), strconv.FormatInt(c.Device.SignedAt, 10),
		cmp.Or(c.Auth.Token, c.Auth.DeviceToken, c.Auth.BootstrapToken), c.Device.Nonce,
	}
	if layout == "v3" {
		fields = append(fields, strings.ToLower(strings.TrimSpace(c.Client.Platform)), strings.ToLower(strings.TrimSpace(c.Client.DeviceFamily)))
	}
	return []byte(strings.Join(fields, "|"))
}

// NewConnect returns a node's signed answer to a challenge.
func NewConnect(key ed25519.PrivateKey, challenge Challenge, client Client, commands []string, auth Auth) Connect {
	public := key.Public().(ed25519.PublicKey)
	c := Connect{
		MinProtocol: Protocol, MaxProtocol: Protocol, Role: "node", Scopes: []string{}, Client: client, Commands: commands, Auth: auth,
		Device: Device{ID: deviceID(public), PublicKey: base64.RawURLEncoding.EncodeToString(public), SignedAt: challenge.TS, Nonce: challenge.Nonce},
	}
	c.Device.Signature = base64.RawURLEncoding.EncodeToString(ed25519.Sign(key, c.signed("v3")))
	return c
}

// Verify checks that the holder of the device's key has answered this very challenge.
func (c *Connect) Verify(challenge Challenge) error {
	key, _ := base64.RawURLEncoding.DecodeString(c.Device.PublicKey) // what does not decode fails below
	signature, _ := base64.RawURLEncoding.DecodeString(c.Device.Signature)
	switch {
	case len(key) != ed25519.PublicKeySize || deviceID(key) != c.Device.ID:
		return errors.New("the device's id is not that of its key")
	case c.Device.Nonce != challenge.Nonce || time.UnixMilli(c.Device.SignedAt).Sub(time.UnixMilli(challenge.TS)).Abs() > maxSkew:
		return errors.New("the signature is for another challenge")
	case !ed25519.Verify(key, c.signed("v3"), signature) && !ed25519.Verify(key, c.signed("v2"), signature):
		return errors.New("the signature is wrong")
	}
	return nil
}
