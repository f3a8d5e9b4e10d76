package devices

import (
	"cmp"
	"embed"
	"net/http"
	"path"
	"strings"
)

// pageClient is the client id of the node page.
const pageClient = "chela-web"

//go:embed page
var page embed.FS

// servePage needs no login: the files hold no secret, and the page proves itself when it connects.
func servePage(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(r.PathValue("file"), "index.html")
	content, err := page.ReadFile("page/" + strings.Replace(name, "frame.html", "frame.js", 1))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	policy := "default-src 'self'; img-src 'self' data:; connect-src 'self' data: ws: wss:; frame-src http: https:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
	if name == "frame.html" {
		// A canvas has an origin of its own even if it is opened outside its frame.
		policy = "sandbox allow-scripts allow-forms; frame-ancestors 'self'"
		// The script is inline, since a browser may keep such an origin from fetching anything on a local network.
		content = []byte("<!doctype html><script>" + string(content) + "</script>")
	}
	types := map[string]string{".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
	header := w.Header()
	header.Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache")
	_, _ = w.Write(content) // nobody is left to tell
}
