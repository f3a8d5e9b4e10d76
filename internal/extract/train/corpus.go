package main

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/chela/chela/internal/extract"
)

var kinds = [extract.KindCount]string{
	extract.Article: "article", extract.Collection: "collection", extract.Documentation: "documentation", extract.Forum: "forum",
	extract.Listing: "listing", extract.Product: "product", extract.Service: "service",
}

// page is one page of the corpus, with its main text.
type page struct {
	ID, Type, URL, Text string

	source string
	// site is a hash of its registered domain. Pages of one site always stay on one side of a split.
	site    uint32
	outline *extract.Outline
	// labels are the shares of each block's words that are main text, and weights what each block can do to the page's score.
	labels, weights []float32
}

func (p *page) heldOut() bool { return p.site%5 == 0 }

func (p *page) fold(folds int) int { return int(p.site/5) % folds }

func gunzip(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	reader, err := gzip.NewReader(file)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	var content strings.Builder
	_, err = io.Copy(&content, reader)
	return strings.ToValidUTF8(content.String(), "\uFFFD"), err
}

func readCorpus(dir string) (pages []*page, err error) {
	truth, err := gunzip(filepath.Join(dir, "truth.jsonl.gz"))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(truth) {
		p := new(page)
		if err := json.Unmarshal([]byte(line), p); err != nil {
			return nil, fmt.Errorf("truth.jsonl.gz, line %d: %w", len(pages)+1, err)
		}
		if !slices.Contains(kinds[:], p.Type) {
			return nil, fmt.Errorf("page %s has the unknown type %q", p.ID, p.Type)
		}
		if p.source, err = gunzip(filepath.Join(dir, "pages", p.ID+".html.gz")); err != nil {
			return nil, err
		}
		site := p.URL
		if address, err := url.Parse(p.URL); err == nil {
			site, _ = publicsuffix.EffectiveTLDPlusOne(address.Hostname())
		}
		p.site = crc32.ChecksumIEEE([]byte(site))
		pages = append(pages, p)
	}
	return pages, nil
}
