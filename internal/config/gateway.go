package config

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/chela/chela/internal/atomicfile"
)

// DefaultPort is the gateway's port when nothing names another.
const DefaultPort = 18789

// The credentials that the gateway makes for itself, as files in the state directory.
const (
	TokenFile      = "gateway.token"
	ConsoleKeyFile = "console.key"
)

// Gateway is the gateway section.
type Gateway struct {
	Mode           string        `json:"mode" enum:"local,remote" doc:"local, the default. With remote the gateway refuses to start."`
	Port           *int          `json:"port" doc:"The port; 0 takes any free one. --port and CHELA_GATEWAY_PORT come first. Default 18789."`
	Bind           string        `json:"bind" policy:"true" enum:"loopback,lan,tailnet,auto,custom" doc:"Where to listen. Default loopback, which auto means too."`
	CustomBindHost string        `json:"customBindHost" doc:"The address for bind custom."`
	PublicURL      string        `json:"publicUrl" doc:"The address at which other devices reach the gateway, such as that of a proxy in front of it."`
	Auth           GatewayAuth   `json:"auth" policy:"true"`
	TLS            GatewayTLS    `json:"tls" policy:"true"`
	Tools          GatewayTools  `json:"tools" policy:"true"`
	Console        Console       `json:"controlUi" alias:"console" policy:"true"`
	Reload         GatewayReload `json:"reload"`
	Update         Update        `json:"update"`
	Nodes          Nodes         `json:"nodes" policy:"true"`
}

// GatewayAuth says how callers log in.
type GatewayAuth struct {
	Mode      string    `json:"mode" enum:"token,password,none,trusted-proxy" doc:"token or password. chela always asks for one, so the other modes mean token."`
	Token     Secret    `json:"token" policy:"true" doc:"Default: CHELA_GATEWAY_TOKEN, else the file gateway.token, which the first start makes."`
	Password  Secret    `json:"password" policy:"true" doc:"Sent like the token. Default: CHELA_GATEWAY_PASSWORD."`
	RateLimit RateLimit `json:"rateLimit" policy:"true"`
}

// RateLimit bounds failed logins from one address.
type RateLimit struct {
	MaxAttempts    int  `json:"maxAttempts" doc:"Failed logins before a lockout. Default 10."`
	WindowMs       int  `json:"windowMs" doc:"The time within which they count. Default 60000."`
	LockoutMs      int  `json:"lockoutMs" doc:"How long a lockout lasts. Default 300000."`
	ExemptLoopback bool `json:"exemptLoopback" doc:"Never lock this machine out, nor a proxy on it. Default false."`
}

// GatewayTLS names the gateway's certificate.
type GatewayTLS struct {
	Enabled  *bool  `json:"enabled" policy:"true" doc:"Serve HTTPS. Default: true if certPath is set."`
	CertPath string `json:"certPath" policy:"true" doc:"The certificate chain, in PEM. A renewed file is picked up."`
	KeyPath  string `json:"keyPath" policy:"true" doc:"Its private key, in PEM."`
}

// GatewayTools edits the list of tools that HTTP callers do not get.
type GatewayTools struct {
	Allow []string `json:"allow" policy:"true" doc:"Tools to take off the deny list of /tools/invoke and /mcp."`
	Deny  []string `json:"deny" policy:"true" doc:"Tools to add to it."`
}

// Console holds the settings of the gateway's web console.
type Console struct {
	Enabled        *bool    `json:"enabled" policy:"true" doc:"Serve the console. Default true."`
	AllowedOrigins []string `json:"allowedOrigins" doc:"More origins, such as https://box.example, under which the gateway is reached."`
}

// GatewayReload says what happens when the config changes on disk.
type GatewayReload struct {
	Mode string `json:"mode" enum:"off,hot,restart,hybrid" doc:"off ignores edits until a restart. The others apply them at once, the default."`
}

// Update says where update.run finds releases.
type Update struct {
	URL       string `json:"url" doc:"The folder that holds a release's archives, checksums.txt and checksums.txt.sig."`
	PublicKey string `json:"publicKey" doc:"The Ed25519 key that signs releases: PEM, or its 32 bytes in base64."`
}

// On reports whether the gateway serves HTTPS.
func (t GatewayTLS) On() bool { return Or(t.Enabled, t.CertPath != "") }

func (g *Gateway) check() error {
	switch {
	case Or(g.Port, 0) > 65535:
		return errors.New("port must be at most 65535")
	case g.Bind == "custom" && g.CustomBindHost == "":
		return errors.New("bind custom needs customBindHost")
	case g.TLS.On() && (g.TLS.CertPath == "" || g.TLS.KeyPath == ""):
		return errors.New("tls needs certPath and keyPath")
	case g.Auth.Mode == "" && g.Auth.Token != "" && g.Auth.Password != "":
		return errors.New("auth has a token and a password; set auth.mode to the one that counts")
	}
	for _, origin := range g.Origins() {
		if parsed, err := url.Parse(origin); origin != "*" && (err != nil || parsed.Host == "") {
			return fmt.Errorf("%q is not an address like https://box.example", origin)
		}
	}
	return nil
}

// Origins lists the addresses under which the config says that the gateway is reached.
func (g *Gateway) Origins() []string {
	if g.PublicURL == "" {
		return g.Console.AllowedOrigins
	}
	return append([]string{g.PublicURL}, g.Console.AllowedOrigins...)
}

// gatewayVar reads one of the gateway's variables, under chela's name or OpenClaw's.
func (c *Config) gatewayVar(name string) string {
	return cmp.Or(c.Getenv("CHELA_GATEWAY_"+name), c.Getenv("OPENCLAW_GATEWAY_"+name))
}

// GatewayPort returns the port that the gateway takes unless --port names another.
func (c *Config) GatewayPort() int {
	if port, err := strconv.ParseUint(c.gatewayVar("PORT"), 10, 16); err == nil {
		return int(port)
	}
	return Or(c.Gateway.Port, DefaultPort)
}

// GatewaySecret returns the token or password that callers must present, or "" if none can be right.
// made says that it is the gateway's own random token.
func (c *Config) GatewaySecret() (secret string, made bool) {
	auth := c.Gateway.Auth
	password := cmp.Or(string(auth.Password), c.gatewayVar("PASSWORD"))
	if auth.Mode == "password" || auth.Mode == "" && auth.Token == "" && password != "" {
		return password, false
	}
	if token := cmp.Or(string(auth.Token), c.gatewayVar("TOKEN")); token != "" {
		return token, false
	}
	return c.secrets[TokenFile], true
}

// ConsoleKey returns the credential in the console's address, or "" before the gateway's first start.
func (c *Config) ConsoleKey() string { return c.secrets[ConsoleKeyFile] }

// loadGatewayKeys makes the gateway's own credentials known, so that they are masked like any other.
func (c *Config) loadGatewayKeys() {
	for _, name := range []string{TokenFile, ConsoleKeyFile} {
		c.secrets[name] = readKey(filepath.Join(c.Home, name))
	}
}

func readKey(path string) string {
	content, _ := readText(os.Open(path)) // a key that cannot be read lets nobody in
	return strings.TrimSpace(content)
}

// MakeGatewayKeys gives a state directory the credentials that it lacks.
func MakeGatewayKeys(home string) error {
	for _, name := range []string{TokenFile, ConsoleKeyFile} {
		if path := filepath.Join(home, name); readKey(path) == "" {
			if err := atomicfile.Write(path, []byte(rand.Text()+"\n"), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// NeedsRestart names the keys that differ in a newer section and that only a new start applies, or is "".
func (g *Gateway) NeedsRestart(newer Gateway) string {
	var keys []string
	if Or(g.Port, DefaultPort) != Or(newer.Port, DefaultPort) {
		keys = append(keys, "gateway.port")
	}
	if g.Bind != newer.Bind || g.CustomBindHost != newer.CustomBindHost {
		keys = append(keys, "gateway.bind")
	}
	if g.TLS.On() != newer.TLS.On() || g.TLS.CertPath != newer.TLS.CertPath || g.TLS.KeyPath != newer.TLS.KeyPath {
		keys = append(keys, "gateway.tls")
	}
	return strings.Join(keys, ", ")
}
