package fetch

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/tool"
)

const (
	source   = "Web Fetch"
	maxTitle = 256
)

// page is all that was read from a URL. Once finished it does not change, so calls can share it.
type page struct {
	FinalURL, ContentType string
	Status                int
	Title, Content        string
	Image                 []byte
	Extractor, Provider   string
	// Warning is in chela's own words.
	Warning string
	// Chars counts the characters of Content, and Cut says that there would have been more.
	Chars     int
	Cut       bool
	FetchedAt time.Time

	// refresh is where the page forwards its readers.
	refresh string
}

func (p *page) warn(sentence string) { p.Warning = strings.TrimSpace(p.Warning + " " + sentence) }

// finish defuses the content as a whole, so that offsets hold and no forged marker hides across two parts.
func (p *page) finish() {
	if !utf8.ValidString(p.Content) {
		p.Content = strings.ToValidUTF8(p.Content, "\uFFFD")
		p.warn("Some bytes do not fit the page's charset. If the text looks wrong, call again with encoding.")
	}
	if p.Content = untrusted.Defuse(p.Content); p.Content == "" {
		p.warn("The reply holds no text.")
	}
	p.Title, p.Chars, p.FetchedAt = text.Shorten(strings.ToValidUTF8(p.Title, "\uFFFD"), maxTitle), utf8.RuneCountInString(p.Content), time.Now()
}

// part is a stretch of a page's content, with its place in characters.
type part struct {
	text       string
	start, end int
}

// part takes what fits in maxChars along with the markers, or half of maxChars if they leave less.
func (p *page) part(offset, maxChars int) (part, error) {
	if offset > 0 && offset >= p.Chars {
		return part{}, tool.Errorf(tool.Invalid, "offset %d is past the end: the page has %s.", offset, text.Count(p.Chars, "character"))
	}
	room := max(maxChars-untrusted.Overhead-len(source), maxChars/2)
	rest := p.Content[skip(p.Content, offset):]
	if p.Chars-offset <= room {
		return part{rest, offset, p.Chars}, nil
	}
	rest = rest[:skip(rest, room)]
	if line := strings.LastIndexByte(rest, '\n'); line > len(rest)*9/10 {
		rest = rest[:line+1]
	}
	return part{rest, offset, offset + utf8.RuneCountInString(rest)}, nil
}

// skip returns how many bytes the first characters of s take.
func skip(s string, characters int) int {
	for at := range s {
		if characters--; characters < 0 {
			return at
		}
	}
	return len(s)
}

// details keeps OpenClaw's field names, and adds those for continuing.
type details struct {
	URL             string          `json:"url"`
	FinalURL        string          `json:"finalUrl"`
	Status          int             `json:"status"`
	ContentType     string          `json:"contentType"`
	Title           string          `json:"title,omitempty"`
	ExtractMode     string          `json:"extractMode"`
	Extractor       string          `json:"extractor"`
	ExternalContent externalContent `json:"externalContent"`
	Truncated       bool            `json:"truncated"`
	Length          int             `json:"length"`
	RawLength       int             `json:"rawLength"`
	WrappedLength   int             `json:"wrappedLength"`
	TotalLength     int             `json:"totalLength"`
	NextOffset      int             `json:"nextOffset,omitempty"`
	FetchedAt       string          `json:"fetchedAt"`
	TookMs          int64           `json:"tookMs"`
	Text            string          `json:"text"`
	Warning         string          `json:"warning,omitempty"`
	Cached          bool            `json:"cached,omitempty"`
}

type externalContent struct {
	Untrusted bool   `json:"untrusted"`
	Source    string `json:"source"`
	Wrapped   bool   `json:"wrapped"`
	Provider  string `json:"provider,omitempty"`
}

func (p *page) result(a args, shown part, cached bool, started time.Time) tool.Result {
	result := untrusted.Result(source, p.heading(a, shown)+shown.text)
	result.Content[0].Text += p.notes(shown, cached)
	if p.Image != nil {
		result = result.WithMedia(p.ContentType, p.Image)
	}
	d := details{
		URL: a.URL, FinalURL: p.FinalURL, Status: p.Status, ContentType: p.ContentType, ExtractMode: a.ExtractMode, Extractor: p.Extractor,
		ExternalContent: externalContent{true, "web_fetch", true, p.Provider},
		Truncated:       p.Cut || shown.end < p.Chars, RawLength: shown.end - shown.start, TotalLength: p.Chars,
		FetchedAt: p.FetchedAt.UTC().Format("2006-01-02T15:04:05.000Z"), TookMs: time.Since(started).Milliseconds(),
		Text: untrusted.Wrap(source, shown.text), Warning: p.Warning, Cached: cached,
	}
	d.Length = utf8.RuneCountInString(d.Text)
	if d.WrappedLength = d.Length; shown.end < p.Chars {
		d.NextOffset = shown.end
	}
	if p.Title != "" {
		d.Title = untrusted.Wrap(source, p.Title)
	}
	return result.WithDetails(d)
}

// heading gives the title and the final address before the first part. The server chose both.
func (p *page) heading(a args, shown part) (heading string) {
	if shown.start > 0 {
		return ""
	}
	if p.Title != "" {
		heading = "Title: " + p.Title + "\n"
	}
	if p.FinalURL != a.URL {
		heading += "URL: " + p.FinalURL + "\n"
	}
	if heading != "" {
		heading += "\n"
	}
	return heading
}

func (p *page) notes(shown part, cached bool) (notes string) {
	if p.Provider != "" {
		notes += "\n[Read through " + p.Provider + ".]"
	}
	if p.Warning != "" {
		notes += "\n[" + p.Warning + "]"
	}
	if shown.start > 0 && !cached {
		notes += "\n[The page was downloaded anew; if it has changed, offsets have moved.]"
	}
	if shown.end < p.Chars {
		notes += fmt.Sprintf("\n[Characters %d to %d of %d. For the other %d, call again with offset=%d.]", shown.start, shown.end, p.Chars, p.Chars-shown.end, shown.end)
	}
	return notes
}
