package search

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"unicode/utf8"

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
	guard := s.cfg.Guard(s.cfg.Tools.Web.Fetch.SSRFPolicy, "tools.web.fetch.ssrfPolicy")
	guard.Lookup = func(context.Context, string) ([]netip.Addr, error) { return nil, nil }
	for _, each := range urls {
		link, err := url.Parse(each)
		if err != nil || link.Hostname() == "" || link.Scheme != "http" && link.Scheme != "https" {
			return tool.Errorf(tool.Invalid, "%.200q is not an http or https URL", each)
		}
		if link.User != nil || !guard.IsPublic(ctx, link.Hostname()) {
			return tool.Errorf(tool.Denied, "%s is private or blocked, so it is not sent to an outside service", link.Redacted())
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
