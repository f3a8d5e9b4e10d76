// Package netguard keeps connections that a model chooses on the public internet.
package netguard

import (
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/net/idna"
)

// Class is the kind of network that an address belongs to.
type Class string

// The classes, worded to follow "is".
const (
	Public    Class = "public"
	Loopback  Class = "on this machine"
	Private   Class = "on a private network"
	LinkLocal Class = "a link-local or cloud metadata address"
	// FakeIPv4 and FakeIPv6 are ranges from which some proxies answer every DNS query.
	FakeIPv4 Class = "in the range 198.18.0.0/15"
	FakeIPv6 Class = "in the range fc00::/7"
	Reserved Class = "a reserved address"
)

type block struct {
	prefix netip.Prefix
	class  Class
}

// blocks follows IANA's special-purpose registries, with the metadata addresses of clouds first.
var blocks = sync.OnceValue(func() (all []block) {
	for _, group := range []struct {
		class    Class
		prefixes string
	}{
		{LinkLocal, "169.254.0.0/16 100.100.100.200/32 168.63.129.16/32 192.0.0.192/32 fd00:ec2::/32 fd20:ce::254/128 fe80::/10"},
		{Loopback, "127.0.0.0/8 0.0.0.0/32 ::1/128 ::/128"},
		{Private, "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fec0::/10"},
		{FakeIPv4, "198.18.0.0/15"},
		{FakeIPv6, "fc00::/7"},
		{Reserved, "0.0.0.0/8 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 2001::/23 2001:db8::/32 3fff::/20"},
	} {
		for prefix := range strings.FieldsSeq(group.prefixes) {
			all = append(all, block{netip.MustParsePrefix(prefix), group.class})
		}
	}
	return all
})

// Classify says what an address is. An IPv6 address that carries an IPv4 one counts as that.
func Classify(address netip.Addr) Class {
	address = address.WithZone("").Unmap()
	for _, known := range blocks() {
		if known.prefix.Contains(address) {
			return known.class
		}
	}
	switch raw := address.As16(); {
	case address.Is4():
		return Public
	case string(raw[:12]) == "\x00\x64\xff\x9b\x00\x00\x00\x00\x00\x00\x00\x00": // NAT64
		return carried(raw[12:])
	case raw[0] == 0x20 && raw[1] == 0x02: // 6to4
		return carried(raw[2:6])
	case raw[0]&0xe0 == 0x20: // global unicast
		return Public
	}
	return Reserved
}

// carried judges an IPv4 address that a translator would connect to; its loopback is not ours.
func carried(raw []byte) Class {
	if Classify(netip.AddrFrom4([4]byte(raw))) == Public {
		return Public
	}
	return Reserved
}

// ClassifyHost says what a host is by its spelling alone. An ordinary name is Public until it is resolved.
func ClassifyHost(host string) Class {
	host = canonical(host)
	if address, err := netip.ParseAddr(host); err == nil {
		return Classify(address)
	}
	last := host[strings.LastIndexByte(host, '.')+1:]
	_, notHex := strconv.ParseUint(last, 0, 64)
	switch {
	case last == "localhost" || host == "localhost.localdomain":
		return Loopback
	case last == "local" || last == "internal" || strings.HasSuffix("."+host, ".home.arpa"):
		return Private
	case notHex == nil || strings.Trim(last, "0123456789") == "" || last == "0x":
		return Reserved // octal, hex, short and integer spellings of an address, which resolvers disagree on
	}
	return Public
}

// canonical gives the spelling of a host that resolvers and proxies get.
func canonical(host string) string {
	if strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		if ascii, err := idna.Lookup.ToASCII(host); err == nil {
			host = ascii
		}
	}
	return strings.TrimRight(strings.ToLower(strings.Trim(host, "[]")), ".")
}
