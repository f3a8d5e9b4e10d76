package devices

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"rsc.io/qr"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/tools/devices/wire"
)

const invitationLife = 10 * time.Minute

// Invitation lets one device ask to be paired, without the gateway's token.
type Invitation struct {
	// URL opens the node page, and is what chela node takes.
	URL string `json:"url"`
	// SetupCode is what openclaw node run takes after --pair.
	SetupCode string `json:"setupCode"`
	// PNG is the URL's QR code.
	PNG       []byte `json:"png"`
	ExpiresMs int64  `json:"expiresAtMs"`
	// Warning says why a phone cannot use the URL, if it cannot.
	Warning string `json:"warning,omitempty"`

	code *qr.Code
}

// Invite makes an invitation to the gateway at an address.
func (h *Hub) Invite(gatewayURL string) (Invitation, error) {
	token, expires := rand.Text(), time.Now().Add(invitationLife).UnixMilli()
	// A fragment is never sent, so the token stays out of proxies' logs.
	invitation := Invitation{URL: gatewayURL + "/node/#" + token, ExpiresMs: expires, Warning: PhoneObstacle(gatewayURL)}
	invitation.SetupCode = "oc-pair://" + base64.RawURLEncoding.EncodeToString(wire.Encode(map[string]any{
		"url": strings.Replace(gatewayURL, "http", "ws", 1), "bootstrapToken": token, "expiresAtMs": expires,
	}))
	code, err := qr.Encode(invitation.URL, qr.L)
	if err != nil {
		return Invitation{}, err
	}
	invitation.code, invitation.PNG = code, code.PNG()
	return invitation, h.Store.Write(func(tx *store.Tx) error {
		_, err := tx.Exec("DELETE FROM node_invitations WHERE expires_ms < ?", time.Now().UnixMilli())
		if err == nil {
			_, err = tx.Exec("INSERT INTO node_invitations VALUES (?, ?)", hashOf(token), expires)
		}
		return err
	})
}

// invited reports whether a token is that of an open invitation.
func (h *Hub) invited(token string) (bool, error) {
	return h.Store.Get([]any{new(int)}, "SELECT 1 FROM node_invitations WHERE token_hash = ? AND expires_ms >= ?", hashOf(token), time.Now().UnixMilli())
}

func (h *Hub) spendInvitation(token string) error {
	_, err := h.Store.Exec("DELETE FROM node_invitations WHERE token_hash = ?", hashOf(token))
	return err
}

func hashOf(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// PhoneObstacle says why a phone cannot use the node page at a gateway's address, or is "".
func PhoneObstacle(gatewayURL string) string {
	parsed, err := url.Parse(gatewayURL)
	if err != nil {
		return err.Error()
	}
	if address, _ := netip.ParseAddr(parsed.Hostname()); address.IsLoopback() || parsed.Hostname() == "localhost" {
		return "only this machine can reach " + gatewayURL
	}
	if parsed.Scheme != "https" {
		return "a phone needs HTTPS, and the gateway's address is " + gatewayURL
	}
	return ""
}

// Blocks draws the QR code for a terminal, two rows to a line. It sets both colours, since cameras want dark on light.
func (i Invitation) Blocks() string {
	const margin = 4
	blocks := map[[2]bool]string{{false, false}: " ", {true, false}: "▀", {false, true}: "▄", {true, true}: "█"}
	var out strings.Builder
	for y := -margin; y < i.code.Size+margin; y += 2 {
		out.WriteString("\x1b[30;107m")
		for x := -margin; x < i.code.Size+margin; x++ {
			out.WriteString(blocks[[2]bool{i.code.Black(x, y), i.code.Black(x, y+1)}])
		}
		out.WriteString("\x1b[0m\n")
	}
	return out.String()
}
