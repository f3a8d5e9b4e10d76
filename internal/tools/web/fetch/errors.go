package fetch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/chela/chela/internal/extract"
	"github.com/chela/chela/internal/netguard"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/tool"
)

const (
	maxErrorBody = 4000
	useBrowser   = " Open it with the browser tool, or look for another source."
)

// pageError is a failed fetch, with chela's words kept apart from any that a server chose.
type pageError struct {
	code             tool.Code
	summary, outside string
	status           int
	// worthRetry says that the provider might do better.
	worthRetry bool
}

func (e *pageError) Error() string { return e.summary }

func (e *pageError) result() tool.Result {
	message := e.summary
	if e.outside != "" {
		message += "\n" + untrusted.Warning + "\n" + untrusted.Wrap(source, text.Shorten(e.outside, maxErrorBody))
	}
	details := map[string]any{"status": "error", "tool": "web_fetch", "code": e.code, "error": message}
	if e.status != 0 {
		details["httpStatus"] = e.status
	}
	result := tool.Text(message).WithDetails(details)
	result.IsError, result.Code, result.Untrusted = true, e.code, e.outside != ""
	return result
}

// failure says why a reply is not the page that was asked for, or gives nil if it is.
func (p *page) failure(r *reply, obstacle extract.Obstacle) error {
	failed := &pageError{code: tool.Failed, status: r.status, outside: strings.TrimSpace(p.Title + "\n" + p.Content), worthRetry: true}
	status := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", r.status, http.StatusText(r.status)))
	switch {
	case obstacle == extract.Challenge || r.header.Get("Cf-Mitigated") == "challenge":
		failed.summary = fmt.Sprintf("The reply (%s) is %s, not the page.%s", status, extract.Challenge, useBrowser)
	case r.status == http.StatusNotFound || r.status == http.StatusGone:
		failed.code, failed.summary = tool.NotFound, "The server answered "+status+"."
	case r.status/100 != 2:
		failed.summary = "The server answered " + status + "."
		if after := r.header.Get("Retry-After"); after != "" {
			failed.outside = "Retry-After: " + after + "\n" + failed.outside
		}
	case obstacle != "" && p.refresh == "":
		failed.summary = fmt.Sprintf("The page is %s, and web_fetch runs no JavaScript.%s", obstacle, useBrowser)
	default:
		return nil
	}
	return failed
}

// connectionError names the stage at which a request failed.
func connectionError(err error, target *url.URL, redirected bool, patience time.Duration) error {
	failed := &pageError{code: tool.Unavailable, worthRetry: true}
	host := target.Host
	if redirected { // a server chose the name
		host, failed.outside = "the host that the page redirects to", target.Redacted()+"\n"
	}
	var (
		refused     *netguard.Refused
		proxy       *netguard.ProxyError
		dns         *net.DNSError
		certificate *tls.CertificateVerificationError
		operation   *net.OpError
	)
	switch {
	case errors.As(err, &refused) && redirected:
		return &pageError{code: tool.Denied, summary: "The page redirects to an address that is " + string(refused.Class) + ", which is refused.", outside: refused.Error()}
	case errors.As(err, &refused):
		return tool.Errorf(tool.Denied, "%w.", refused)
	case errors.As(err, &proxy):
		failed.summary = "The proxy failed, so " + host + " was not reached. Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY."
	case errors.Is(err, context.DeadlineExceeded):
		failed.code = tool.Timeout
		failed.summary = fmt.Sprintf("Timed out: no whole reply came from %s in %s (tools.web.fetch.timeoutSeconds).", host, patience)
		return failed
	case errors.As(err, &dns):
		failed.summary = "DNS lookup failed for " + host + ". Check the name and the network."
	case errors.As(err, &certificate):
		failed.summary = "TLS failed: the certificate of " + host + " is not trusted."
	case errors.As(err, new(tls.RecordHeaderError)) || errors.As(err, &operation) && operation.Op == "remote error":
		failed.summary = "TLS failed: no secure connection could be made to " + host + "."
	case operation != nil && operation.Op == "dial":
		failed.summary = fmt.Sprintf("Cannot connect to %s: %v.", host, operation.Err)
		return failed
	default:
		failed.summary = "The reply from " + host + " broke off or was not valid."
	}
	failed.outside += err.Error() // it can quote a certificate or a header
	return failed
}
