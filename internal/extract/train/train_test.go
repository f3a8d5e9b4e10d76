package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chela/chela/internal/extract"
)

func TestACopyEarnsNothing(t *testing.T) {
	got := align(words("a b c | menu | a b c d e"), words("a b c d e"))
	if want := []float32{0, 0, 0, 0, 1, 1, 1, 1, 1}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestWordF1(t *testing.T) {
	if got := wordF1("One, two two.", "one TWO three four five"); got != 0.5 {
		t.Fatalf("got %v", got)
	}
}

// The truth here is the opposite of the usual, so only a model fitted on it can be right.
func TestFitLearnsFromTheCorpus(t *testing.T) {
	var pages []*page
	for site := range uint32(60) {
		p := &page{Type: "article", site: site * 5}
		for i := range 20 {
			line := fmt.Sprintf("note%d of site%d %s", i, site, strings.Repeat("word ", 5))
			p.source += fmt.Sprintf("<p class=story>Tale %d goes on for a while, as tales do.</p><div class=advert>%s</div>", i, line)
			p.Text += line + "\n"
		}
		pages = append(pages, p)
	}
	got := fit(pages[1:]).HTML(pages[0].source, extract.Options{Text: true}).Content
	if wordF1(got, pages[0].Text) < 0.95 {
		t.Fatal(got)
	}
}
