package files

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/chela/chela/internal/tools/files/textfile"
	"github.com/chela/chela/tool"
)

const maxListedLines = 10

// matches is where a call's edits apply.
type matches struct {
	file    *textfile.File
	splices []textfile.Splice
	starts  []int
	loose   bool
}

// span is one place that one edit matched.
type span struct {
	start, end int
	edit       int
	// literal says that the edit spells out its line ends, so they are written as given.
	literal bool
}

// match finds every edit in the original text. It touches nothing.
func match(file *textfile.File, edits []replacement) (matches, error) {
	found := matches{file: file}
	exact, loose := textfile.Exact(file.Text), sync.OnceValue(func() textfile.View { return textfile.Loose(file.Text) })
	var spans []span
	for i, edit := range edits {
		var here []span
		literal := strings.Contains(edit.OldText, "\r") && strings.Contains(file.Text, edit.OldText)
		if literal {
			here = occurrences(textfile.View{Text: file.Text}, edit.OldText, edit.ReplaceAll)
		} else if here = occurrences(exact, textfile.LF(edit.OldText), edit.ReplaceAll); len(here) == 0 {
			here, found.loose = looseOccurrences(file.Text, loose(), edit), true
		}
		if err := checkCount(file, edit, here, editName(i, len(edits))); err != nil {
			return found, err
		}
		for _, s := range here {
			spans = append(spans, span{s.start, s.end, i, literal})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	for i, s := range spans {
		if i > 0 && s.start < spans[i-1].end {
			return found, tool.Errorf(tool.Ambiguous, "edits[%d] and edits[%d] overlap at %s; merge them into one",
				spans[i-1].edit, s.edit, lineList(file.Text, []int{s.start}))
		}
		edit := edits[s.edit]
		found.starts = append(found.starts, s.start)
		if s.literal {
			found.splices = append(found.splices, textfile.Splice{Start: s.start, End: s.end, New: edit.NewText})
		} else {
			found.splices = append(found.splices, file.Rewrite(s.start, s.end, textfile.LF(edit.OldText), textfile.LF(edit.NewText))...)
		}
	}
	return found, nil
}

func editName(index, count int) string {
	if count == 1 {
		return "oldText"
	}
	return fmt.Sprintf("edits[%d].oldText", index)
}

func checkCount(file *textfile.File, edit replacement, found []span, name string) error {
	switch {
	case len(found) == 0 && file.Encoding.Guessed:
		return tool.Errorf(tool.NotFound, "%s was not found. The file's encoding is ambiguous (read as %s); the encoding parameter names another. %s",
			name, file.Encoding.Name, file.Nearest(edit.OldText))
	case len(found) == 0:
		return tool.Errorf(tool.NotFound, "%s was not found. %s", name, file.Nearest(edit.OldText))
	case len(found) > 1 && !edit.ReplaceAll:
		starts := make([]int, len(found))
		for i, s := range found {
			starts[i] = s.start
		}
		return tool.Errorf(tool.Ambiguous, "%s matches more than once, at %s. Add a neighbouring line so that it matches once, or set replaceAll.",
			name, lineList(file.Text, starts))
	}
	return nil
}

// occurrences finds needle in the view. Unless all are to be replaced, overlapping
// ones count too, since any of them could be meant, and a few are enough to say so.
func occurrences(view textfile.View, needle string, all bool) (spans []span) {
	for from := 0; all || len(spans) <= maxListedLines; {
		at := strings.Index(view.Text[from:], needle)
		if at < 0 {
			break
		}
		at += from
		spans = append(spans, span{start: view.Source(at), end: view.Source(at + len(needle))})
		if from = at + 1; all {
			from = at + len(needle)
		}
	}
	return spans
}

func looseOccurrences(source string, view textfile.View, edit replacement) []span {
	needle := textfile.Loose(edit.OldText).Text
	if strings.TrimSpace(needle) == "" {
		return nil
	}
	spans := occurrences(view, needle, edit.ReplaceAll)
	lastLine := edit.OldText[strings.LastIndexByte(edit.OldText, '\n')+1:]
	if lastLine == strings.TrimRightFunc(lastLine, unicode.IsSpace) {
		return spans
	}
	// Folding dropped oldText's final spaces. They may only stand for the end of a
	// line: "let " must not match the start of "letter".
	return slices.DeleteFunc(spans, func(s span) bool {
		rest, _, _ := strings.Cut(source[s.end:], "\n")
		return strings.TrimSpace(rest) != ""
	})
}

// lineList words the lines at some rising offsets: "line 3", "lines 3, 8".
func lineList(content string, offsets []int) string {
	var numbers []string
	line, at := 1, 0
	for _, offset := range offsets[:min(len(offsets), maxListedLines)] {
		line, at = line+strings.Count(content[at:offset], "\n"), offset
		numbers = append(numbers, strconv.Itoa(line))
	}
	if numbers = slices.Compact(numbers); len(offsets) > maxListedLines {
		numbers = append(numbers, "and more")
	}
	if len(numbers) == 1 {
		return "line " + numbers[0]
	}
	return "lines " + strings.Join(numbers, ", ")
}
