package fetch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/charmap"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/extract"
	"github.com/chela/chela/internal/picture"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

// The extractors for HTML, as results name them.
const (
	mainContent = "main-content"
	wholePage   = "raw-html"
)

// read turns a reply into a page, by what its body is.
func (f *Fetcher) read(ctx context.Context, r *reply, a args) (*page, error) {
	declared, parameters, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
	sniffed, _, _ := strings.Cut(http.DetectContentType(r.body), ";")
	if declared == "" || strings.HasSuffix(declared, "/octet-stream") {
		declared = sniffed
	}
	p := &page{FinalURL: r.url.Redacted(), Status: r.status, ContentType: text.Head(declared, 100)}
	isImage := slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, sniffed)
	isHTML := declared == "text/html" || declared == "application/xhtml+xml"
	var err error
	switch failed := r.status/100 != 2; {
	case !failed && r.cut && (isImage || sniffed == "application/pdf"):
		return nil, tool.Errorf(tool.TooLarge, "The file (%s) is over the limit of %d bytes (tools.web.fetch.maxResponseBytes). Download it with exec, then use read.", sniffed, r.size)
	case !failed && isImage:
		err = p.readImage(r.body)
	case !failed && sniffed == "application/pdf":
		p.Extractor = "pdf"
		p.Content, err = text.PDF(ctx, bytes.NewReader(r.body), int64(len(r.body)))
	default:
		content := p.decode(r, cmp.Or(a.Encoding, parameters["charset"]), isHTML)
		r.body = nil // so that it can be freed before extraction
		var obstacle extract.Obstacle
		switch isBinary := !isHTML && strings.ContainsRune(text.Head(content, 8000), 0); {
		case isBinary && !failed:
			return nil, tool.Errorf(tool.Invalid, "The URL holds binary data (%s, %s), which web_fetch cannot read. Download it with exec.", sniffed, r.sizeInWords())
		case isHTML:
			obstacle = p.readHTML(content, r, a.ExtractMode == "text", a.Full || !config.Or(f.settings.Readability, true))
		case !isBinary:
			p.readText(content)
		}
		if err := p.failure(r, obstacle); err != nil {
			return nil, err
		}
	}
	if err != nil {
		return nil, &pageError{code: tool.Failed, summary: "The file (" + sniffed + ") cannot be read.", outside: err.Error(), worthRetry: true}
	}
	if r.cut {
		p.Cut = true
		p.warn(fmt.Sprintf("The download stopped at %d bytes (tools.web.fetch.maxResponseBytes), so the end is missing.", r.size))
	}
	return p, nil
}

func (r *reply) sizeInWords() string {
	if r.cut {
		return "over " + text.Size(int64(r.size))
	}
	return text.Size(int64(r.size))
}

// decode gives the body as text, in the charset that the label or the page declares, else the one detected.
func (p *page) decode(r *reply, label string, isHTML bool) string {
	body := r.body
	if r.cut {
		body = body[:len(text.WholeRunes(string(body)))]
	}
	if _, err := text.Named(label); err != nil {
		label = ""
	}
	if label == "" && isHTML {
		// The bare charmap is the library's default for a page that declares nothing, where the detector does better.
		if codec, name, _ := charset.DetermineEncoding(body, ""); codec != charmap.Windows1252 {
			label = name
		}
	}
	encoding, err := text.Detect(body, label)
	if err != nil {
		return text.Decode(body)
	}
	if encoding.Guessed {
		p.warn("No charset is declared, and " + encoding.Name + " is a guess. If the text looks wrong, call again with encoding.")
	}
	return encoding.Decode(body)
}

func (p *page) readHTML(source string, r *reply, asText, whole bool) extract.Obstacle {
	found := extract.HTML(source, extract.Options{URL: r.url, Text: asText, Whole: whole})
	p.Title, p.Content, p.Cut, p.refresh = found.Title, found.Content, found.Cut, found.Refresh
	if p.Extractor = mainContent; whole {
		p.Extractor = wholePage
	}
	if found.Cut {
		p.warn("The page has too many elements, so the end is missing.")
	}
	return found.Obstacle
}

func (p *page) readText(content string) {
	p.Extractor, p.Content = "raw", content
	var compact bytes.Buffer
	switch {
	case p.ContentType == "text/markdown":
		p.Extractor = "cf-markdown"
	case strings.HasSuffix(p.ContentType, "json") && json.Compact(&compact, []byte(content)) == nil:
		p.Extractor, p.Content = "json", compact.String()
	}
}

func (p *page) readImage(data []byte) error {
	fitted, err := picture.Fit(data, picture.MaxSide)
	p.Extractor, p.ContentType, p.Image = "image", fitted.MIMEType, fitted.Data
	if p.Content = fmt.Sprintf("An image (%s) of %dx%d pixels", fitted.MIMEType, fitted.Width, fitted.Height); fitted.Scaled {
		p.Content += ", scaled down"
	}
	return err
}
