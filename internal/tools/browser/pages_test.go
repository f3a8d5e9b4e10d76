package browser_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
)

func TestInterruptedSnapshotGivesNoRefTwice(t *testing.T) {
	s := newSite(t, allowLoopback, map[string]string{
		"/":      `<button>First</button><script>confirm('Sure?')</script><iframe src=/frame></iframe>`,
		"/frame": `<button>Second</button><button>Third</button>`,
	})
	s.open("/", "Sure?")
	s.do("dialog", Args{"accept": true})
	page := s.do("snapshot", Args{}, "Third")
	for _, name := range []string{"First", "Second", "Third"} {
		s.do("act", Args{"kind": "evaluate", "ref": s.ref(page, name), "fn": "button => button.textContent"}, "Result: "+name)
	}
}

func TestDialogInAPopupHangsNoCall(t *testing.T) {
	s := newSite(t, allowLoopback, map[string]string{"/": `<button onclick="window.open().confirm('Sure?')">Pop</button>`})
	s.click(s.ref(s.open("/"), "Pop"), `t2 shows a confirm dialog "Sure?"`)
	s.Fails("browser", Args{"action": "snapshot"}, "a dialog is open", "t2 shows")
	s.do("dialog", Args{"accept": true, "targetId": "t2"})
	s.do("snapshot", Args{"targetId": "t1"}, "Pop")
}

func TestEndlessScriptIsStopped(t *testing.T) {
	s := newSite(t, strings.Replace(allowLoopback, "{ssrf", "{actionTimeoutMs: 2000, ssrf", 1), map[string]string{
		"/": `<button onclick="for (;;);">Spin</button>`,
	})
	s.Fails("browser", Args{"action": "act", "kind": "click", "ref": s.ref(s.open("/"), "Spin")}, "was stopped")
	s.do("snapshot", Args{}, "Spin")
}

func TestSnapshotAndFieldsAreTrueToThePage(t *testing.T) {
	s := newSite(t, allowLoopback, map[string]string{
		"/": `<div tabindex=0><div style=cursor:pointer>Mail</div></div><div style=cursor:pointer>Card <b onclick=remove()>Drop</b></div>
			<label><input type=checkbox hidden> Agree</label><div role=slider aria-label=Volume aria-valuenow=7></div>
			<select aria-label=Size><option>S<option disabled>M</select><input type=number aria-label=Count value=5>
			<table><tr><th>A<th>B<tr><td><td>2</table><pre><code>one` + "\n" + `two</code></pre><h2>Say "hi"</h2><p>Welcome, <a href=#>Ann</a>!`,
	})
	page := s.open("/", `clickable "Mail"`, `clickable "Drop"`, `: "7"`, "· | 2", "one\ntwo")
	fill := func(name, value string) Args {
		return Args{"action": "act", "kind": "fill", "fields": []Args{{"ref": s.ref(page, name), "value": value}}}
	}
	s.OK("browser", fill("Agree", "true"), "[checked]")
	s.Fails("browser", fill("Agree", "ticked"), "true or false")
	s.Fails("browser", fill("Size", "M"), "disabled")
	s.Fails("browser", fill("Count", "many"), "type number")
	s.do("act", Args{"kind": "wait", "text": `Say "hi"`, "textGone": "slider"})
	s.do("act", Args{"kind": "wait", "text": "Welcome, Ann!"})
}

func TestDownloadOfAFileThatTheBrowserShows(t *testing.T) {
	s := newSite(t, allowLoopback, nil)
	for name, kind := range map[string]string{"bill.pdf": "application/pdf", "notes.txt": "text/plain"} {
		s.mux.HandleFunc("/"+name, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind)
			fmt.Fprint(w, "%PDF-1.1 figures")
		})
		s.do("download", Args{"targetUrl": s.url + "/" + name}, "Saved downloads/"+name)
		s.Holds("downloads/"+name, "%PDF-1.1 figures")
	}
	s.open("/bill.pdf", "Action download")
	s.Fails("browser", Args{"action": "download", "targetUrl": s.url + "/missing"}, "nothing was downloaded", "404")
}
