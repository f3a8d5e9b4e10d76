package fetch

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/chela/chela/internal/text"
)

// fallback has the provider read a page. It gives neither page nor error if there is
// no provider, or if the URL is not one that a third party may learn.
func (f *Fetcher) fallback(ctx context.Context, target *url.URL) (*page, error) {
	service, ok := f.provider()
	if !ok || target.User != nil || !f.guard.IsPublic(ctx, target.Hostname()) {
		return nil, nil
	}
	read, err := service.Fetch(ctx, target.String())
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s failed too: %w", service.ID, err)
	case read.Status >= http.StatusBadRequest:
		return nil, fmt.Errorf("%s failed too: it got HTTP %d", service.ID, read.Status)
	case strings.TrimSpace(read.Markdown) == "":
		return nil, fmt.Errorf("%s found no text either", service.ID)
	}
	p := &page{
		FinalURL: target.String(), Status: cmp.Or(read.Status, http.StatusOK), ContentType: "text/markdown",
		Title: read.Title, Extractor: service.ID, Provider: service.ID, Content: text.Head(read.Markdown, maxResponseBytes),
	}
	if final, err := url.Parse(read.URL); err == nil && fetchable(final) {
		p.FinalURL = final.Redacted()
	}
	if p.Cut = len(p.Content) < len(read.Markdown); p.Cut {
		p.warn("The text is over " + text.Size(maxResponseBytes) + ", so the end is missing.")
	}
	return p, nil
}
