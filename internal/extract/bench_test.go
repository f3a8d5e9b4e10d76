package extract_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chela/chela/internal/extract"
)

func BenchmarkSmallPage(b *testing.B) {
	var page strings.Builder
	page.WriteString("<title>Page</title><nav><ul>")
	for i := range 200 {
		fmt.Fprintf(&page, `<li><a href="/%d">Section %d</a></li>`, i, i)
	}
	page.WriteString("</ul></nav><article><h1>Page</h1>")
	for i := range 20 {
		fmt.Fprintf(&page, "<p>Paragraph 1-%d says a few things, at some length, about the subject of this page.</p>", i)
	}
	options := extract.Options{URL: &url.URL{Scheme: "https", Host: "example.test"}}
	for b.Loop() {
		if got := extract.HTML(page.String(), options).Content; strings.Count(got, "Paragraph") != 20 || strings.Contains(got, "Section") {
			b.Fatal(got)
		}
	}
}
