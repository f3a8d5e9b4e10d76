package slack_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chela/chela/internal/clitest/channeltest"
)

const botToken, appToken, userToken = "xoxb-fake-test-token", "xapp-fake-test-token", "xoxp-fake-test-token"

// fake is a Slack with the bot UBOT. The user U7 has the direct conversation D7. The channel C404
// does not exist, CFATAL fails inside, and CPLAIN refuses blocks.
type fake struct{ *channeltest.Fake }

const posted = `{"ts": "1700000000.000100", "user": "U7", "text": "a &lt; b", "reply_count": 2, "reactions": [{"name": "crab", "count": 1, "users": ["UBOT"]}]}`

const routes = `
	/auth.test | | "user": "crab", "team": "Reef", "user_id": "UBOT"
	/conversations.open | users | "channel": {"id": "D7"}
	/files.getUploadURLExternal | filename length | "upload_url": "URL/upload", "file_id": "F1"
	/upload | |
	/files.completeUploadExternal | files channel_id |
	/files.info | file | "file": {"name": "n.txt", "url_private": "URL/private"}
	/reactions.add | channel timestamp name |
	/reactions.remove | channel timestamp name |
	/reactions.get | channel timestamp | "message": ` + posted + `
	/emoji.list | | "emoji": {"claw": "x"}
	/conversations.history | channel | "messages": [{"ts": "1.5", "text": "alone"}, ` + posted + `], "response_metadata": {"next_cursor": "N"}
	/conversations.replies | channel ts | "messages": [` + posted + `]
	/search.messages | query | "messages": {"total": 1, "matches": [` + posted + `]}
	/chat.update | channel ts text |
	/chat.delete | channel ts |
	/pins.add | channel timestamp |
	/pins.remove | channel timestamp |
	/pins.list | channel | "items": [{"message": ` + posted + `}]
	/users.info | user | "user": {"id": "U7", "name": "ann"}
	/users.setPresence | presence |
	/usergroups.list | | "usergroups": [{"id": "S1", "name": "crew"}]
	/usergroups.users.list | usergroup | "users": ["U7", "U8"]
	/usergroups.users.update | usergroup users |
	/conversations.info | channel | "channel": {"id": "C1", "topic": {"value": "tides"}}
	/conversations.list | | "channels": [{"id": "C1", "name": "tide"}]
	/conversations.create | name | "channel": {"id": "C2"}
	/conversations.rename | channel name |
	/conversations.setTopic | channel topic |
	/conversations.archive | channel |
	/conversations.leave | channel |
	/conversations.invite | channel users |
	/conversations.kick | channel user |`

func refuse(w http.ResponseWriter, code string) { fmt.Fprintf(w, `{"ok": false, "error": %q}`, code) }

func newFake(t *testing.T) fake {
	f := fake{channeltest.NewFake(t, func(w http.ResponseWriter, r *http.Request) bool {
		wanted := cmp.Or(map[string]string{"/apps.connections.open": appToken, "/search.messages": userToken}[r.URL.Path], botToken)
		known := r.Header.Get("Authorization") == "Bearer "+wanted || r.URL.Path == "/upload"
		if w.Header().Set("X-OAuth-Scopes", "chat:write"); !known {
			refuse(w, "invalid_auth")
		}
		return known
	})}
	f.Can(routes, func(w http.ResponseWriter, reply string) {
		fmt.Fprint(w, strings.TrimSuffix(`{"ok": true, `+reply, ", "), "}")
	},
		func(w http.ResponseWriter, _ string) { refuse(w, "invalid_arguments") })
	f.HandleFunc("/chat.postMessage", f.post)
	f.HandleFunc("/private", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "kept words") })
	f.HandleFunc("/apps.connections.open", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"ok": true, "url": %q}`, f.SocketURL("link"))
	})
	return f
}

func (f fake) config(more string) string {
	return fmt.Sprintf(`channels: {slack: {botToken: %q, appToken: %q, apiRoot: %q, throttle: false, %s}}`, botToken, appToken, f.URL, more)
}

func (f fake) post(w http.ResponseWriter, r *http.Request) {
	to, text := r.FormValue("channel"), r.FormValue("text")
	shown, err := readBlocks(cmp.Or(r.FormValue("blocks"), "[]"))
	switch {
	case to == "C404":
		refuse(w, "channel_not_found")
	case to == "CFATAL":
		refuse(w, "fatal_error")
	case err != nil, to == "CPLAIN" && shown != "":
		refuse(w, "invalid_blocks")
	case text == "":
		refuse(w, "no_text")
	case len([]rune(text)) > 4000: // where the real one starts to split
		refuse(w, "msg_too_long")
	default:
		f.Faults.Serve(w, r, func(w http.ResponseWriter) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			refuse(w, "ratelimited")
		}, func(w http.ResponseWriter) {
			fmt.Fprintf(w, `{"ok": true, "ts": "1700000000.%05d0"}`, f.Show(to, "", cmp.Or(shown, text)))
		})
	}
}

// readBlocks returns the text that blocks show, or refuses them as Slack does an empty list or run.
func readBlocks(encoded string) (shown string, err error) {
	var blocks []struct {
		Type     string
		Elements []struct {
			Elements []struct{ Type, Text, URL string }
		}
	}
	err = json.Unmarshal([]byte(encoded), &blocks)
	for _, block := range blocks {
		if len(block.Elements) == 0 {
			return "", errors.New("an empty block")
		}
		for _, paragraph := range block.Elements {
			for _, run := range paragraph.Elements {
				if shown += run.Text; run.Text == "" || (run.Type == "link") != (run.URL != "") {
					return "", fmt.Errorf("a bad run: %+v", run)
				}
			}
		}
	}
	return shown, err
}

// write has the user U7 write, and reports whether that was acknowledged.
func write(socket *channeltest.Socket, fields string) bool {
	socket.Say(`{"type": "events_api", "envelope_id": "E", "payload": {"event": {"type": "message", "user": "U7", %s}}}`, fields)
	return socket.Hear("") == `{"envelope_id":"E"}`
}
