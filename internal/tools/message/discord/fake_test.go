package discord_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chela/chela/internal/clitest/channeltest"
)

const token = "fake-token-of-the-test-bot"

// fake is a Discord with the bot 42 in the server 1, which has the channel 10, its thread 11, the forum 12 and
// the category 13. The user 7 has the direct channel 70. The channel 20 allows one message in 10 minutes.
type fake struct{ *channeltest.Fake }

const posted = `{"id": "5", "channel_id": "10", "content": "old words", "author": {"id": "7", "username": "ann"},` +
	`"attachments": [{"id": "6", "filename": "n.txt", "url": "URL/cdn/n.txt"}], "reactions": [{"count": 2, "me": true, "emoji": {"id": null, "name": "🦀"}}]}`

const routes = `
	GET /users/@me | | {"id": "42", "username": "crab"}
	PATCH /users/@me | | {"id": "42", "username": "lobster"}
	GET /applications/@me | | {"flags": 524288}
	GET /users/@me/guilds | | [{"id": "1", "name": "Reef"}]
	DELETE /users/@me/guilds/1 | |
	GET /cdn/n.txt | | kept words
	POST /interactions/{id}/{token}/callback | type |
	GET /channels/10 | | {"id": "10", "type": 0, "name": "tide", "guild_id": "1", "permission_overwrites": [{"id": "1", "allow": "0", "deny": "2112"}, {"id": "2", "allow": "2048", "deny": "0"}]}
	GET /channels/11 | | {"id": "11", "type": 11, "guild_id": "1", "parent_id": "10"}
	GET /channels/12 | | {"id": "12", "type": 15, "guild_id": "1", "parent_id": "13"}
	GET /channels/13 | | {"id": "13", "type": 4, "guild_id": "1"}
	PATCH /channels/{id} | | {"id": "10"}
	DELETE /channels/{id} | | {"id": "10"}
	POST /channels/{id}/typing | |
	GET /channels/10/messages | | [` + posted + `]
	GET /channels/10/messages/5 | | ` + posted + `
	PATCH /channels/10/messages/5 | content allowed_mentions | {"id": "5"}
	DELETE /channels/10/messages/5 | |
	GET /channels/10/messages/pins | | {"items": [{"message": ` + posted + `}]}
	PUT /channels/10/messages/pins/5 | |
	DELETE /channels/10/messages/pins/5 | |
	GET /channels/10/messages/5/reactions/{emoji} | | [{"id": "7", "username": "ann"}]
	PUT /channels/10/messages/5/reactions/{emoji}/@me | |
	DELETE /channels/10/messages/5/reactions/{emoji}/@me | |
	POST /channels/10/messages/5/threads | name | {"id": "11"}
	POST /channels/10/threads | name type | {"id": "11"}
	POST /channels/12/threads | name message | {"id": "14"}
	GET /channels/10/threads/archived/public | | {"threads": [{"id": "15"}]}
	PUT /channels/11/thread-members/{user} | |
	DELETE /channels/11/thread-members/{user} | |
	PATCH /guilds/1 | | {"id": "1"}
	GET /guilds/1/threads/active | | {"threads": [{"id": "11"}]}
	GET /guilds/1/messages/search | content | {"total_results": 1, "messages": [[` + posted + `]]}
	GET /guilds/1/emojis | | [{"id": "8", "name": "claw"}]
	POST /guilds/1/emojis | name image | {"id": "8"}
	GET /guilds/1/stickers | | [{"id": "9", "name": "Wave"}, {"id": "90", "name": "Nap"}]
	POST /guilds/1/stickers | name tags file | {"id": "9"}
	GET /guilds/1/members/{user} | | {"user": {"id": "7", "username": "ann"}, "roles": ["2"]}
	PATCH /guilds/1/members/7 | communication_disabled_until | {}
	DELETE /guilds/1/members/7 | |
	PUT /guilds/1/bans/7 | |
	PUT /guilds/1/members/7/roles/2 | |
	DELETE /guilds/1/members/7/roles/2 | |
	GET /guilds/1/roles | | [{"id": "1", "name": "@everyone", "permissions": "3136"}, {"id": "2", "name": "crew", "permissions": "2"}, {"id": "3", "permissions": "8"}]
	GET /guilds/1/voice-states/7 | | {"channel_id": "16"}
	GET /guilds/1/scheduled-events | | [{"id": "17", "name": "Molt"}]
	POST /guilds/1/scheduled-events | name privacy_level entity_type scheduled_start_time | {"id": "17"}
	GET /guilds/1/channels | | [{"id": "10", "name": "tide"}]
	POST /guilds/1/channels | name | {"id": "18"}
	PATCH /guilds/1/channels | |`

func refuse(w http.ResponseWriter, status, code int, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"code": %d, "message": %q}`, code, message)
}

func newFake(t *testing.T) fake {
	f := fake{channeltest.NewFake(t, func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.Path, "/cdn/") {
			return r.Header.Get("Authorization") == ""
		}
		known := r.Header.Get("Authorization") == "Bot "+token && strings.HasPrefix(r.UserAgent(), "DiscordBot (")
		if !known {
			refuse(w, http.StatusUnauthorized, 0, "401: Unauthorized")
		}
		return known
	})}
	f.Can(routes, func(w http.ResponseWriter, reply string) {
		if reply == "" {
			w.WriteHeader(http.StatusNoContent)
		}
		fmt.Fprint(w, reply)
	}, func(w http.ResponseWriter, name string) {
		refuse(w, http.StatusBadRequest, 50035, "Invalid Form Body: "+name)
	})
	f.HandleFunc("POST /channels/{id}/messages", f.create)
	f.HandleFunc("POST /users/@me/channels", func(w http.ResponseWriter, r *http.Request) {
		if channeltest.Body(r) != `{"recipient_id":"7"}` {
			refuse(w, http.StatusBadRequest, 50033, "Invalid Recipient(s)")
			return
		}
		fmt.Fprint(w, `{"id": "70", "type": 1}`)
	})
	f.HandleFunc("GET /gateway/bot", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"url": %q, "session_start_limit": {"total": 1000, "remaining": 999}}`, f.SocketURL("start"))
	})
	return f
}

func (f fake) config(more string) string {
	return fmt.Sprintf(`channels: {discord: {token: %q, apiRoot: %q, throttle: false, %s}}`, token, f.URL, more)
}

func (f fake) create(w http.ResponseWriter, r *http.Request) {
	var m struct {
		Content, Nonce string
		Enforce        bool `json:"enforce_nonce"`
		Flags          int
		Poll           any
		Stickers       []string `json:"sticker_ids"`
		Attachments    []struct {
			Waveform []byte
			Seconds  float64 `json:"duration_secs"`
		}
	}
	body := channeltest.Body(r)
	err, id := json.Unmarshal([]byte(cmp.Or(r.FormValue("payload_json"), body)), &m), r.PathValue("id")
	voice := m.Flags&(1<<13) != 0
	switch {
	case id == "7" || id == "404":
		refuse(w, http.StatusNotFound, 10003, "Unknown Channel")
	case err != nil, utf8.RuneCountInString(m.Content) > 2000, len(m.Nonce) > 25:
		refuse(w, http.StatusBadRequest, 50035, "Invalid Form Body")
	case m.Content == "" && m.Poll == nil && len(m.Stickers)+len(m.Attachments) == 0:
		refuse(w, http.StatusBadRequest, 50006, "Cannot send an empty message")
	case voice && (m.Content != "" || len(m.Attachments[0].Waveform) == 0 || m.Attachments[0].Seconds == 0):
		refuse(w, http.StatusBadRequest, 50159, "Voice messages do not support additional content")
	default:
		f.Faults.Serve(w, r, func(w http.ResponseWriter) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			fmt.Fprint(w, `{"message": "You are being rate limited.", "retry_after": 0.25, "global": false}`)
		}, func(w http.ResponseWriter) {
			if !m.Enforce {
				m.Nonce = ""
			}
			if id == "20" {
				w.Header().Set("X-RateLimit-Remaining", "0")
				w.Header().Set("X-RateLimit-Reset-After", "600.5")
			}
			fmt.Fprintf(w, `{"id": "%d"}`, f.Show(id, m.Nonce, m.Content))
		})
	}
}

// connect plays the gateway up to the bot's first word, which it returns.
func (f fake) connect(heartbeatMs int) (*channeltest.Socket, string) {
	socket := f.Socket()
	socket.Say(`{"op": 10, "d": {"heartbeat_interval": %d}}`, heartbeatMs)
	return socket, socket.Hear(token)
}

func (f fake) ready() *channeltest.Socket {
	socket, _ := f.connect(600_000)
	socket.Say(`{"op": 0, "s": 1, "t": "READY", "d": {"user": {"id": "42"}, "session_id": "S", "resume_gateway_url": %q}}`, f.SocketURL("resume"))
	return socket
}

// write has the user 7 write a message, whose id is its sequence number.
func write(socket *channeltest.Socket, sequence int, fields string) {
	socket.Say(`{"op": 0, "s": %d, "t": "MESSAGE_CREATE", "d": {"id": "%[1]d", "author": {"id": "7", "username": "ann"}, %s}}`, sequence, fields)
}

// read refuses what Discord would show wrongly: a block of code that is left open, or a fence of more than three.
func read(markup string) (string, error) {
	bare := strings.ReplaceAll(strings.ReplaceAll(markup, `\\`, ""), "\\`", "")
	if strings.Count(bare, "```")%2 != 0 || strings.Contains(bare, "````") {
		return "", errors.New("a broken fence")
	}
	return strings.ReplaceAll(markup, "\u200b", ""), nil
}
