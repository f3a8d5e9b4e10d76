package text_test

import (
	"testing"

	"github.com/chela/chela/internal/text"
)

func TestFromMarkdown(t *testing.T) {
	for markdown, want := range map[string]string{
		"## A **[bold](https://a.example/x_(y))** link\n": "A bold link\n",
		"[![logo](l.png)](/) 2 \\* 3 #1":                  "logo 2 * 3 #1",
		"`a[i](x)`\n```py\n# **kept**\n```\nend":          "a[i](x)\n# **kept**\nend",
	} {
		if got := text.FromMarkdown(markdown); got != want {
			t.Errorf("%q gave %q, want %q", markdown, got, want)
		}
	}
}
