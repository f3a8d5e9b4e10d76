package markdown_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/clitest/channeltest"
)

func commonMark(source string, limit int) (chunks []string) {
	for _, chunk := range markdown.Parse(source).Split(markdown.Format{Style: markdown.CommonMark(), Limit: limit}) {
		chunks = append(chunks, chunk.Markup)
	}
	return chunks
}

func TestTextStaysText(t *testing.T) {
	for source, want := range map[string]string{
		"a_b <c> **d":                           "a_b <c> **d",
		"<div>\nhi\n</div>":                     "<div>\nhi\n</div>",
		"1~2 天, 3~4 天":                          "1~2 天, 3~4 天",
		"2*3*4 and x**2 + y**2 but **b** ~~s~~": "2*3*4 and x**2 + y**2 but b s",
		"[^1]: note":                            "[^1]: note",
		`[a](https://b.example "c") d\*e`:       "a (https://b.example) (c) d*e",
		"see https://b.example/a_b_c.":          "see https://b.example/a_b_c.",
		"```run this\nx &amp; y\n```":           "run this\nx &amp; y",
		"3. a\n4. b\n   - c\r\n":                "3. a\n4. b\n  • c",
		"|名|b|\n|-|-|\n|x|`p|q`|":               "| 名 | b      |\n|----|--------|\n| x  | `p\\|q` |",
	} {
		if got := markdown.Parse(source).String(); got != want {
			t.Errorf("%q reads as\n%s\nwant\n%s", source, got, want)
		}
	}
}

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		source string
		limit  int
		want   []string
	}{
		{"```go\none()\n  two()\n```", 20, []string{"```go\none()\n```", "```go\n  two()\n```"}},
		{"**one two three**", 13, []string{"**one two** ", "**three**"}},
		{"first part\n\nsecond\nthird", 19, []string{"first part", "second\nthird"}},
		{"👩‍👩‍👧👩‍👩‍👧", 30, []string{"👩‍👩‍👧", "👩‍👩‍👧"}},
		{"[me](tg://user?id=1) [x](https://a.example/(b))", 0, []string{"me (tg://user?id=1) [x](https://a.example/%28b%29)"}},
		{"[x](https://a.example/long)", 30, []string{"x (https://a.example/long)"}},
		{"`` a`b `` > \\# c\n\\# d", 0, []string{"`` a`b `` \\> # c\n\\# d"}},
		{" \n\n", 10, nil},
	} {
		if got := commonMark(c.source, c.limit); !slices.Equal(got, c.want) {
			t.Errorf("%q at %d: got %q, want %q", c.source, c.limit, got, c.want)
		}
	}
}

func TestCommonMarkProperty(t *testing.T) {
	channeltest.Property(t, markdown.Format{Style: markdown.CommonMark(), Limit: 2000, Size: markdown.UTF16}, func(markup string) (string, error) {
		// A fence that was left open would take what follows it for code.
		if after := markdown.Parse(markup + "\n\n**end**").String(); !strings.HasSuffix(after, "\nend") {
			return "", errors.New("a block is left open")
		}
		return markdown.Parse(markup).String(), nil
	})
}

func BenchmarkSplit(b *testing.B) {
	for name, unit := range map[string]string{
		"prose": "Some **bold** text, 汉字 and [a link](https://a.example).\n\n", "quotes": ">", "lists": "- ", "brackets": "[a](", "stars": "*a ", "nested": "*a **b ", "ticks": "`a``",
	} {
		source := strings.Repeat(unit, 256<<10/len(unit))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				commonMark(source, 4096)
			}
		})
	}
}
