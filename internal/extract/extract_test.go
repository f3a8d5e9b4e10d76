package extract_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chela/chela/internal/extract"
)

var base = &url.URL{Scheme: "https", Host: "docs.example", Path: "/guide/start", User: url.UserPassword("me", "pw")}

func TestMarkdown(t *testing.T) {
	for name, c := range map[string]struct{ html, want string }{
		"headings":        {"<h1>One</h1><h3>Three<br>lines<a class=headerlink href=#x>¶</a></h3>text", "# One\n\n### Three lines\n\ntext"},
		"white space":     {"<p> a \n\t b&nbsp;c <b> d </b>e&shy;f<br>g<br><br>h", "a b c **d** ef\ng\n\nh"},
		"inline":          {"<em>a</em> <del>b</del> <code>x<b>`y</b></code> <strong><b>z</b></strong><b></b> 10<sup>2</sup>", "*a* ~~b~~ `` x`y `` **z** 10^2"},
		"links":           {`<a href="../api?q=a b">up</a> <a href="//cdn.example/a_(b)">cdn</a> <a href=#top>top</a> <a href="JavaScript:x()">run</a>`, "[up](https://docs.example/api?q=a%20b) [cdn](https://cdn.example/a_%28b%29) top run"},
		"base":            {`<base href="/v2/"><a href=a>a</a>`, "[a](https://docs.example/v2/a)"},
		"card":            {`<a href=/p><h2>Name</h2><p>Blurb</p></a>`, "## [Name](https://docs.example/p)\n\nBlurb"},
		"touching":        {`<span>Price</span><span>12</span> <span>T</span><span>he</span> <b>un</b><i>done</i>`, "Price 12 The **un***done*"},
		"lists":           {"<ol start=9><li>a<ul><li>b<li>c</ul><li><p>d<p>e</ol>f", "9. a\n   - b\n   - c\n\n10. d\n\n    e\n\nf"},
		"quote":           {"<blockquote><p>a<p>b</blockquote>c", "> a\n>\n> b\n\nc"},
		"code":            {"<pre><code class=language-go>\nif a &lt; b {\r\n\t```\n\n}\n</code><button>Copy</button></pre>", "````go\nif a < b {\n\t```\n\n}\n````"},
		"code in a list":  {"<ul><li>Run:<pre>a\n  b</pre></ul>", "- Run:\n\n  ```\n  a\n    b\n  ```"},
		"code by lines":   {"<pre><span class=line><span class=ln>1</span>a</span><span class=line>  b</span><div>c</div></pre>", "```\na\n  b\nc\n```"},
		"numbered code":   {"<table><tr><td class=linenos><pre>1\n2</pre><td><pre>a\n b</pre></table>", "```\na\n b\n```"},
		"table":           {"<table><caption>T</caption><tr><th>k<th>v<tr><td><code>a|b</code><td>x<br>y<tr><td><td>z</table>", "T\n\n| k | v |\n| --- | --- |\n| `a\\|b` | x y |\n|  | z |"},
		"spans":           {"<table><tr><th colspan=2>a<th>b<tr><td rowspan=2>c<td>d<td>e<tr><td>f<td>g</table>", "| a |  | b |\n| --- | --- | --- |\n| c | d | e |\n|  | f | g |"},
		"layout table":    {"<table><tr><td><h2>a</h2><table><tr><td>b</table><td>c</table>", "## a\n\nb\n\nc"},
		"images":          {`<p>a <img alt="x [y]" data-src=/real.png src=/spacer.gif><img src="data:image/png;base64,AA">`, "a ![x (y)](https://docs.example/real.png)"},
		"math":            {`<p>so <math alttext="x^2"><mi>x</mi><mn>2</mn></math>.`, "so $x^2$."},
		"false markup":    {"<p># not a heading<p>``` nor code", "\\# not a heading\n\n\\``` nor code"},
		"never text":      {"<style>p{}</style><script>a<b</script><svg><svg></svg><title>i</title></svg><select><option>o</select><!-- c -->a", "a"},
		"hidden":          {`a<span style="DISPLAY: none !important">x</span><p hidden>y</p><template>z</template><div hidden role=tabpanel>b</div>`, "a\n\nb"},
		"unclosed":        {"<svg><path><h2>a<h2>b</h3><p>c<div>d</span></p>", "## a\n\n## b\n\nc\n\nd"},
		"streamed":        {`<p>a</p><template id="B:1"></template><p>c</p><div hidden id="S:1"><p>b</p></div>`, "a\n\nb\n\nc"},
		"past depth":      {strings.Repeat("<div>", 1000) + "a<p>b", "a\n\nb"},
		"only a summary":  {`<meta name=description content="What it is">`, "What it is"},
		"without scripts": {"<noscript><p>a <b>b</b></p></noscript>", "a **b**"},
	} {
		if got := extract.HTML(c.html, extract.Options{URL: base, Whole: true}).Content; got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func TestTextHasNoMarkup(t *testing.T) {
	got := extract.HTML("<h1>A</h1><p><a href=/x><b>b</b></a><img src=i.png><pre>c\n  d</pre><table><tr><th>e<th>f<tr><td>g<td>h</table>", extract.Options{Text: true})
	if want := "A\n\nb\n\nc\n  d\n\ne | f\ng | h"; got.Content != want {
		t.Fatalf("got %q, want %q", got.Content, want)
	}
}

func repeat(count int, format string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(i)))
	}
	return all.String()
}

// site puts content in the usual furniture, marked by class names alone.
func site(content string) string {
	return `<title>Tides - Harbour</title><div class=topbar><ul class=menu>` + repeat(15, `<li><a href=/s#>Menu entry #</a>`) + `</ul></div>
		<div class=cookie-banner><p>We use cookies to improve your experience. By continuing you accept our privacy policy.</p><button>Accept all</button></div>
		<div class=content>` + content + `</div><div class=sidebar><h3>Related posts</h3>` + repeat(6, `<div><a href=/r#>Another story # you may like</a></div>`) + `</div>
		<div class=site-footer><p>Copyright 2031 Harbour Ltd. All rights reserved.</p><a href=/terms>Terms of use</a></div>`
}

func TestMainContent(t *testing.T) {
	for name, c := range map[string]struct {
		count       int
		start, each string
	}{
		"article": {8, "<h1>Tides</h1>", "<p>Item # is that the moon pulls on the sea, and the water rises twice a day along most coasts, though never by the same amount.</p>"},
		"manual":  {300, "<h1>Tides</h1>", "<h2>Item # options</h2><p>Item # sets how long the gauge waits before it takes a reading.</p><pre>Item # = wait(\n  5)</pre><ul><li>Item # is optional</ul>"},
		"forum": {12, "<h1>Tides</h1>", `<div class="post message"><div class=author><a href=/u#>sailor#</a></div><div class=message-body>` +
			`Item # happened to me too, and I fixed it by moving the gauge away from the wall. Has anyone tried that?</div><a href=/reply>Reply</a></div>`},
		"chinese": {8, "<h1>潮汐</h1>", "<p>Item # 月球的引力使海水每天涨落两次，各地的幅度并不相同，渔民据此安排出海的时间，港口也据此调度船只。</p>"},
		"russian": {8, "<h1>Приливы</h1>", "<p>Item # Луна притягивает море, и вода поднимается дважды в день почти у всех берегов, хотя и по-разному.</p>"},
		"table":   {400, "<h1>Tides</h1><p>The heights below are in metres.</p><table><tr><th>Day<th>Height", "<tr><td>Item #<td>#.5"},
		"listing": {30, "<h1>Tides</h1>", `<div class=card><h2><a href=/n#>Item # reaches the northern coast</a></h2><p>Item # brought the highest water in years, officials said on Monday.</p></div>`},
		"refrain": {50, "<h1>Tides</h1>", "<p>Item after item, the sea comes in and the sea goes out again, as it always has.</p>"},
	} {
		t.Run(name, func(t *testing.T) {
			content := c.start + repeat(c.count, c.each)
			if name == "table" {
				content += "</table>"
			}
			page := extract.HTML(site(content), extract.Options{URL: base})
			if got, want := strings.Count(page.Content, "Item"), strings.Count(content, "Item"); got != want || !strings.HasPrefix(page.Content, "# ") || page.Title != "Tides - Harbour" {
				t.Errorf("%d of %d items are in %q:\n%.1500s", got, want, page.Title, page.Content)
			}
			whole := extract.HTML(site(content), extract.Options{Whole: true}).Content
			for _, furniture := range []string{"Menu entry", "cookies", "Another story", "Copyright"} {
				if strings.Contains(page.Content, furniture) || !strings.Contains(whole, furniture) {
					t.Errorf("%q should be in the whole page alone", furniture)
				}
			}
		})
	}
}

func TestAProductKeepsItsPrice(t *testing.T) {
	page := `<meta property=og:type content=product><link rel=canonical href=https://shop.example/products/gauge><body class=template-product>` +
		`<script type=application/ld+json>{"@type": "Product", "offers": {"@type": "Offer"}}</script>` +
		site(`<div class=product-info><h1 class=product-title>Tides</h1><div class=price>$19.95</div><button class=add-to-cart>Add to cart</button></div>`+
			`<div class=product-description>`+repeat(5, "<p>Part # of this gauge is made of brass, so it stands up to salt water for years.")+`</div>`)
	if got := extract.HTML(page, extract.Options{}).Content; !strings.Contains(got, "$19.95") || strings.Contains(got, "Menu entry") {
		t.Fatal(got)
	}
}

func TestPagesWithNothingToLeaveOut(t *testing.T) {
	for name, page := range map[string]string{
		"one word":   "Item",
		"status":     "<h1>Item</h1><div>Item: <b>up</b></div><a href=/more>Item</a>",
		"index":      "<h1>Index of /</h1><ul>" + repeat(200, "<li><a href=f#>Item-#.tar.gz</a>"),
		"only menu":  "<nav>" + repeat(200, "<p><a href=f#>Item #</a>"),
		"bare lines": repeat(500, "<div>Item # ok</div>"),
		"bare text":  repeat(3000, "<p>Item # lorem ipsum dolor sit amet</p>"),
	} {
		if got := extract.HTML(page, extract.Options{}).Content; strings.Count(got, "Item") != strings.Count(page, "Item") {
			t.Errorf("%s: %d of %d items are in:\n%.300s", name, strings.Count(got, "Item"), strings.Count(page, "Item"), got)
		}
	}
}

func TestObstacles(t *testing.T) {
	for page, want := range map[string]extract.Obstacle{
		`<title>App</title><div id=root></div><script src=a.js></script>`:                           extract.Shell,
		`<noscript>You need to enable JavaScript to run this app.</noscript><div id=app></div>`:     extract.Shell,
		`<div>Loading…</div><script>go()</script>`:                                                  extract.Shell,
		`<title>Just a moment...</title><script>go()</script>`:                                      extract.Challenge,
		`<h2>环境异常</h2><p>当前环境异常，完成验证后即可继续访问。`:                                                       extract.Challenge,
		`<p>It works.<script>count()</script>`:                                                      "",
		`<img src=comic.png alt=Comic><script>count()</script>`:                                     "",
		`<h1>Captchas</h1>` + repeat(30, `<p>Sites ask you to verify you are human in # ways.</p>`): "",
	} {
		if got := extract.HTML(page, extract.Options{}).Obstacle; got != want {
			t.Errorf("%.80s: got %q, want %q", page, got, want)
		}
	}
}

func TestLimitsAreReported(t *testing.T) {
	long := &url.URL{Scheme: "https", Host: "a.example", Path: strings.Repeat("/long", 1000) + "/"}
	for _, page := range []string{strings.Repeat("<br>a", 300_000), strings.Repeat("<a href=x>a</a> ", 5000)} {
		if got := extract.HTML(page, extract.Options{URL: long}); !got.Cut || got.Content == "" {
			t.Errorf("%.20s: cut is %v, with %d bytes", page, got.Cut, len(got.Content))
		}
	}
}

func FuzzHTML(f *testing.F) {
	f.Add(site("<h1>a</h1><p>b <a href=c>d</a><pre><code>e</code></pre><ol><li><blockquote>f</ol>"))
	f.Add(`<table><tr><th rowspan=2>a<td colspan=3><pre>b</pre><tr>c<td><img src=d></table><sup>1</sup><math alttext=x>`)
	f.Add(`<template id=B:1></template><div hidden id=S:1><template id=B:1></template>a</div><i>b</i><i>C</i>`)
	f.Fuzz(func(t *testing.T, page string) {
		for _, options := range []extract.Options{{URL: base}, {Text: true}, {Whole: true}} {
			got := extract.HTML(page, options)
			if utf8.ValidString(page) && !utf8.ValidString(got.Title+got.Content) {
				t.Fatalf("not UTF-8: %q", got.Content)
			}
			if again := extract.HTML(page, options); again != got {
				t.Fatalf("a second reading differs:\n%v\n%v", got, again)
			}
		}
	})
}
