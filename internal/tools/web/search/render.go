package search

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

const (
	source     = "Web Search"
	maxTitle   = 300
	maxURL     = 2000
	maxSnippet = 1200
	maxSources = 30
	// maxAllText bounds the prose of one result, leaving room for the rest within tool.DefaultMaxText.
	maxAllText = 60_000
)

// tidy keeps the first hits that lead to distinct web pages, each cut to size. All of an answer's
// sources count, since it refers to them by their place.
func tidy(found provider.Found, count, room int) provider.Found {
	answered := found.Answer != ""
	if answered {
		count, room = maxSources, maxTitle
	}
	var hits []provider.Hit
	for _, hit := range found.Hits {
		if len(hits) == count {
			break
		}
		link, err := url.Parse(strings.TrimSpace(hit.URL))
		if err != nil || link.Host == "" || link.Scheme != "http" && link.Scheme != "https" || len(hit.URL) > maxURL {
			continue
		}
		hit.URL = strings.ReplaceAll(strings.TrimSpace(hit.URL), " ", "%20")
		if !answered && slices.ContainsFunc(hits, func(h provider.Hit) bool { return h.URL == hit.URL }) {
			continue
		}
		if room <= maxSnippet {
			hit.Snippet = oneLine(hit.Snippet)
		}
		hit.Title, hit.Published = text.Shorten(oneLine(hit.Title), maxTitle), text.Shorten(oneLine(hit.Published), 40)
		hit.Snippet = text.Shorten(strings.TrimSpace(hit.Snippet), room)
		hits = append(hits, hit)
	}
	found.Hits = hits
	return found
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

// describe writes what was found for a model.
func describe(found provider.Found) string {
	var out strings.Builder
	if found.Answer != "" {
		out.WriteString(strings.TrimSpace(found.Answer) + "\n")
		if len(found.Hits) > 0 {
			out.WriteString("\nSources:\n")
		}
	}
	for i, hit := range found.Hits {
		heading := hit.Title
		if hit.Published != "" {
			heading += " (" + hit.Published + ")"
		}
		lines := slices.DeleteFunc([]string{strings.TrimSpace(heading), hit.URL, hit.Snippet}, func(line string) bool { return line == "" })
		fmt.Fprintf(&out, "%d. %s\n", i+1, strings.Join(lines, "\n"))
	}
	return strings.TrimSpace(out.String())
}

func describeFailures(failed []failure) string {
	var lines []string
	for _, f := range failed {
		lines = append(lines, f.Provider+": "+f.Reason)
	}
	return strings.Join(lines, "\n")
}

// present makes the result of a search: chela's own words, then the providers' between markers.
func present(query string, out outcome, started time.Time) tool.Result {
	heading := text.Count(len(out.Hits), "result")
	if out.Answer != "" {
		heading = "Answer"
	}
	heading += " from " + out.by
	if out.cached {
		heading += " (cached)"
	}
	heading += "."
	if len(out.Ignored) > 0 {
		var names []string
		for _, filter := range out.Ignored {
			names = append(names, string(filter))
		}
		heading += fmt.Sprintf(" Not applied, because %s does not support it as given: %s.", out.by, strings.Join(names, ", "))
	}
	body := describe(out.Found)
	if len(out.failed) > 0 {
		body = strings.TrimSpace(body + "\n\nTried first, and failed:\n" + describeFailures(out.failed))
	}
	if body == "" {
		return tool.Text(heading + " Try other words or fewer filters.").WithDetails(detailsOf(query, out, started))
	}
	return outside(heading, source, body).WithDetails(detailsOf(query, out, started))
}

// outside makes a result of a heading and untrusted content.
func outside(heading, from, content string) tool.Result {
	result := untrusted.Result(from, content)
	result.Content[0].Text = heading + "\n" + result.Content[0].Text
	return result
}

// outsideError is a failure whose reasons are in a service's own words.
func outsideError(heading, reasons string) error {
	return &tool.Error{Code: tool.Unavailable, Err: errors.New(outside(heading, source, reasons).Text()), Untrusted: true}
}

// detailsOf gives the fields that OpenClaw's searches have.
func detailsOf(query string, out outcome, started time.Time) map[string]any {
	details := map[string]any{
		"query": query, "provider": out.by, "tookMs": time.Since(started).Milliseconds(), "externalContent": external("web_search", out.by),
	}
	if out.cached {
		details["cached"] = true
	}
	if len(out.Ignored) > 0 {
		details["unsupportedFilters"] = out.Ignored
	}
	if len(out.failed) > 0 {
		failed := slices.Clone(out.failed)
		for i := range failed {
			failed[i].Reason = wrap(failed[i].Reason)
		}
		details["failed"] = failed
	}
	if out.Answer != "" {
		details["model"], details["content"], details["citations"] = out.Model, wrap(out.Answer), citations(out.Hits)
		return details
	}
	results := []fields{}
	for _, hit := range out.Hits {
		link, _ := url.Parse(hit.URL) // tidy has parsed it
		snippet := wrap(hit.Snippet)
		results = append(results, fields{
			"title": wrap(hit.Title), "url": hit.URL, "siteName": link.Hostname(),
			"description": snippet, "snippet": snippet, "published": untrusted.Defuse(hit.Published),
		}.set())
	}
	details["count"], details["results"] = len(results), results
	return details
}

func external(kind, by string) fields {
	return fields{"untrusted": true, "source": kind, "provider": by, "wrapped": true}
}

func citations(hits []provider.Hit) []string {
	urls := []string{}
	for _, hit := range hits {
		urls = append(urls, hit.URL)
	}
	return urls
}

func wrap(content string) string {
	if content == "" {
		return ""
	}
	return untrusted.Wrap(source, content)
}
