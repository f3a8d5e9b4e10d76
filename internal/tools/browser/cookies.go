package browser

import (
	"bytes"
	"context"
	"encoding/json"
	"os"

	"github.com/chela/chela/internal/tools/browser/cdp"
)

// cookieJar keeps a copy of the cookies. Chromium drops a login's session cookies when it
// closes, and writes the others only every half minute, so a restart would log the user out.
type cookieJar struct {
	path  string
	saved []byte
}

func (b *instance) restoreCookies(ctx context.Context, path string) {
	b.jar.path = path
	b.jar.saved, _ = os.ReadFile(path) // a new profile has none
	var cookies []cdp.Params
	if json.Unmarshal(b.jar.saved, &cookies) != nil {
		return
	}
	b.conn.Send("", "Storage.clearCookies", nil)
	for _, cookie := range cookies {
		if cookie["session"] == true {
			delete(cookie, "expires")
		}
		// One at a time, since one that is refused would take the rest with it.
		b.conn.Send("", "Storage.setCookies", cdp.Params{"cookies": []cdp.Params{cookie}})
	}
	_ = b.conn.Call(ctx, "", "Storage.getCookies", nil, nil) // only to wait for them
}

func (b *instance) saveCookies(ctx context.Context) {
	var all struct{ Cookies json.RawMessage }
	if b.jar.path == "" || b.conn.Call(ctx, "", "Storage.getCookies", nil, &all) != nil || bytes.Equal(all.Cookies, b.jar.saved) {
		return
	}
	if draft := b.jar.path + ".new"; os.WriteFile(draft, all.Cookies, 0o600) == nil && os.Rename(draft, b.jar.path) == nil {
		b.jar.saved = all.Cookies
	} else {
		os.Remove(b.jar.path) // an old copy would undo newer logins
	}
}
