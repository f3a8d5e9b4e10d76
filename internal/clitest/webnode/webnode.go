// Package webnode lets a test open the node page in headless Chromium, and pair it with a gateway.
package webnode

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/tools/browser/cdp"
)

// switches give the browser a made-up camera, and no address but loopback.
const switches = `--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --hide-scrollbars --remote-debugging-pipe --no-first-run
	--no-startup-window --disable-background-networking --disable-component-update --no-proxy-server --use-fake-device-for-media-stream`

// Page is the node page in a browser of its own, which ends with the test.
type Page struct {
	tb      testing.TB
	conn    *cdp.Conn
	session string
}

// Pair opens the page as a phone at that position would, and has the user approve it. The user's gateway must be running.
func Pair(u *clitest.User, latitude, longitude float64) *Page {
	u.TB.Helper()
	p := Open(u, latitude, longitude)
	u.OK("pairing", "approve", p.Code())
	p.Await("connected")
	return p
}

// Open follows a new invitation, with the browser's permissions granted and its position overridden.
func Open(u *clitest.User, latitude, longitude float64) *Page {
	u.TB.Helper()
	p := &Page{tb: u.TB, conn: startBrowser(u.TB)}
	var invitation struct{ URL string }
	apptest.Check(u.TB, json.Unmarshal([]byte(u.OK("node", "invite", "--json")), &invitation))
	address, err := url.Parse(invitation.URL)
	apptest.Check(u.TB, err)
	p.Call("Browser.grantPermissions", cdp.Params{
		"origin": address.Scheme + "://" + address.Host, "permissions": []string{"geolocation", "notifications", "videoCapture", "audioCapture"},
	}, nil)
	var tab struct{ TargetID, SessionID string }
	p.Call("Target.createTarget", cdp.Params{"url": "about:blank"}, &tab)
	p.Call("Target.attachToTarget", cdp.Params{"targetId": tab.TargetID, "flatten": true}, &tab)
	p.session = tab.SessionID
	p.Call("Emulation.setGeolocationOverride", cdp.Params{"latitude": latitude, "longitude": longitude, "accuracy": 12}, nil)
	p.Call("Page.navigate", cdp.Params{"url": invitation.URL}, nil)
	return p
}

func startBrowser(tb testing.TB) *cdp.Conn {
	tb.Helper()
	program := apptest.Need(tb, "chromium")
	profile, noProfile := os.MkdirTemp("", "webnode")
	commands, send, noCommands := os.Pipe()
	receive, replies, noReplies := os.Pipe()
	apptest.Check(tb, errors.Join(noProfile, noCommands, noReplies))
	defer commands.Close()
	defer replies.Close()
	browser := exec.Command(program, append(strings.Fields(switches), "--user-data-dir="+profile, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")...)
	browser.Env = []string{"HOME=" + profile, "TMPDIR=" + profile, "PATH=" + os.Getenv("PATH")}
	browser.ExtraFiles, browser.SysProcAttr = []*os.File{commands, replies}, &syscall.SysProcAttr{Setpgid: true}
	apptest.Check(tb, browser.Start())
	conn := cdp.OverPipe(send, receive)
	go conn.Listen(func(cdp.Event) {})
	tb.Cleanup(func() {
		_ = syscall.Kill(-browser.Process.Pid, syscall.SIGKILL) // it may have ended
		_ = browser.Wait()
		conn.Close()
		os.RemoveAll(profile)
	})
	return conn
}

// Call sends a DevTools command to the page. out may be nil.
func (p *Page) Call(method string, params cdp.Params, out any) {
	p.tb.Helper()
	apptest.Check(p.tb, p.try(method, params, out))
}

func (p *Page) try(method string, params cdp.Params, out any) error {
	ctx, cancel := context.WithTimeout(p.tb.Context(), time.Minute)
	defer cancel()
	return p.conn.Call(ctx, p.session, method, params, out)
}

// Eval returns an expression's value as text, or "" if it has none, as while the page loads.
func (p *Page) Eval(expression string) string {
	var reply struct{ Result struct{ Value string } }
	_ = p.try("Runtime.evaluate", cdp.Params{"expression": "(async () => String(await (" + expression + ")))()", "awaitPromise": true, "userGesture": true}, &reply)
	return reply.Result.Value
}

// Await waits for a state: "connecting", "pairing", "connected" or "stopped".
func (p *Page) Await(state string) {
	p.tb.Helper()
	apptest.Eventually(p.tb, "the page is "+state, func() bool { return p.Eval("document.body.dataset.state") == state })
}

// Code returns the pairing code, once the page shows it.
func (p *Page) Code() string {
	p.tb.Helper()
	p.Await("pairing")
	return p.Eval(`document.getElementById("code").textContent`)
}

// Screenshot returns a PNG of the page in a window of that size. scheme is "light" or "dark".
func (p *Page) Screenshot(width, height int, scheme string) []byte {
	p.tb.Helper()
	p.Call("Emulation.setDeviceMetricsOverride", cdp.Params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
	p.Call("Emulation.setEmulatedMedia", cdp.Params{"features": []cdp.Params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
	var shot struct{ Data []byte }
	p.Call("Page.captureScreenshot", nil, &shot)
	return shot.Data
}
