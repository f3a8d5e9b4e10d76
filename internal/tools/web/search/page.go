package search

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/netguard"
	"github.com/chela/chela/tool"
)

const (
	pageSource     = "Web Fetch"
	usualPageChars = 20_000
	maxPageChars   = 50_000
	// maxPageText has room for maxPageChars characters of any script.
	maxPageText = utf8.UTFMax*maxPageChars + 50_000
	// pageTimeout is in seconds.
	pageTimeout = 60
)

// checkPublic keeps from a vendor the URLs that are private, blocked or hold a password.
// It goes by spelling: the vendor does the dialling, from its own network.
func (s *Service) checkPublic(ctx context.Context, urls ...string) error {
	guard := s.cfg.Guard(config.SSRFPolicy{BlockedHostnames: s.cfg.Tools.Web.Fetch.SSRFPolicy.BlockedHostnames}, "tools.web.fetch.ssrfPolicy")
	guard.Lookup = func(context.Context, string) ([]netip.Addr, error) { return nil, nil }
	for _, each := range urls {
		link, err := url.Parse(each)
		if err != nil || link.Hostname() == "" || link.Scheme != "http" && link.Scheme != "https" {
			return tool.Errorf(tool.Invalid, "%.200q is not an http or https URL", each)
		}
		host := link.Hostname()
		if link.User != nil || netguard.ClassifyHost(host) != netguard.Public || !strings.ContainsAny(host, ".:") {
			return tool.Errorf(tool.Denied, "%s is not a public URL, so it is not sent to an outside service", link.Redacted())
		}
		if _, err := guard.Resolve(ctx, host, 0); err != nil {
			return tool.Errorf(tool.Denied, "%w", err)
		}
	}
	return nil
}

// window returns up to size characters from offset, and says how to get the rest, if there is any.
func window(content string, offset, size int) (part, more string) {
	runes := []rune(content)
	start := min(max(offset, 0), len(runes))
	end := min(start+size, len(runes))
	if end < len(runes) {
		more = fmt.Sprintf("[%d of %d characters remain. Call again for this URL with offset=%d.]", len(runes)-end, len(runes), end)
	} else if start == end && offset > 0 {
		return fmt.Sprintf("[The page has only %d characters.]", len(runes)), ""
	}
	return string(runes[start:end]), more
}
