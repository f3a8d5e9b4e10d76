// Package text holds the handling of strings that several tools share: cutting,
// decoding, and turning documents and images into something that a model can take.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Head returns at most the first limit bytes of s, without splitting a character.
func Head(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for back := 0; back < utf8.UTFMax-1 && limit > 0 && !utf8.RuneStart(s[limit]); back++ {
		limit--
	}
	return s[:limit]
}

// Tail returns at most the last limit bytes of s, without splitting a character.
func Tail(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return FromRuneStart(s[len(s)-limit:])
}

// FromRuneStart drops the rest of a character that began before s.
func FromRuneStart(s string) string {
	for skipped := 0; skipped < utf8.UTFMax-1 && s != "" && !utf8.RuneStart(s[0]); skipped++ {
		s = s[1:]
	}
	return s
}

// WholeRunes drops a character that s holds only the start of.
func WholeRunes(s string) string {
	for i := len(s) - 1; i >= 0 && i > len(s)-utf8.UTFMax; i-- {
		if utf8.RuneStart(s[i]) {
			if !utf8.FullRuneInString(s[i:]) {
				return s[:i]
			}
			break
		}
	}
	return s
}

// Shorten cuts s to about limit bytes and marks the cut.
func Shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return Head(s, limit) + "…"
}

// Visible escapes every character that a person could not see, line breaks included.
func Visible(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) {
			out.WriteRune(r)
		} else {
			quoted := strconv.QuoteRuneToASCII(r)
			out.WriteString(quoted[1 : len(quoted)-1])
		}
	}
	return out.String()
}

// Size writes a count of bytes as people read it.
func Size(bytes int64) string {
	switch {
	case bytes < 1<<10:
		return Count(int(bytes), "byte")
	case bytes < 1<<20:
		return scaled(bytes, 1<<10, "KB")
	case bytes < 1<<30:
		return scaled(bytes, 1<<20, "MB")
	}
	return scaled(bytes, 1<<30, "GB")
}

func scaled(bytes, unit int64, name string) string {
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(bytes)/float64(unit)), ".0") + " " + name
}

// Count writes a number and its noun: "1 line", "2 lines".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// Nearest returns the candidate that word is most likely a slip for, or "".
func Nearest(word string, candidates []string) string {
	best, bestDistance := "", 3
	for _, candidate := range candidates {
		if len(word) > len(candidate)+2 {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		// Two changes turn many short words into others (hooks, tools), so they must also start alike.
		if distance < bestDistance && distance <= len(candidate)/2 && (distance < 2 || word != "" && strings.EqualFold(word[:1], candidate[:1])) {
			best, bestDistance = candidate, distance
		}
	}
	return best
}
