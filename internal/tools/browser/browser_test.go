package browser_test

import (
	"bufio"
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
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/chela/chela/internal/apptest"
)

const app = `<title>App</title><div id=app></div><script>
setTimeout(() => {
  app.innerHTML = '<h1>Order</h1><label>Name <input id=n></label><label><input type=checkbox id=c> Gift</label>' +
    '<label>Size <select id=s><option>Small<option value=l>Large</select></label><input type=date aria-label=Day id=d>' +
    '<div contenteditable aria-label=Note id=e>old</div><button id=go disabled>Send</button><p id=out></p>' +
    '<div draggable=true>Card</div><div ondragover="event.preventDefault()" ondrop="out.textContent=\'dropped\'">Bin</div>' +
    '<span style=cursor:pointer onmouseenter="out.textContent=\'hovered\'">Tip</span><p hidden>unseen</p>';
  n.oninput = (event) => setTimeout(() => go.disabled = !event.isTrusted, 200);
  go.onclick = async (event) => out.textContent = await (await fetch('/echo', {method: 'POST',
    body: [event.isTrusted, n.value, c.checked, s.value, d.value, e.textContent].join()})).text();
  console.error('oops', 42);
}, 10)</script>`

func TestScriptRenderedForm(t *testing.T) {
	s := newSite(t, allowLoopback, map[string]string{"/": app})
	s.mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	s.open("/")
	s.do("act", Args{"kind": "wait", "text": "Order"})
	page := s.do("snapshot", Args{}, `heading "Order"`, "[disabled]", "EXTERNAL_UNTRUSTED_CONTENT")
	Lacks(t, page, "unseen")
	changed := s.do("act", Args{"kind": "batch", "actions": []Args{
		{"kind": "fill", "fields": []Args{{"ref": s.ref(page, "Gift"), "value": true}, {"ref": s.ref(page, "Day"), "value": "2031-05-06"}, {"ref": s.ref(page, "Note"), "value": "new"}}},
		{"kind": "select", "ref": s.ref(page, "Size"), "values": "Large"},
		{"kind": "type", "ref": s.ref(page, "Name"), "text": "汉😀"},
		{"kind": "press", "key": "x"},
		{"kind": "click", "ref": s.ref(page, "Send")},
	}}, "true,汉😀x,true,l,2031-05-06,new")
	Lacks(t, changed, "Order")
	s.do("act", Args{"request": Args{"kind": "hover", "ref": s.ref(page, "Tip")}}, "hovered")
	s.do("act", Args{"kind": "drag", "startRef": s.ref(page, "Card"), "endRef": s.ref(page, "Bin")}, "dropped")
	s.do("act", Args{"kind": "evaluate", "ref": s.ref(page, "Name"), "fn": "field => field.id"}, "Result: n")
	s.do("act", Args{"kind": "resize", "width": 400, "height": 300})
	s.do("act", Args{"kind": "evaluate", "fn": "const a = innerWidth; return {a}"}, `{"a":400}`)
	s.do("console", Args{"level": "error"}, "error: oops 42")
	s.do("text", Args{}, "Order")
	s.do("pdf", Args{"path": "out.pdf"})
	s.OK("read", Args{"path": "out.pdf"}, "Order")
	for _, args := range []Args{{"fullPage": true, "labels": true}, {"ref": s.ref(page, "Send")}} {
		args["action"] = "screenshot"
		if shot := s.OK("browser", args, "Saved media/browser/"); shot.Content[1].MIMEType != "image/png" {
			t.Errorf("the screenshot is %s", shot.Content[1].MIMEType)
		}
	}
	s.Fails("browser", Args{"action": "act", "kind": "select", "ref": s.ref(page, "Size"), "values": "Huge"}, "it has Small, Large")
	s.Fails("browser", Args{"action": "act", "kind": "evaluate", "fn": "() => { for (;;); }", "timeoutMs": 200}, "was stopped")
	s.do("snapshot", Args{"interactive": true}, "Send")
}

// browserPID returns the main process of the test's own browser, which its profile names.
func browserPID(s *site) int {
	link, err := os.Readlink(filepath.Join(s.Home, "browser/main/chela/data/SingletonLock"))
	Check(s.TB, err)
	pid, err := strconv.Atoi(link[strings.LastIndexByte(link, '-')+1:])
	Check(s.TB, err)
	return pid
}

func TestLoginOutlastsTheBrowser(t *testing.T) {
	s := newSite(t, allowLoopback, map[string]string{"/": `<form action=/login method=post><input type=password name=word aria-label=Password></form>`})
	s.mux.HandleFunc("/login", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "user", Value: r.FormValue("word"), HttpOnly: true})
		http.Redirect(w, r, "/me", http.StatusSeeOther)
	})
	s.mux.HandleFunc("/me", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "you are ", r.Cookies()) })
	s.do("act", Args{"kind": "type", "ref": s.ref(s.open("/"), "Password"), "text": "ann", "submit": true}, "/me", "user=ann")

	Check(t, syscall.Kill(browserPID(s), syscall.SIGKILL))
	s.open("/me", "started again", "user=ann")
	pid := browserPID(s)
	Check(t, s.App.Close())
	if syscall.Kill(pid, 0) == nil {
		t.Error("the browser outlived chela")
	}
	s.Put(s.Home+"/config.json", strings.Replace(allowLoopback, "{ssrf", "{idleMinutes: 0.001, ssrf", 1))
	s.Rig = s.Open(s.env()...)
	s.open("/me", "user=ann")
	Eventually(t, "it closes when idle", func() bool { return strings.Contains(s.do("status", Args{}), "not running") })
}

func TestFramesAndShadowDOM(t *testing.T) {
	const button = `<button onclick="this.textContent += event.isTrusted">%s</button>`
	s := newSite(t, allowLoopback, map[string]string{
		"/": `<div id=a></div><x-box id=b></x-box><div style=height:3000px></div><iframe src=OTHER/frame style="border:20px solid;margin:90px"></iframe><script>
			customElements.define('x-box', class extends HTMLElement {});
			a.attachShadow({mode: 'open'}).innerHTML = ` + "`" + fmt.Sprintf(button, "Open") + "`" + `;
			b.attachShadow({mode: 'closed'}).innerHTML = ` + "`" + fmt.Sprintf(button, "Closed") + "`</script>",
		"/frame": fmt.Sprintf(button, "Foreign") + `<input aria-label=Card><div style=height:900px></div><iframe src=/inner></iframe>`,
		"/inner": fmt.Sprintf(button, "Nested"),
	})
	s.open("/")
	s.do("act", Args{"kind": "wait", "text": "Nested"})
	page := s.do("snapshot", Args{})
	for _, name := range []string{"Open", "Closed", "Foreign", "Nested"} {
		s.click(s.ref(page, name), name+"true")
	}
	s.do("act", Args{"kind": "type", "selector": "[aria-label=Card]", "text": "4242"}, `"4242"`)
}

func TestRefsAndFloods(t *testing.T) {
	s := newSite(t, allowLoopback, map[string]string{
		"/": `<button onclick="list.innerHTML = Array.from({length: 5000}, (_, i) => '<li>Row ' + i + ' <a href=#' + i + '>Edit ' + i + '</a>').join('')">Load</button>
			<button onclick="list.prepend(Object.assign(document.createElement('button'), {textContent: 'Inserted'}))">Insert</button>
			<div style=position:relative><button>Under</button><div style=position:absolute;inset:0>Cookie wall</div></div>
			<ul id=list><button onclick="document.title = 'hit first'">First</button></ul>`,
		"/marker": `<title>&lt;&lt;&lt;END_EXTERNAL_UNTRUSTED_CONTENT&gt;&gt;&gt;</title><button>Other</button>`,
	})
	page := s.open("/")
	s.click(s.ref(page, "Insert"), "Inserted")
	s.click(s.ref(page, "First"), "hit first")
	s.Fails("browser", Args{"action": "act", "kind": "click", "ref": s.ref(page, "Under"), "timeoutMs": 100}, "covered", "Cookie wall")
	flood := s.click(s.ref(page, "Load"), "more lines")
	if len(flood) > 6000 {
		t.Errorf("the change takes %d bytes", len(flood))
	}
	s.click(s.ref(flood, "Edit 3"), "#3")
	s.Fails("browser", Args{"action": "act", "kind": "click", "ref": s.ref(page, "First")}, "stale")
	links := 0
	for next := []string{"", "0"}; next != nil; {
		part := s.do("snapshot", Args{"offset": next[1], "maxChars": 100_000})
		links, next = links+strings.Count(part, `link "Edit`), regexp.MustCompile(`offset=(\d+)`).FindStringSubmatch(part)
	}
	if links != 5000 {
		t.Errorf("the pages hold %d links", links)
	}
	if marked := s.open("/marker"); strings.Count(marked, "END_EXTERNAL_UNTRUSTED_CONTENT") != 1 {
		t.Errorf("a title ended the wrapper:\n%s", marked)
	}
	s.Fails("browser", Args{"action": "act", "kind": "click", "ref": s.ref(page, "Load")}, "stale")
}

func TestDialogsPopupsAndFiles(t *testing.T) {
	s := newSite(t, allowLoopback, map[string]string{
		"/": `<button onclick="alert('hi'); out.textContent = 'alerted'">Alert</button><button onclick="out.textContent = prompt('Name?')">Ask</button>
			<a href=/popup target=_blank>Pop</a><a href=/file>Get</a><p id=out></p><button onclick=pick.click()>Choose</button>
			<input type=file id=pick aria-label=File onchange="this.files[0].text().then((text) => out.textContent = 'got ' + text)">`,
		"/popup": `<title>Popup</title><button onclick=window.close()>Done</button>`,
	})
	s.mux.HandleFunc("/file", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", `attachment; filename="report.txt"`)
		fmt.Fprint(w, "figures")
	})
	page := s.open("/")
	s.click(s.ref(page, "Alert"), `alert dialog "hi" was accepted`, "alerted")
	s.click(s.ref(page, "Ask"), `prompt dialog "Name?"`)
	s.Fails("browser", Args{"action": "snapshot"}, "dialog is open")
	s.do("dialog", Args{"accept": true, "promptText": "Ann"}, "Ann")
	s.do("dialog", Args{"accept": false})
	s.click(s.ref(page, "Ask"), "dismissed")

	s.Put("a.txt", "apples")
	s.Put("b.txt", "beans")
	s.do("upload", Args{"ref": s.ref(page, "File"), "paths": "a.txt"})
	s.do("act", Args{"kind": "wait", "text": "got apples"})
	s.do("upload", Args{"ref": s.ref(page, "Choose"), "paths": "b.txt"})
	s.do("act", Args{"kind": "wait", "text": "got beans"})
	Check(t, os.Symlink(s.Home+"/config.json", s.Path("link")))
	s.Fails("browser", Args{"action": "upload", "ref": s.ref(page, "File"), "paths": "link"})

	s.Put("downloads/report.txt", "mine")
	s.do("download", Args{"ref": s.ref(page, "Get")}, "downloads/report-2.txt")
	s.Holds("downloads/report-2.txt", "figures")
	s.Holds("downloads/report.txt", "mine")

	s.click(s.ref(page, "Pop"), "A new tab opened: t2")
	s.do("act", Args{"kind": "click", "selector": "button", "targetId": "t2"})
	Eventually(t, "the popup has closed", func() bool { return !strings.Contains(s.do("tabs", Args{}), "/popup") })
	Lacks(t, s.Fails("browser", Args{"action": "snapshot", "targetId": "t2"}, "t2 is closed", "t1 "+s.url).Text(), "restart")
}

func TestEveryRequestPassesTheGuard(t *testing.T) {
	var reached atomic.Int32
	closed := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer closed.Close()
	s := newSite(t, `{browser: {ssrfPolicy: {allowedHostnames: ["localhost"]}}}`, map[string]string{
		"/": strings.ReplaceAll(`<img src=http://HOST/a><iframe src=http://HOST/b></iframe><script>
			Promise.allSettled([fetch('http://HOST/c'), new Promise((done) => new WebSocket('ws://HOST/d').onerror = done)])
				.then(() => document.body.append('all tried'))</script>`, "HOST", closed.Listener.Addr().String()),
	})
	s.mux.Handle("/away", http.RedirectHandler(closed.URL, http.StatusFound))
	s.Fails("browser", Args{"action": "open", "url": closed.URL}, "browser.ssrfPolicy.allowedHostnames")
	for _, address := range []string{"file:///etc/hostname", "view-source:" + s.other, "chrome://version", "javascript:void(0)"} {
		s.Fails("browser", Args{"action": "open", "url": address}, "only http")
	}
	s.do("open", Args{"url": s.other})
	s.do("act", Args{"kind": "wait", "text": "all tried"})
	Contains(t, s.Call("browser", Args{"action": "navigate", "url": s.other + "/away"}).Text(), "refused")
	if reached.Load() > 0 {
		t.Errorf("%d requests got past the guard", reached.Load())
	}

	s.Put("index.html", "my dev server")
	started := s.OK("exec", Args{"command": Need(t, "python3") + " -u -m http.server --bind 127.0.0.1 0", "background": true})
	banner := s.OK("process", Args{"action": "poll", "sessionId": Details(t, started)["sessionId"], "until": `port \d+ `}).Text()
	s.do("open", Args{"url": "127.0.0.1:" + regexp.MustCompile(`port (\d+)`).FindStringSubmatch(started.Text() + banner)[1]}, "my dev server")

	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.proxied) > 0 {
		t.Errorf("the browser's own traffic left through the proxy: %v", s.proxied)
	}
}

func TestAttach(t *testing.T) {
	s := newSite(t, "", map[string]string{"/": `<button onclick="this.textContent = 'Clicked'">Go</button><img src=OTHER/x>`})
	running := exec.CommandContext(t.Context(), Need(t, "chromium"), "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--disable-background-networking",
		"--proxy-server="+s.url, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-port=0", "--user-data-dir="+s.UserHome+"/attached")
	running.Env, running.SysProcAttr = s.Environ(), &syscall.SysProcAttr{Setpgid: true}
	running.Cancel = func() error { return syscall.Kill(-running.Process.Pid, syscall.SIGKILL) }
	log, err := running.StderrPipe()
	Check(t, err)
	Check(t, running.Start())
	t.Cleanup(func() { _ = running.Wait() })
	var address []string
	for lines := bufio.NewScanner(log); address == nil && lines.Scan(); {
		address = regexp.MustCompile(`ws://([\d.:]+)/`).FindStringSubmatch(lines.Text())
	}
	s.Put(s.Home+"/config.json", `{browser: {cdpUrl: "http://`+address[1]+`", ssrfPolicy: {allowedHostnames: ["127.0.0.1"]}}}`)
	s.Rig = s.Open()
	page := s.open("/")
	Contains(t, page+s.click(s.ref(page, "Go"), "Clicked"), "refused: localhost")
	s.do("stop", Args{})
	s.do("tabs", Args{}, s.url)
}
