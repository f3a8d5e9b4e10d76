package sandbox_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
)

func TestEverydayGit(t *testing.T) {
	r := New(t, "", systemPath)
	r.Put(r.UserHome+"/.gitconfig", identity)
	server := httptest.NewServer(http.FileServer(http.Dir(r.Path(".git"))))
	defer server.Close()
	works(r, "git init -q; echo hello > f; git add f; git commit -qm first; git update-server-info; git clone -q "+server.URL+" copy; cat copy/f", "hello")
}

func TestEverydayGo(t *testing.T) {
	dir := strconv.Quote(goCache(t))
	r := New(t, `{agents:{defaults:{sandbox:{writable:[`+dir+`]}}}, tools:{exec:{env:{GOCACHE:`+dir+`}}}}`)
	works(New(t, ""), `for v in GOCACHE GOMODCACHE GOPATH; do mkdir -p $(go env $v)/x; done`)
	r.Put("go.mod", "module m\n")
	r.Put("m_test.go", `package m
import ("net/http"; "net/http/httptest"; "testing")
func Test(t *testing.T) { if _, err := http.Get(httptest.NewServer(nil).URL); err != nil { t.Fatal(err) } }`)
	works(r, "go test -vet=off ./...", "ok")
}

func TestEverydayNpm(t *testing.T) {
	r := New(t, "", systemPath+":"+filepath.Dir(Need(t, "npm")))
	r.Put("package/package.json", `{"name":"p","version":"1.0.0","scripts":{"postinstall":"echo built > built"}}`)
	r.Put("package/index.js", `console.log("loaded")`)
	r.Put("package.json", "{}")
	works(r, `tar czf p.tgz package; npm install --offline --no-audit --no-fund --no-update-notifier ./p.tgz; node -e 'require("p")'`, "loaded")
}

func TestEverydayPython(t *testing.T) {
	r := New(t, "", systemPath)
	works(r, `python3 -m venv v; v/bin/pip --version; v/bin/python -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-7]))'`, "[7]")
}

func TestEverydayDevServer(t *testing.T) {
	r := New(t, "", systemPath)
	r.Put("index.html", "served")
	r.Put("serve.py", "import http.server as h\ns = h.HTTPServer(('', 0), h.SimpleHTTPRequestHandler)\nprint(s.server_port, file=open('port', 'w'), flush=True)\nprint('up', flush=True)\ns.serve_forever()")
	id := Details(t, r.OK("exec", Args{"command": "echo $$ > pid; exec python3 serve.py", "background": true}))["sessionId"]
	r.OK("process", Args{"action": "poll", "sessionId": id, "until": "up", "timeout": 60_000}, "Matched")
	port, err := strconv.Atoi(strings.TrimSpace(r.Get("port")))
	Check(t, err)
	response, err := http.Get("http://127.0.0.1:" + strconv.Itoa(port))
	Check(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	Check(t, err)
	Contains(t, string(page), "served")
	if !r.App.Jobs.Listening(r.Caller.Agent, uint16(port)) || r.App.Jobs.Listening("other", uint16(port)) {
		t.Error("the port is not known as this agent's alone")
	}
	works(r, "kill $(cat pid)")
	r.Call("process", Args{"action": "poll", "sessionId": id, "timeout": 60_000})
	if r.App.Jobs.Listening(r.Caller.Agent, uint16(port)) {
		t.Error("the port outlives its server")
	}
}

func TestEverydayTerminal(t *testing.T) {
	Need(t, "vi")
	r := New(t, "", systemPath)
	id := Details(t, r.OK("exec", Args{"command": "echo hi > /dev/stderr && vi f", "pty": true, "background": true}))["sessionId"]
	r.OK("process", Args{"action": "poll", "sessionId": id, "until": "~", "timeout": 60_000}, "Matched")
	r.OK("process", Args{"action": "send-keys", "sessionId": id, "literal": "ityped", "keys": []string{"escape", "Z", "Z"}})
	r.OK("process", Args{"action": "poll", "sessionId": id, "timeout": 60_000})
	r.Holds("f", "typed\n")
	if !playing("container") {
		works(r, `python3 -c 'import os; m, s = os.openpty(); os.write(s, b"nested"); print(os.read(m, 9))'`, "nested")
	}
}
