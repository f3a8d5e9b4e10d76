package browser

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/browser/cdp"
)

const maxConsole = 200

// event holds the fields that chela reads of any event.
type event struct {
	SessionID, TargetID, FrameID, RequestID, Type, Name, Message, Disposition string
	GUID, SuggestedFilename, State                                            string
	LoaderID, ExecutionContextUniqueID                                        string
	Context                                                                   struct {
		ID             int
		Name, UniqueID string
		AuxData        struct{ FrameID string }
	}
	ReceivedBytes float64
	BackendNodeID int
	TargetInfo    struct {
		TargetID, Type, URL, Title, OpenerID string
		CanAccessOpener                      bool
	}
	Request          struct{ URL string }
	Response         struct{ Status int }
	Entry            struct{ Level, Text, URL string }
	Args             []remoteObject
	ExceptionDetails *exception
}

func (b *instance) handle(raw cdp.Event) {
	if strings.HasPrefix(raw.Method, "Network.") && (strings.HasSuffix(raw.Method, "ExtraInfo") || raw.Method == "Network.dataReceived") {
		return
	}
	var e event
	_ = json.Unmarshal(raw.Params, &e) // a field of another type belongs to an event that is not used
	b.update(func() {
		switch raw.Method {
		case "Target.attachedToTarget":
			b.adopt(e, b.sessions[raw.Session])
		case "Target.detachedFromTarget":
			b.drop(e.SessionID)
		case "Target.targetInfoChanged":
			if t := b.tabBy(e.TargetInfo.TargetID); t != nil {
				t.url, t.title = e.TargetInfo.URL, e.TargetInfo.Title
			}
		case "Browser.downloadWillBegin", "Browser.downloadProgress":
			b.followDownload(e)
		case "Fetch.requestPaused":
			go b.judge(raw.Session, e.RequestID, e.Request.URL)
		default:
			if t := b.sessions[raw.Session]; t != nil {
				t.handleEvent(raw, e)
			}
		}
	})
}

// adopt sets up a new tab, or a frame of a tab that runs in another process, before it may run.
func (b *instance) adopt(e event, parent *tab) {
	t := parent
	if t == nil {
		t = newTab(b, e)
		b.tabs = append(b.tabs, t)
	}
	b.sessions[e.SessionID] = t
	go func() {
		send := func(method string, params cdp.Params) { b.conn.Send(e.SessionID, method, params) }
		for _, domain := range []string{"Page", "Runtime", "Log", "Inspector", "Network"} {
			send(domain+".enable", nil)
		}
		send("Page.setLifecycleEventsEnabled", cdp.Params{"enabled": true})
		send("Target.setAutoAttach", autoAttach("iframe"))
		send("Emulation.setFocusEmulationEnabled", cdp.Params{"enabled": true})
		if b.attached { // its traffic does not pass chela's proxy
			send("Fetch.enable", nil)
		} else {
			send("Page.setInterceptFileChooserDialog", cdp.Params{"enabled": true})
		}
		send("Page.addScriptToEvaluateOnNewDocument", cdp.Params{"source": pageScript, "worldName": worldName, "runImmediately": true})
		_ = b.conn.Call(context.Background(), e.SessionID, "Runtime.runIfWaitingForDebugger", nil, nil) // fails if it has closed again
		b.update(func() { t.ready = true })
	}()
}

func (b *instance) drop(session string) {
	t := b.sessions[session]
	if t == nil {
		return
	}
	delete(b.sessions, session)
	t.forgetWorlds(session, "")
	if session == t.session {
		b.tabs = slices.DeleteFunc(b.tabs, func(other *tab) bool { return other == t })
		b.tell("Tab %s has closed.", t.handle)
		t.interrupt(errTabClosed)
	}
}

// forgetWorlds drops one of a session's worlds, or for "" all of them.
func (t *tab) forgetWorlds(session, uniqueID string) {
	maps.DeleteFunc(t.worlds, func(_ string, w world) bool {
		return w.session == session && (uniqueID == "" || w.uniqueID == uniqueID)
	})
}

func (t *tab) handleEvent(raw cdp.Event, e event) {
	main := e.FrameID == t.id
	switch raw.Method {
	case "Runtime.executionContextCreated":
		if e.Context.Name == worldName {
			t.worlds[e.Context.AuxData.FrameID] = world{raw.Session, e.Context.UniqueID, e.Context.ID}
		}
	case "Runtime.executionContextDestroyed", "Runtime.executionContextsCleared":
		t.forgetWorlds(raw.Session, e.ExecutionContextUniqueID)
	case "Page.frameRequestedNavigation", "Page.frameStartedLoading":
		if e.Disposition == "" || e.Disposition == "currentTab" {
			t.pending[e.FrameID] = time.Now()
			t.parsing, t.awaitsServer = t.parsing || main, t.awaitsServer || main
		}
	case "Page.frameStoppedLoading", "Page.navigatedWithinDocument", "Page.frameDetached":
		delete(t.pending, e.FrameID)
		t.parsing, t.awaitsServer = t.parsing && !main, t.awaitsServer && !main
	case "Page.lifecycleEvent":
		if main && e.Name == "init" {
			t.reached, t.awaitsServer = nil, false
		}
		if main {
			t.reached = append(t.reached, strings.ToLower(e.Name))
		}
		if main && e.Name == "DOMContentLoaded" {
			t.parsing, t.parsed = false, e.LoaderID
		}
	case "Network.requestWillBeSent":
		if e.Type == "XHR" || e.Type == "Fetch" || e.Type == "Script" {
			t.pending[e.RequestID] = time.Now()
		}
	case "Network.responseReceived":
		if main && e.Type == "Document" {
			t.status = e.Response.Status
		}
	case "Network.loadingFinished", "Network.loadingFailed":
		delete(t.pending, e.RequestID)
	case "Page.javascriptDialogOpening":
		t.dialogOpened(e)
	case "Page.javascriptDialogClosed":
		t.dialog = ""
	case "Page.fileChooserOpened":
		t.chooserOpened(raw.Session, e.BackendNodeID)
	case "Inspector.targetCrashed":
		if raw.Session == t.session {
			t.crashed = true
			t.interrupt(errCrashed)
		}
	case "Runtime.consoleAPICalled":
		var words []string
		for _, arg := range e.Args {
			words = append(words, arg.String())
		}
		t.log(e.Type, strings.Join(words, " "))
	case "Runtime.exceptionThrown":
		t.log("error", e.ExceptionDetails.Error())
	case "Log.entryAdded":
		t.log(e.Entry.Level, e.Entry.Text+" "+e.Entry.URL)
	}
}

func (t *tab) log(level, message string) {
	t.messages = append(t.messages[max(0, len(t.messages)-maxConsole+1):], consoleMessage{level, text.Shorten(message, 1000)})
}

// dialogOpened answers a dialog that offers no real choice, or whose answer is known. Any other stays open.
func (t *tab) dialogOpened(e event) {
	answer, shown := t.nextAnswer, fmt.Sprintf("%s dialog %q", e.Type, text.Shorten(e.Message, 300))
	if t.nextAnswer = nil; answer == nil && (e.Type == "alert" || e.Type == "beforeunload") {
		answer = cdp.Params{"accept": true}
	}
	if answer == nil {
		t.dialog = shown
		for _, other := range t.browser.tabs {
			if other.family == t.family {
				other.interrupt(errDialog)
			}
		}
		return
	}
	t.browser.tell("The %s was %s.", shown, cmp.Or(map[any]string{true: "accepted"}[answer["accept"]], "dismissed"))
	go t.browser.conn.Send(t.session, "Page.handleJavaScriptDialog", answer)
}
