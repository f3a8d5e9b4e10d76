// Package extract finds the main content of a web page and writes it as Markdown or plain text.
//
// A page is read into a flat tree, the tree is cut into blocks of text, a fitted
// model scores each block, and the chosen blocks are written with the structure
// that surrounds them. Time and memory grow in step with the page.
package extract

import (
	"cmp"
	"net/url"
)

// Options says how to read a page. The zero value gives the main content as Markdown.
type Options struct {
	// URL is where the page came from. Without it, relative links stay relative.
	URL *url.URL
	// Text asks for the same selection as plain text.
	Text bool
	// Whole keeps every visible block, menus and footers too.
	Whole bool
}

// Page is what a document holds for a reader.
type Page struct {
	Title string
	// Content is the page's own description if it has no text.
	Content string
	// Obstacle, if set, says that Content is not what a person would see in a browser.
	Obstacle Obstacle
	// Refresh is where a page with no content of its own sends its readers, as written there.
	Refresh string
	// Cut says that the end is missing, because the page passed a limit on elements or output.
	Cut bool
}

// HTML reads a document, which must already be UTF-8. It is safe for concurrent use.
func HTML(source string, options Options) Page { return builtIn().HTML(source, options) }

// HTML reads a document with this model instead of the built-in one.
func (m *Model) HTML(source string, options Options) Page {
	d := parse(source)
	defer d.release()
	d.segment()
	if options.Whole {
		d.keepAll()
	} else {
		d.choose(m)
	}
	content := cmp.Or(d.render(options), d.description)
	return Page{Title: d.title, Content: content, Obstacle: d.obstacle(source), Refresh: d.refreshTarget(), Cut: d.cut}
}
