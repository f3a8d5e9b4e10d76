// Package textfile changes parts of a text file and leaves every other byte as it was,
// whatever the file's encoding and line ends.
package textfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/chela/chela/internal/text"
)

// File is a file's bytes and the text that they stand for.
type File struct {
	// Text has the file's own line ends, and no byte order mark.
	Text     string
	Encoding text.Encoding
	raw      []byte
	usual    string // the line end that most lines have
	loneCR   bool   // each LF of Text is a CR in the file
}

// Splice replaces Text[Start:End].
type Splice struct {
	Start, End int
	New        string
}

// Open decodes a file. label names its encoding, or is empty.
func Open(raw []byte, label string) (*File, error) {
	encoding, err := text.Detect(raw, label)
	if err != nil {
		return nil, err
	}
	f := &File{Text: encoding.Decode(raw), Encoding: encoding, raw: raw, usual: "\n"}
	if 2*strings.Count(f.Text, "\r\n") > strings.Count(f.Text, "\n") {
		f.usual = "\r\n"
	}
	return f, nil
}

// FoldCR lets a file whose lines all end in a lone CR be handled as if they ended in LF, and reports whether it is one.
func (f *File) FoldCR() bool {
	if folded := FoldCR(f.Text); folded != f.Text {
		f.Text, f.loneCR = folded, true
	}
	return f.loneCR
}

// Newline returns the line end that most of the file's lines have.
func (f *File) Newline() string { return f.usual }

// Rewrite turns Text[start:end] into after. before is how the caller wrote that
// part: it has the same lines, though maybe not the same bytes. Both use LF.
// A line that before and after share keeps the bytes that it has in the file.
func (f *File) Rewrite(start, end int, before, after string) []Splice {
	actual := strings.SplitAfter(f.Text[start:end], "\n")
	starts := make([]int, len(actual)+1)
	starts[0] = start
	for i, line := range actual {
		starts[i+1] = starts[i] + len(line)
	}
	oldLines, newLines := strings.SplitAfter(before, "\n"), strings.SplitAfter(after, "\n")
	var splices []Splice
	for _, hunk := range lcs.DiffLines(oldLines, newLines) {
		// The diff gives up on many changes, so a hunk may still hold lines that stay.
		kept := map[string][]string{}
		for i := hunk.Start; i < hunk.End; i++ {
			kept[oldLines[i]] = append(kept[oldLines[i]], actual[i])
		}
		var out strings.Builder
		for i, line := range newLines[hunk.ReplStart:hunk.ReplEnd] {
			body, ended := strings.CutSuffix(line, "\n")
			switch same := kept[line]; {
			case len(same) > 0:
				out.WriteString(same[0])
				kept[line] = same[1:]
			case ended && hunk.Start+i < hunk.End:
				out.WriteString(body + cmp.Or(Ending(actual[hunk.Start+i]), f.usual))
			case ended:
				out.WriteString(body + f.usual)
			default:
				out.WriteString(line)
			}
		}
		splices = append(splices, Splice{starts[hunk.Start], starts[hunk.End], out.String()})
	}
	return splices
}

// Ending returns the line end that a line has, or "".
func Ending(line string) string {
	switch {
	case strings.HasSuffix(line, "\r\n"):
		return "\r\n"
	case strings.HasSuffix(line, "\n"):
		return "\n"
	}
	return ""
}

// Apply returns the file's bytes with the splices made. They must be in order and must not overlap.
func (f *File) Apply(splices []Splice) ([]byte, error) {
	out := slices.Grow([]byte(f.Encoding.BOM), len(f.raw))
	rest, at := f.raw[len(f.Encoding.BOM):], 0
	for _, splice := range splices {
		splice = f.narrow(splice)
		encoded, err := f.Encode(splice.New)
		if err != nil {
			return nil, err
		}
		kept := f.rawLength(rest, splice.Start-at)
		out = append(append(out, rest[:kept]...), encoded...)
		rest = rest[kept:]
		rest, at = rest[f.rawLength(rest, splice.End-splice.Start):], splice.End
	}
	return append(out, rest...), nil
}

// Encode returns new text as the file's bytes would spell it.
func (f *File) Encode(added string) (string, error) {
	if f.Encoding.Guessed {
		// A character that the file already shows is spelled alike whether or not the guess is right.
		checked := map[rune]bool{}
		for _, r := range added {
			if r >= utf8.RuneSelf && !checked[r] && !strings.ContainsRune(f.Text, r) {
				return "", fmt.Errorf("the file is not UTF-8 and its encoding is ambiguous (perhaps %s), so %q cannot be written safely; name it with the encoding parameter of edit or write", f.Encoding.Name, r)
			}
			checked[r] = true
		}
	}
	if f.loneCR {
		added = strings.ReplaceAll(added, "\n", "\r")
	}
	return f.Encoding.Encode(added)
}

// narrow drops what a splice would write back unchanged. Some bytes do not survive decoding and encoding.
func (f *File) narrow(s Splice) Splice {
	for s.Start < s.End && s.New != "" {
		_, size := utf8.DecodeRuneInString(s.New)
		if !strings.HasPrefix(f.Text[s.Start:s.End], s.New[:size]) {
			break
		}
		s.Start, s.New = s.Start+size, s.New[size:]
	}
	for s.Start < s.End && s.New != "" {
		_, size := utf8.DecodeLastRuneInString(s.New)
		if !strings.HasSuffix(f.Text[s.Start:s.End], s.New[len(s.New)-size:]) {
			break
		}
		s.End, s.New = s.End-size, s.New[:len(s.New)-size]
	}
	return s
}

// rawLength returns how many bytes at the start of raw decode to length bytes of text.
func (f *File) rawLength(raw []byte, length int) int {
	if f.Encoding.Codec == nil {
		return length
	}
	// The decoder stops when its output is full, and says how much it has used.
	_, used, _ := f.Encoding.Codec.NewDecoder().Transform(make([]byte, length), raw, true)
	return used
}
