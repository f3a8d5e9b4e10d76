package devices_test

import (
	"bytes"
	"fmt"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest/webnode"
)

const form = `{"surfaceUpdate":{"surfaceId":"s","components":[{"id":"root","component":{"Card":{"child":"all"}}},{"id":"all","component":{"Column":{"children":{"explicitList":["title","list","note","ok"]}}}}]}}
{"surfaceUpdate":{"surfaceId":"s","components":[{"id":"title","component":{"Text":{"usageHint":"h2","text":{"literalString":"<b>Shopping</b>"}}}},{"id":"list","component":{"List":{"children":{"template":{"componentId":"item","dataBinding":"/items"}}}}},{"id":"item","component":{"CheckBox":{"label":{"path":"name"},"value":{"path":"done"}}}}]}}
{"surfaceUpdate":{"surfaceId":"s","components":[{"id":"note","component":{"TextField":{"label":{"literalString":"Note"},"text":{"path":"/note"}}}},{"id":"ok","component":{"Button":{"primary":true,"child":"send","action":{"name":"send","context":[{"key":"milk","value":{"path":"/items/a/done"}}]}}}},{"id":"send","component":{"Text":{"text":{"literalString":"Send"}}}}]}}
{"dataModelUpdate":{"surfaceId":"s","path":"/items/a","contents":[{"key":"name","valueString":"Milk"}]}}
{"beginRendering":{"surfaceId":"s","root":"root"}}`

// shoot saves screenshots for a person to look at, if CHELA_SCREENSHOTS names a directory.
func shoot(t *testing.T, page *webnode.Page, name string) {
	if dir := os.Getenv("CHELA_SCREENSHOTS"); dir != "" {
		for _, scheme := range []string{"dark", "light"} {
			for _, width := range []int{1100, 390} {
				Check(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), page.Screenshot(width, 800, scheme), 0o644))
			}
		}
	}
}

func TestThePageIsANode(t *testing.T) {
	o := newOwner(t, `{gateway: {nodes: {allowCommands: ["camera.*"]}}}`)
	page := webnode.Open(o.user, 48.8584, 2.2945)
	code := page.Code()
	shoot(t, page, "pairing")
	Lacks(t, page.Eval("location.href"), "#")
	o.user.OK("pairing", "approve", code)
	page.Await("connected")

	o.OK("nodes", Args{"action": "location_get"}, `"lat":48.8584,"lon":2.2945,"accuracyMeters":12`)
	o.OK("nodes", Args{"action": "device_status"}, `"online":`)
	o.OK("nodes", Args{"action": "notify", "title": "Tea", "body": "<i>is ready</i>"}, "Notified")
	Contains(t, page.Eval(`document.getElementById("toast").innerText`), "<i>is ready</i>")

	o.Fails("nodes", Args{"action": "camera_snap"}, "switched off")
	page.Eval(`document.getElementById("camera").click()`)
	if photo := o.OK("nodes", Args{"action": "camera_snap", "maxWidth": 320}); photo.Content[1].MIMEType != "image/jpeg" {
		t.Fatal(photo.Content[1].MIMEType)
	}
	o.OK("nodes", Args{"action": "camera_clip", "durationMs": 1500, "includeAudio": false}, "FILE:")
	shoot(t, page, "connected")
	page.Eval(`document.getElementById("location").click()`)
	o.Fails("nodes", Args{"action": "location_get"}, "switched off")

	page.Eval(`document.body.dataset.state = "old"`)
	page.Call("Page.reload", nil, nil)
	page.Await("connected")
	o.Fails("nodes", Args{"action": "location_get"}, "switched off")

	o.user.OK("pairing", "revoke", Details(t, o.OK("nodes", Args{"action": "describe"}))["nodeId"].(string))
	page.Call("Page.reload", nil, nil)
	page.Await("stopped")
}

func TestCanvas(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Frame-Options", "DENY")
		_, _ = w.Write([]byte(map[string]string{"/": `<!doctype html><title>Site</title><script src="s.js"></script>`, "/s.js": "var loaded = 7"}[r.URL.Path]))
	}))
	t.Cleanup(site.Close)
	o := newOwner(t, `{gateway: {nodes: {ssrfPolicy: {allowedHostnames: ["127.0.0.1"]}}}}`)
	page := webnode.Pair(o.user, 0, 0)
	eval := func(code string) Args { return Args{"action": "eval", "javaScript": code} }
	o.Fails("canvas", eval("1"), "present something first")

	o.Put("page.html", "\ufeff<!doctype html><style>div{height:100vh;background:#f00}</style><body style=margin:0><div @click=x>Grüße</div><script>var n = 41</script>")
	o.OK("canvas", Args{"action": "present", "target": "page.html"}, "Shown")
	o.OK("canvas", eval("Promise.resolve([n + 1, document.body.innerText])"), `[42,"Grüße"]`, "from outside")
	o.Fails("canvas", eval("nothing()"), "nothing is not defined")
	shot, err := png.Decode(bytes.NewReader(o.OK("canvas", Args{"action": "snapshot", "maxWidth": 200}).Content[1].Data))
	Check(t, err)
	if r, g, _, _ := shot.At(100, 50).RGBA(); shot.Bounds().Dx() != 200 || r != 0xffff || g != 0 {
		t.Fatalf("the snapshot is %v and shows %v, want 200 wide and red", shot.Bounds(), shot.At(100, 50))
	}

	t.Log("the canvas is cut off from the page's credentials")
	for _, reach := range []string{"parent.localStorage.length", "localStorage.length", `indexedDB.open("chela-node")`, "top.location = 'about:blank'"} {
		o.Fails("canvas", eval(reach), "SecurityError")
	}
	o.Fails("canvas", eval(`fetch("/healthz")`), "Failed to fetch")
	o.Fails("canvas", Args{"action": "present", "url": "javascript:1"}, "not javascript:")
	o.Fails("canvas", Args{"action": "present", "url": filepath.Join(o.Home, "gateway.token")})

	o.OK("canvas", Args{"action": "navigate", "url": site.URL}, "Shown")
	o.OK("canvas", eval("document.title + loaded + document.compatMode"), "Site7CSS1Compat")
	o.OK("canvas", Args{"action": "navigate", "url": site.URL + "/s.js"}, "could not get a copy")
	o.Fails("canvas", eval("1"), "another site's own page")

	o.Put("form.jsonl", strings.ReplaceAll(form, "\n", "\r\n"))
	o.Fails("canvas", Args{"action": "a2ui_push", "jsonl": form + "\n" + `{"createSurface":{}}`}, "line 6", "v0.8")
	o.OK("canvas", Args{"action": "a2ui_push", "jsonlPath": "form.jsonl"})
	o.OK("canvas", eval(`document.querySelector("input").click(); document.body.innerText`), "<b>Shopping</b>", "Milk")
	o.OK("canvas", Args{"action": "a2ui_push", "jsonl": `{"dataModelUpdate":{"surfaceId":"s","path":"/items/b","contents":[{"key":"name","valueString":"Eggs"}]}}`})
	o.OK("canvas", eval(`document.querySelector("button").click(); [document.body.innerText, a2ui.actions]`), "Eggs", `"context":{"milk":true}`)
	shoot(t, page, "canvas")
	o.OK("canvas", Args{"action": "a2ui_reset"})
	o.OK("canvas", eval(`"left: " + document.body.children.length`), "left: 0")
	o.OK("canvas", Args{"action": "hide"})
	Contains(t, page.Eval(`document.getElementById("canvas").hidden`), "true")
}
