package config

import "github.com/chela/chela/internal/netguard"

// SSRFPolicy opens the address guard.
type SSRFPolicy struct {
	AllowedHostnames []string `json:"allowedHostnames" alias:"hostnameAllowlist" doc:"Names, *.domains or addresses that may be reached although they are not public."`
	BlockedHostnames []string `json:"blockedHostnames" policy:"true" doc:"Names or *.domains that are never reached."`
	AllowFakeIPv4    bool     `json:"allowRfc2544BenchmarkRange" doc:"Let names resolve into 198.18.0.0/15, as a fake-IP proxy makes them."`
	AllowFakeIPv6    bool     `json:"allowIpv6UniqueLocalRange" doc:"Let names resolve into fc00::/7, as a fake-IP proxy makes them."`
	AllowPrivate     bool     `json:"dangerouslyAllowPrivateNetwork" doc:"Allow loopback and private networks."`
}

// Guard returns the address guard for a policy. key is where the policy stands; refusals name it.
func (c *Config) Guard(policy SSRFPolicy, key string) *netguard.Guard {
	return &netguard.Guard{Policy: netguard.Policy(policy), Key: key, Getenv: c.Getenv}
}
