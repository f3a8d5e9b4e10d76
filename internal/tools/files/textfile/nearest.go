package textfile

import (
	"fmt"
	"strings"

	"github.com/chela/chela/internal/text"
)

const (
	maxNearestLines = 24
	maxNearestWidth = 300
)

// Nearest words the part of the file that is most like wanted, with line numbers,
// for the message of a failed match.
func (f *File) Nearest(wanted string) string {
	lines := strings.Split(strings.TrimSuffix(LF(f.Text), "\n"), "\n")
	height := min(strings.Count(strings.TrimSpace(wanted), "\n")+1, len(lines))
	scores := likeness(lines, wanted)
	best, bestScore, score := 0, 0, 0
	for i := range lines {
		score += scores[i]
		if i >= height {
			score -= scores[i-height]
		}
		if i >= height-1 && score > bestScore {
			best, bestScore = i-height+1, score
		}
	}
	if bestScore == 0 {
		return "Nothing in the file is like it; read the file again."
	}
	first := max(0, best-1)
	if height > maxNearestLines { // show where the two part, not their long common start
		for line := range strings.Lines(strings.TrimSpace(LF(wanted))) {
			if best == len(lines) || strings.TrimSpace(line) != strings.TrimSpace(lines[best]) {
				break
			}
			best++
		}
		first = max(0, best-3)
	}
	var out strings.Builder
	out.WriteString("The nearest text is:")
	for i := first; i < min(len(lines), best+height+1, first+maxNearestLines); i++ {
		fmt.Fprintf(&out, "\n%d| %s", i+1, text.Shorten(lines[i], maxNearestWidth))
	}
	return out.String()
}

// likeness scores each line by the runs of three bytes that it shares with wanted.
// That needs no word breaks, so it serves every script.
func likeness(lines []string, wanted string) []int {
	const hit, miss = 16, -1
	trigram := func(s string) uint32 { return uint32(s[0])<<16 | uint32(s[1])<<8 | uint32(s[2]) }
	countedAt := map[uint32]int{} // the last line in which each of wanted's trigrams scored
	for i := 0; i+3 <= len(wanted); i++ {
		countedAt[trigram(wanted[i:])] = -1
	}
	scores := make([]int, len(lines))
	for n, line := range lines {
		for i := 0; i+3 <= len(line); i++ {
			if last, shared := countedAt[trigram(line[i:])]; !shared {
				scores[n] += miss
			} else if last != n {
				scores[n] += hit
				countedAt[trigram(line[i:])] = n
			}
		}
	}
	return scores
}
