package fetch

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/tool"
)

const (
	leastResponseBytes = 32_000
	maxResponseBytes   = 10_000_000
	chromeAgent        = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
)

// reply is one response, with its body read.
type reply struct {
	url    *url.URL
	status int
	header http.Header
	body   []byte
	// size is that of the body, and cut says that it went on past the limit.
	size int
	cut  bool
}

// direct downloads a page and reads it. It follows redirects itself, because a page can redirect too.
func (f *Fetcher) direct(ctx context.Context, target *url.URL, a args) (*page, error) {
	patience := time.Duration(cmp.Or(f.settings.TimeoutSeconds, 30) * float64(time.Second))
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// Some sites set a cookie and redirect to see it come back. It lasts for this call alone.
	cookies, _ := cookiejar.New(nil)
	maxRedirects, leftOrigin := config.Or(f.settings.MaxRedirects, 3), false
	for hop := 0; ; hop++ {
		r, err := f.get(ctx, target, cookies, !leftOrigin)
		if err != nil {
			return nil, connectionError(err, target, hop > 0, patience)
		}
		location := r.location()
		if location == "" {
			p, err := f.read(ctx, r, a)
			if err != nil || p.refresh == "" {
				return p, err
			}
			if location = p.refresh; sameDocument(target, location) {
				return p, nil
			}
		}
		next, err := target.Parse(location)
		switch {
		case err != nil || !fetchable(next):
			return nil, &pageError{code: tool.Denied, summary: "The page redirects to something other than a valid http or https URL.", outside: location}
		case hop == maxRedirects:
			return nil, &pageError{
				code: tool.Failed, outside: next.Redacted(),
				summary: fmt.Sprintf("Stopped after %d redirects (tools.web.fetch.maxRedirects). The next was to:", maxRedirects),
			}
		}
		leftOrigin = leftOrigin || next.Scheme != target.Scheme || !strings.EqualFold(next.Host, target.Host)
		if !leftOrigin && next.User == nil {
			next.User = target.User
		}
		target = next
	}
}

func sameDocument(page *url.URL, location string) bool {
	next, err := page.Parse(location)
	return err == nil && next.Scheme == page.Scheme && next.Host == page.Host && next.RequestURI() == page.RequestURI()
}

func (r *reply) location() string {
	if slices.Contains([]int{301, 302, 303, 307, 308}, r.status) {
		return r.header.Get("Location")
	}
	return ""
}

func (f *Fetcher) get(ctx context.Context, target *url.URL, cookies http.CookieJar, withHeaders bool) (*reply, error) {
	address := *target
	address.RawQuery = strings.ReplaceAll(address.RawQuery, " ", "%20") // net/url leaves a query as it was typed
	request := (&http.Request{Method: http.MethodGet, URL: &address, Header: http.Header{
		"User-Agent":      {cmp.Or(f.settings.UserAgent, chromeAgent)},
		"Accept":          {"text/markdown, text/html;q=0.9, */*;q=0.1"},
		"Accept-Language": {"en-US,en;q=0.9"},
	}}).WithContext(ctx)
	if withHeaders {
		for name, value := range f.settings.Headers {
			request.Header.Set(name, string(value))
		}
		request.Header.Del("Accept-Encoding") // only what the transport asks for is decompressed
	}
	if password, _ := target.User.Password(); target.User != nil {
		request.SetBasicAuth(target.User.Username(), password)
	}
	for _, cookie := range cookies.Cookies(target) {
		request.AddCookie(cookie)
	}
	response, err := f.transport().RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	cookies.SetCookies(target, response.Cookies())
	r := &reply{url: target, status: response.StatusCode, header: response.Header}
	if r.location() != "" {
		return r, nil
	}
	limit := f.settings.MaxResponseBytes
	body := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), int64(limit)+1)+bytes.MinRead))
	_, err = body.ReadFrom(io.LimitReader(response.Body, int64(limit)+1))
	r.size, r.cut = min(body.Len(), limit), body.Len() > limit
	r.body = body.Bytes()[:r.size]
	return r, err
}
