package channeltest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/chela/chela/channel/markdown"
)

// Property splits random Markdown with Chinese and emoji, at the format's limit and at smaller ones.
// Every chunk must fit and be well formed, and no word may be lost, doubled or moved.
// read does what the service does with a chunk: it refuses bad markup, and returns the text that people see.
func Property(t *testing.T, format markdown.Format, read func(markup string) (shown string, err error)) {
	size := format.Size
	if size == nil {
		size = markdown.Bytes
	}
	for seed := range uint64(75) {
		w := writer{Rand: rand.New(rand.NewPCG(seed, 1))}
		source, limited := w.document(), format
		if seed%3 > 0 {
			limited.Limit = 120 + w.IntN(200)
		}
		var shown, plain strings.Builder
		for _, chunk := range markdown.Parse(source).Split(limited) {
			seen, err := read(chunk.Markup)
			switch {
			case err != nil:
				t.Fatalf("seed %d: %v in %q", seed, err, chunk.Markup)
			case size(chunk.Markup) > limited.Limit || size(chunk.Plain) > limited.Limit:
				t.Fatalf("seed %d: over the limit of %d: %q", seed, limited.Limit, chunk.Markup)
			case !utf8.ValidString(chunk.Markup) || !utf8.ValidString(chunk.Plain) || strings.TrimSpace(seen) == "":
				t.Fatalf("seed %d: a broken or empty chunk: %q", seed, chunk.Markup)
			case format.OneLine && strings.ContainsAny(chunk.Markup, "\r\n"):
				t.Fatalf("seed %d: a line break in %q", seed, chunk.Markup)
			}
			shown.WriteString(seen)
			plain.WriteString(chunk.Plain)
		}
		for _, got := range []string{shown.String(), plain.String()} {
			if got, want := words(got), words(source); got != want {
				t.Fatalf("seed %d: the words changed in\n%s\ngot  %s\nwant %s", seed, source, got, want)
			}
		}
	}
}

// words keeps only what the generator's words are made of, none of which is markup anywhere.
func words(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Han, unicode.Greek, unicode.So, unicode.Cf) {
			return r
		}
		return -1
	}, text)
}

type writer struct{ *rand.Rand }

func (w writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w writer) repeat(most int, gap string, one func() string) string {
	all := make([]string, 1+w.IntN(most))
	for i := range all {
		all[i] = one()
	}
	return strings.Join(all, gap)
}

func (w writer) word() string {
	most := 4
	if w.IntN(40) == 0 {
		most = 400
	}
	return w.repeat(most, "", func() string {
		return w.pick("α", "βγ", "δ", "汉", "字", "𠮷", "😀", "👩‍👩‍👧", "🇨🇳")
	})
}

func (w writer) inline() string {
	return w.repeat(8, " ", func() string {
		shape := w.pick("%s", "%s", "%s", "%s。", "**α%sα**", "*α%sα*", "~~α%sα~~", "`%s <&>`", "**α _α%sα_ `β`α**", "[%s](https://a.example/x_(y)?a=1&b=2)",
			"https://a.example/a_b_c %s", "a_%s", "<%s>", "</b>%s", "%s & &amp;", "%s **", `\*%s`, "%s|", "@everyone <!channel> %s", "1~2 %s")
		return fmt.Sprintf(shape, w.word())
	})
}

func (w writer) document() string {
	row := func() string { return "| " + w.word() + " | " + w.inline() + " |" }
	return w.repeat(25, "\n\n", func() string {
		switch w.IntN(8) {
		case 0:
			return "## " + w.inline()
		case 1:
			return "````" + w.pick("", "go", "c++") + "\n" + w.repeat(20, "\n", func() string { return w.pick("", "  ", "\t", "``` ") + w.inline() }) + "\n````"
		case 2:
			return w.repeat(4, "\n", func() string { return w.pick("> ", "> > ", "> - ") + w.inline() })
		case 3:
			return w.repeat(6, "\n", func() string { return w.pick("- ", "  - ", "1. ") + w.inline() })
		case 4:
			return "| α | β |\n|---|--:|\n" + w.repeat(5, "\n", row)
		}
		return w.repeat(3, "\n", w.inline)
	})
}
