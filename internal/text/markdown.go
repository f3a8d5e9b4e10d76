package text

import (
	"regexp"
	"strings"
	"sync"
)

// FromMarkdown drops the marks of headings, bold text, links, images and fences. Code stays as it is.
// A parser would do it more exactly, but would add to every start of the program.
func FromMarkdown(markdown string) string {
	var out strings.Builder
	fenced := false
	for line := range strings.Lines(markdown) {
		switch {
		case strings.HasPrefix(strings.TrimSpace(line), "```"):
			fenced = !fenced
		case fenced:
			out.WriteString(line)
		default:
			out.WriteString(unmark(line))
		}
	}
	return out.String()
}

func unmark(line string) string {
	return marks().ReplaceAllStringFunc(line, func(marked string) string {
		parts := marks().FindStringSubmatch(marked)
		return parts[1] + unmark(parts[2]+parts[3]) + parts[4]
	})
}

// marks captures what is kept of code, a link or image, bold text and an escape. Of a heading's mark nothing is.
var marks = sync.OnceValue(func() *regexp.Regexp {
	const target = `\((?:[^()]|\([^()]*\))*\)`
	return regexp.MustCompile("`([^`]+)`" + `|!?\[((?:[^\[\]]|!\[[^\[\]]*\])*)\]` + target + `|\*\*([^*]+)\*\*|\\([[:punct:]])|^#{1,6} `)
})
