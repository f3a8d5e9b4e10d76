package memory

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"
	"golang.org/x/text/unicode/norm"
)

const (
	maxQueryTerms = 48
	maxWord       = 64
	// particles are Chinese characters that end a word without being worth a search.
	particles = "的了吗呢吧啊是在有和与我你他她它这那哪什么怎谁叫"
)

// analyzer cuts text into terms. It remembers each word's stem, and is for one goroutine.
type analyzer map[string]string

// each yields the terms under which text is found. Scripts without spaces have no
// word boundaries to go by, so there every character and every pair is a term.
func (a analyzer) each(content string, yield func(term string)) {
	eachRun(content, func(run string, unspaced bool) {
		if !unspaced {
			yield(a.stem(run))
			return
		}
		previous := 0
		for at, r := range run {
			end := at + utf8.RuneLen(r)
			yield(run[at:end])
			if at > 0 {
				yield(run[previous:end])
			}
			previous = at
		}
	})
}

// query returns the distinct terms to look for. Words such as "the" count only when there are no others.
func (a analyzer) query(content string) []string {
	var terms, fillers []string
	eachRun(content, func(run string, unspaced bool) {
		switch {
		case unspaced:
			terms = append(terms, unspacedQuery([]rune(run))...)
		case english.IsStopWord(run):
			fillers = append(fillers, a.stem(run))
		default:
			terms = append(terms, a.stem(run))
		}
	})
	if len(terms) == 0 {
		terms = fillers
	}
	var distinct []string
	for _, term := range terms {
		if len(distinct) < maxQueryTerms && !slices.Contains(distinct, term) {
			distinct = append(distinct, term)
		}
	}
	return distinct
}

// unspacedQuery gives a run's pairs, and the characters that stand as a word by themselves.
func unspacedQuery(run []rune) (terms []string) {
	inWord := func(i int) bool {
		return i >= 0 && i < len(run) && !unicode.Is(unicode.Hiragana, run[i]) && !strings.ContainsRune(particles, run[i])
	}
	for i := range run {
		if len(run) == 1 || inWord(i) && !inWord(i-1) && !inWord(i+1) {
			terms = append(terms, string(run[i]))
		}
		if i > 0 {
			terms = append(terms, string(run[i-1:i+1]))
		}
	}
	return terms
}

func (a analyzer) stem(word string) string {
	stem, known := a[word]
	if !known {
		if stem = strings.Map(withoutAccent, word); len(stem) <= maxWord {
			stem = english.Stem(stem, true)
		}
		a[word] = stem
	}
	return stem
}

func withoutAccent(r rune) rune {
	if r >= utf8.RuneSelf && unicode.In(r, unicode.Latin, unicode.Greek) {
		r, _ = utf8.DecodeRuneInString(norm.NFD.String(string(r)))
	}
	return r
}

type script int

const (
	separator script = iota
	spaced
	unspaced
)

// eachRun yields the stretches of letters and digits, in lower case, cut where the kind of script changes.
func eachRun(content string, yield func(run string, unspaced bool)) {
	content = strings.ToLower(norm.NFKC.String(content)) + " "
	start, current := 0, separator
	for at, r := range content {
		if next := scriptOf(r); next != current {
			if current != separator {
				yield(content[start:at], current == unspaced)
			}
			start, current = at, next
		}
	}
}

func scriptOf(r rune) script {
	switch {
	case r >= 'a' && r <= 'z', r >= '0' && r <= '9':
		return spaced
	case r < utf8.RuneSelf, !unicode.In(r, unicode.L, unicode.N, unicode.M), unicode.Is(unicode.Variation_Selector, r):
		return separator
	case r == 'ー', unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspaced
	}
	return spaced
}
