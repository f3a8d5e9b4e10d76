//go:build peers

// Package bench_test measures the browser tool beside @playwright/mcp, both over MCP.
package bench_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

const shop = `<!doctype html><title>Shop</title><nav><a href=/>Home</a> <a href=/help>Help</a></nav><main id=app></main><script>
const show = (html) => app.innerHTML = html, ask = (path) => fetch(path).then((reply) => reply.text());
show('<h1>Sign in</h1><input aria-label=User><input aria-label=Password type=password><button onclick=list()>Sign in</button>');
async function list() { await ask('/api'); show('<input aria-label=Search onkeydown="if (event.key == \'Enter\') find(this.value)"><ul id=items></ul><p id=cart></p>'); find(''); }
async function find(word) { await ask('/api'); items.innerHTML = Array.from({length: 40}, (_, i) => 'Item ' + i).filter((name) => name.includes(word))
  .map((name) => '<li>' + name + ' is in stock <button onclick="add(this)">Add ' + name + '</button>').join(''); }
async function add() { await ask('/api'); cart.innerHTML = '<button onclick=pay()>Check out</button>'; }
function pay() { show('<select aria-label=Shipping><option>Slow<option>Fast</select><label><input type=checkbox>Agree</label><button onclick=done()>Pay</button>'); }
async function done() { await ask('/api'); show('<h1>Order placed</h1>'); }
</script>`

// driver plays a model that asks for a snapshot only when no result so far shows what it needs.
type driver struct {
	t       *testing.T
	session *mcp.ClientSession
	chela   bool
	seen    string
	bytes   int
	took    time.Duration
}

func (d *driver) call(ours Args, theirs string, theirArgs Args) (content string) {
	params := &mcp.CallToolParams{Name: theirs, Arguments: theirArgs}
	if d.chela {
		params = &mcp.CallToolParams{Name: "browser", Arguments: ours}
	}
	began := time.Now()
	result, err := d.session.CallTool(d.t.Context(), params)
	d.took += time.Since(began)
	Check(d.t, err)
	for _, block := range result.Content {
		content += block.(*mcp.TextContent).Text
	}
	if result.IsError {
		d.t.Fatalf("%v: %s", params, content)
	}
	d.bytes, d.seen = d.bytes+len(content), content+d.seen
	return content
}

func (d *driver) navigate(url string) string {
	d.seen = ""
	return d.call(Args{"action": "navigate", "targetUrl": url}, "browser_navigate", Args{"url": url})
}

func (d *driver) snapshot(offset string) string {
	return d.call(Args{"action": "snapshot", "offset": offset}, "browser_snapshot", Args{})
}

func (d *driver) find(pattern string) string {
	for range 2 {
		if found := regexp.MustCompile(pattern).FindStringSubmatch(d.seen); found != nil {
			return found[1]
		}
		d.snapshot("0")
	}
	d.t.Fatalf("no %s in %s", pattern, d.seen)
	return ""
}

func (d *driver) act(kind, theirs, name string, more Args) {
	ref := d.find(`(?:box|button) ` + strconv.Quote(name) + `[^\n]*?\[ref=(\w+)\]`)
	ours, theirArgs := Args{"action": "act", "kind": kind, "ref": ref}, Args{"element": name, "target": ref}
	for key, value := range more {
		ours[key], theirArgs[key] = value, value
	}
	if more["submit"] == true { // the list is drawn anew, so earlier refs are of no use
		d.seen = ""
	}
	d.call(ours, theirs, theirArgs)
}

func (d *driver) task(url string) {
	d.navigate(url)
	d.act("type", "browser_type", "User", Args{"text": "ann"})
	d.act("type", "browser_type", "Password", Args{"text": "word"})
	d.act("click", "browser_click", "Sign in", nil)
	d.act("type", "browser_type", "Search", Args{"text": "Item 1", "submit": true})
	d.act("click", "browser_click", "Add Item 12", nil)
	d.act("click", "browser_click", "Check out", nil)
	d.act("select", "browser_select_option", "Shipping", Args{"values": []string{"Fast"}})
	d.act("click", "browser_click", "Agree", nil)
	d.act("click", "browser_click", "Pay", nil)
	d.find("(Order placed)")
}

// controls reads a whole page and counts its controls of the standard roles.
func (d *driver) controls(url string) int {
	last := d.navigate(url)
	if !d.chela && !strings.Contains(last, "[ref=") {
		d.snapshot("0")
	}
	more := regexp.MustCompile(`action=snapshot offset=(\d+)`)
	for next := more.FindStringSubmatch(last); next != nil; next = more.FindStringSubmatch(last) {
		last = d.snapshot(next[1])
	}
	return len(regexp.MustCompile(`- '?(link|button|file|textbox|searchbox|checkbox|radio|combobox|tab|menuitem|slider|spinbutton|switch)\b[^\n]*\[ref=`).FindAllString(d.seen, -1))
}

func (d *driver) report(what string) {
	d.t.Logf("chela=%v, %s: %.2f s, %d bytes", d.chela, what, d.took.Seconds(), d.bytes)
	d.took, d.bytes = 0, 0
}

// TestBesidePlaywright must run where there is no network but loopback. PLAYWRIGHT_MCP is
// the path of its cli.js, and CORPUS a directory of saved pages as *.html.gz.
func TestBesidePlaywright(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(os.Getenv("CORPUS"), "*.html.gz"))
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		if n, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/saved-page-")); err == nil {
			file, _ := os.Open(pages[n*len(pages)/20])
			defer file.Close()
			page, _ := gzip.NewReader(file)
			_, _ = io.Copy(w, page)
		} else if r.URL.Path == "/" {
			fmt.Fprint(w, shop)
		} else if r.URL.Path != "/api" {
			http.NotFound(w, r)
		}
	}))
	defer site.Close()
	u := clitest.New(t, `{browser: {ssrfPolicy: {allowedHostnames: ["127.0.0.1"]}}}`)
	peer := exec.CommandContext(t.Context(), "node", os.Getenv("PLAYWRIGHT_MCP"), "--headless", "--no-sandbox", "--executable-path", Need(t, "chromium"))
	peer.Dir, peer.Env = u.Workspace, u.Env
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: peer}, nil)
	Check(t, err)
	var counts [2][20]int
	for i, d := range []*driver{{t: t, session: session}, {t: t, session: u.MCP(nil).ClientSession, chela: true}} {
		d.task(site.URL)
		d.report("ten steps, with the browser's start")
		for n := range counts[i] {
			counts[i][n] = d.controls(fmt.Sprint(site.URL, "/saved-page-", n))
		}
		d.report("twenty pages")
		d.session.Close()
	}
	t.Logf("controls on each page:\n%v\n%v", counts[0], counts[1])
}
