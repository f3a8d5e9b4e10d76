// Package patch reads the patch format of OpenAI's models and places its hunks. It touches no file.
//
//	patch  = "*** Begin Patch" file+ "*** End Patch"
//	file   = "*** Add File: " path ("+" line)*
//	       | "*** Delete File: " path
//	       | "*** Update File: " path ["*** Move to: " path] hunk*
//	hunk   = ("@@" [anchor])* ((" " | "-" | "+") line)+ ["*** End of File"]
package patch

import (
	"errors"
	"fmt"
	"strings"

	"github.com/chela/chela/internal/text"
)

// Kind is what happens to a file.
type Kind string

// The kinds, as the format spells them.
const (
	Add    Kind = "Add"
	Delete Kind = "Delete"
	Update Kind = "Update"
)

// File is one file's part of a patch.
type File struct {
	Kind    Kind
	Path    string
	MoveTo  string
	Content string // for Add
	Hunks   []Hunk // for Update
}

// Hunk is one run of changed lines and their context.
type Hunk struct {
	// Anchors are lines to find first, each after the one before.
	Anchors []string
	Lines   []Line
	// AtEnd says that the hunk must match at the end of the file.
	AtEnd bool
}

// Line is one line of a hunk. Op is ' ', '-' or '+'.
type Line struct {
	Op   byte
	Text string
}

// Parse reads a whole patch. One that stops early is an error.
func Parse(input string) ([]File, error) {
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(input, "\r\n", "\n")), "\n")
	first, last := 0, len(lines)-1
	// Models wrap a patch in a heredoc or a code fence.
	if last > 1 && (strings.Contains(lines[0], "<<") || strings.HasPrefix(lines[0], "```")) {
		first, last = first+1, last-1
	}
	if strings.TrimSpace(lines[first]) != "*** Begin Patch" {
		return nil, errors.New("the first line must be *** Begin Patch")
	}
	if strings.TrimSpace(lines[last]) != "*** End Patch" {
		return nil, errors.New("the last line must be *** End Patch; the patch seems to be cut off")
	}
	p := parser{lines: lines[:last], at: first + 1}
	var files []File
	for p.skipBlank(); p.more(); p.skipBlank() {
		file, err := p.file()
		if err != nil {
			return nil, fmt.Errorf("line %d of the patch: %w", p.at+1, err)
		}
		files = append(files, file)
	}
	if len(files) == 0 {
		return nil, errors.New("the patch names no file")
	}
	return files, nil
}

type parser struct {
	lines []string
	at    int
}

func (p *parser) more() bool { return p.at < len(p.lines) }

func (p *parser) inBody() bool { return p.more() && !strings.HasPrefix(p.lines[p.at], "***") }

func (p *parser) skipBlank() {
	for p.more() && strings.TrimSpace(p.lines[p.at]) == "" {
		p.at++
	}
}

// take consumes the next line if it has that prefix, and returns the rest of it.
func (p *parser) take(prefix string) (string, bool) {
	if !p.more() || !strings.HasPrefix(p.lines[p.at], prefix) {
		return "", false
	}
	p.at++
	return p.lines[p.at-1][len(prefix):], true
}

func (p *parser) file() (File, error) {
	for _, kind := range []Kind{Add, Delete, Update} {
		path, ok := p.take("*** " + string(kind) + " File: ")
		if !ok {
			continue
		}
		file := File{Kind: kind, Path: strings.TrimSpace(path)}
		var err error
		switch kind {
		case Add:
			file.Content, err = p.content()
		case Update:
			err = p.update(&file)
		}
		return file, err
	}
	return File{}, fmt.Errorf("expected *** Add File: PATH, *** Update File: PATH or *** Delete File: PATH, found %q", text.Shorten(p.lines[p.at], 80))
}

func (p *parser) content() (string, error) {
	var content strings.Builder
	for line, ok := p.take("+"); ok; line, ok = p.take("+") {
		content.WriteString(line + "\n")
	}
	stop := p.at
	if p.skipBlank(); p.inBody() {
		p.at = stop
		return "", errors.New("each line of an added file must start with +, an empty one too")
	}
	p.take("*** End of File")
	return content.String(), nil
}

func (p *parser) update(file *File) error {
	if path, ok := p.take("*** Move to: "); ok {
		file.MoveTo = strings.TrimSpace(path)
	}
	for p.skipBlankBeforeHeader(); p.inBody(); p.skipBlankBeforeHeader() {
		hunk, err := p.hunk()
		if err != nil {
			return err
		}
		file.Hunks = append(file.Hunks, hunk)
	}
	if len(file.Hunks) == 0 && file.MoveTo == "" {
		return fmt.Errorf("the update of %s has no hunk", file.Path)
	}
	return nil
}

// skipBlankBeforeHeader passes empty lines that only set sections apart.
func (p *parser) skipBlankBeforeHeader() {
	start := p.at
	if p.skipBlank(); p.inBody() && !strings.HasPrefix(p.lines[p.at], "@@") {
		p.at = start
	}
}

func (p *parser) hunk() (hunk Hunk, err error) {
	for anchor, ok := p.take("@@"); ok; anchor, ok = p.take("@@") {
		// The numbers of a unified diff's header, and its cut-off heading, are no anchor.
		unified := strings.HasPrefix(anchor, " -") && strings.Contains(anchor, " @@")
		if strings.TrimSpace(anchor) != "" && !unified {
			hunk.Anchors = append(hunk.Anchors, strings.TrimPrefix(anchor, " "))
		}
	}
	for ; p.inBody() && !strings.HasPrefix(p.lines[p.at], "@@"); p.at++ {
		switch line := p.lines[p.at]; {
		case line == "":
			hunk.Lines = append(hunk.Lines, Line{Op: ' '})
		case strings.IndexByte(" -+", line[0]) >= 0:
			hunk.Lines = append(hunk.Lines, Line{line[0], line[1:]})
		default:
			return hunk, fmt.Errorf("a hunk's line must start with a space, - or +, found %q", text.Shorten(line, 80))
		}
	}
	if len(hunk.Lines) == 0 {
		return hunk, errors.New("a hunk has no lines")
	}
	_, hunk.AtEnd = p.take("*** End of File")
	return hunk, nil
}
