package patch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/chela/chela/internal/tools/files/textfile"
)

// Place finds each hunk in the file, each after the one before, and returns the
// splices that make the change. Context lines are never among them.
func Place(file *textfile.File, hunks []Hunk) ([]textfile.Splice, error) {
	t := newTarget(file)
	var splices []textfile.Splice
	from := 0
	for i, hunk := range hunks {
		lines, at, next, err := t.locate(hunk, from)
		if err != nil {
			return nil, fmt.Errorf("hunk %d: %w", i+1, err)
		}
		splices, from = append(splices, t.splices(lines, at)...), next
	}
	slices.SortStableFunc(splices, func(a, b textfile.Splice) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	return keepLastLineOpen(file, splices), nil
}

// target is a file as lines.
type target struct {
	file   *textfile.File
	starts []int
	// folded[n] holds the lines as folds[n] sees them, once a search has needed that.
	folded [][]string
	folds  []func(string) string
}

func newTarget(file *textfile.File) *target {
	t := &target{file: file, starts: []int{0}, folds: []func(string) string{
		func(line string) string { return line },
		func(line string) string { return strings.TrimRightFunc(line, unicode.IsSpace) },
		strings.TrimSpace,
		func(line string) string { return strings.TrimSpace(textfile.Loose(line).Text) },
	}}
	t.folded = make([][]string, len(t.folds))
	for line := range strings.Lines(file.Text) {
		t.starts = append(t.starts, t.starts[len(t.starts)-1]+len(line))
		t.folded[0] = append(t.folded[0], strings.TrimSuffix(line, textfile.Ending(line)))
	}
	return t
}

// locate returns the hunk's lines as they apply, the file's line where they start, and where the next search starts.
func (t *target) locate(hunk Hunk, from int) (lines []Line, at, next int, err error) {
	for _, anchor := range hunk.Anchors {
		if from = t.find([]string{anchor}, from, false) + 1; from == 0 {
			return nil, 0, 0, fmt.Errorf("the line after @@ was not found: %s\n%s", anchor, t.file.Nearest(anchor))
		}
	}
	lines = hunk.Lines
	for {
		old := oldLines(lines)
		switch {
		case len(old) == 0 && (len(hunk.Anchors) == 0 || hunk.AtEnd):
			return lines, len(t.folded[0]), from, nil
		case len(old) == 0:
			return lines, from, from, nil
		}
		at = t.find(old, from, hunk.AtEnd)
		if at < 0 && len(hunk.Anchors) > 0 { // models repeat the anchor as the first line
			at = t.find(old, from-1, hunk.AtEnd)
		}
		if at >= 0 {
			return lines, at, at + len(old), nil
		}
		if old[len(old)-1] != "" {
			return nil, 0, 0, t.missed(old, from, hunk.AtEnd)
		}
		// An empty last line often only sets sections apart, or stands for the final line end.
		last := len(lines) - 1
		for lines[last].Op == '+' {
			last--
		}
		lines = slices.Delete(slices.Clone(lines), last, last+1)
	}
}

func (t *target) missed(old []string, from int, atEnd bool) error {
	switch elsewhere := t.find(old, 0, false); {
	case elsewhere >= 0 && elsewhere < from:
		return fmt.Errorf("it matches at line %d, before its anchor or the hunk before it; put hunks in the file's order", elsewhere+1)
	case elsewhere >= 0 && atEnd:
		return fmt.Errorf("it matches at line %d, not at the end of the file", elsewhere+1)
	}
	return fmt.Errorf("its context and removed lines were not found. %s", t.file.Nearest(strings.Join(old, "\n")))
}

func oldLines(lines []Line) (old []string) {
	for _, line := range lines {
		if line.Op != '+' {
			old = append(old, line.Text)
		}
	}
	return old
}

// find returns the first match at or after from, trying each looser fold only when the stricter one has none.
func (t *target) find(wanted []string, from int, atEnd bool) int {
	last := len(t.folded[0]) - len(wanted)
	if atEnd {
		from = max(from, last)
	}
	for n, fold := range t.folds {
		if t.folded[n] == nil {
			t.folded[n] = mapped(t.folded[0], fold)
		}
		needle := mapped(wanted, fold)
		for at := from; at <= last; at++ {
			if slices.Equal(t.folded[n][at:at+len(needle)], needle) {
				return at
			}
		}
	}
	return -1
}

func mapped(lines []string, fold func(string) string) []string {
	folded := make([]string, len(lines))
	for i, line := range lines {
		folded[i] = fold(line)
	}
	return folded
}

// splices makes one splice for each run of removed and added lines.
func (t *target) splices(lines []Line, at int) (splices []textfile.Splice) {
	for i := 0; i < len(lines); {
		if lines[i].Op == ' ' {
			i, at = i+1, at+1
			continue
		}
		first := at
		var added []string
		for ; i < len(lines) && lines[i].Op != ' '; i++ {
			if lines[i].Op == '-' {
				at++
			} else {
				added = append(added, lines[i].Text)
			}
		}
		var out strings.Builder
		for n, line := range added {
			ending := ""
			if first+n < at { // a replaced line keeps its own line end
				ending = textfile.Ending(t.file.Text[t.starts[first+n]:t.starts[first+n+1]])
			}
			out.WriteString(line + cmp.Or(ending, t.file.Newline()))
		}
		splices = append(splices, textfile.Splice{Start: t.starts[first], End: t.starts[at], New: out.String()})
	}
	return splices
}

// keepLastLineOpen leaves a file that has no final line end without one.
func keepLastLineOpen(file *textfile.File, splices []textfile.Splice) []textfile.Splice {
	size := len(file.Text)
	first := slices.IndexFunc(splices, func(s textfile.Splice) bool { return s.End == size })
	if first < 0 || size == 0 || file.Text[size-1] == '\n' {
		return splices
	}
	last := &splices[first]
	for _, later := range splices[first+1:] {
		last.New += later.New
	}
	if last.Start == size {
		last.New = file.Newline() + last.New
	}
	// An empty last line exists only through its line end.
	if open := strings.TrimSuffix(last.New, textfile.Ending(last.New)); open != "" && textfile.Ending(open) == "" {
		last.New = open
	}
	return splices[:first+1]
}
