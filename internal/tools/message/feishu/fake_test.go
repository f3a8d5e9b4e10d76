package feishu_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest/channeltest"
)

const secret = "fake-secret-of-the-test-app"

// fake is a Feishu with the app cli_1, whose bot is ou_bot. The chat oc_1 has the post om_5 and the card om_6.
// oc_404 fails with HTTP 200, and oc_plain refuses cards.
type fake struct {
	*channeltest.Fake
	// era is part of the token, so that raising it revokes that.
	era *atomic.Int32
}

const posted = `{"message_id": "om_5", "chat_id": "oc_1", "thread_id": "omt_1", "msg_type": "post", "sender": {"id": "ou_8"},` +
	`"body": {"content": "{\"content\": [[{\"tag\": \"text\", \"text\": \"old words\"}], [{\"tag\": \"img\", \"image_key\": \"img_1\"}]]}"}}`

const routes = `
	GET /open-apis/im/v1/messages | container_id container_id_type | {"items": [` + posted + `], "has_more": true, "page_token": "N"}
	GET /open-apis/im/v1/messages/om_5 | | {"items": [` + posted + `]}
	GET /open-apis/im/v1/messages/om_6 | | {"items": [{"message_id": "om_6", "chat_id": "oc_1", "msg_type": "interactive", "sender": {"id": "cli_1"}}]}
	PUT /open-apis/im/v1/messages/om_5 | msg_type content | {}
	PATCH /open-apis/im/v1/messages/om_6 | content | {}
	DELETE /open-apis/im/v1/messages/om_5 | | {}
	GET /open-apis/im/v1/messages/om_5/reactions | | {"items": [{"reaction_id": "R0", "operator": {"operator_id": "ou_8"}}, {"reaction_id": "R1", "operator": {"operator_id": "cli_1"}, "reaction_type": {"emoji_type": "OK"}}]}
	POST /open-apis/im/v1/messages/{id}/reactions | reaction_type | {"reaction_id": "R1"}
	DELETE /open-apis/im/v1/messages/{id}/reactions/R1 | | {}
	POST /open-apis/im/v1/images | image_type image | {"image_key": "img_1"}
	POST /open-apis/im/v1/files | file_type file_name file | {"file_key": "file_1"}
	POST /open-apis/im/v1/pins | message_id | {}
	DELETE /open-apis/im/v1/pins/om_5 | | {}
	GET /open-apis/im/v1/pins | chat_id | {"items": [{"message_id": "om_5"}]}
	GET /open-apis/contact/v3/users/ou_7 | user_id_type | {"user": {"name": "Ann"}}
	GET /open-apis/im/v1/chats | | {"items": [{"chat_id": "oc_1"}]}
	GET /open-apis/im/v1/chats/search | query | {"items": [{"chat_id": "oc_2"}]}
	POST /open-apis/im/v1/chats | name | {"chat_id": "oc_3"}
	GET /open-apis/im/v1/chats/oc_1 | | {"name": "Tide", "chat_mode": "group", "owner_id": "ou_8", "edit_permission": "only_owner"}
	PUT /open-apis/im/v1/chats/oc_1 | | {}
	DELETE /open-apis/im/v1/chats/oc_1 | | {}
	GET /open-apis/im/v1/chats/oc_1/members | | {"items": [{"member_id": "ou_7", "name": "Ann"}]}
	POST /open-apis/im/v1/chats/oc_1/members | id_list | {}
	POST /open-apis/im/v1/chats/oc_2/members | id_list | {"invalid_id_list": ["ou_7"]}
	DELETE /open-apis/im/v1/chats/oc_1/members | id_list member_id_type | {}
	POST /open-apis/im/v1/chats/oc_1/managers/add_managers | manager_ids | {}
	POST /open-apis/im/v1/chats/oc_1/managers/delete_managers | manager_ids | {}
	POST /open-apis/calendar/v4/calendars/primary | | {"calendars": [{"calendar": {"calendar_id": "K"}}]}
	GET /open-apis/calendar/v4/calendars/K/events | | {"items": [{"summary": "Molt"}]}
	POST /open-apis/calendar/v4/calendars/K/events | start_time end_time | {"event": {"event_id": "E"}}
	POST /open-apis/calendar/v4/calendars/K/events/E/attendees | attendees | {}`

func refuse(w http.ResponseWriter, status, code int, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"code": %d, "msg": %q}`, code, message)
}

func answer(w http.ResponseWriter, data string) {
	fmt.Fprintf(w, `{"code": 0, "msg": "success", "data": %s}`, data)
}

func newFake(t *testing.T) fake {
	f := fake{era: new(atomic.Int32)}
	f.Fake = channeltest.NewFake(t, func(w http.ResponseWriter, r *http.Request) bool {
		switch signsIn := strings.Contains(r.URL.Path, "/auth/") || strings.HasPrefix(r.URL.Path, "/callback/"); {
		case signsIn && !strings.Contains(channeltest.Body(r), `"`+secret+`"`):
			refuse(w, http.StatusOK, 10014, "app secret invalid")
		case !signsIn && r.Header.Get("Authorization") != fmt.Sprint("Bearer t-", f.era.Load()):
			refuse(w, http.StatusBadRequest, 99991663, "Invalid access token for authorization")
		default:
			return true
		}
		return false
	})
	f.Can(routes, answer, func(w http.ResponseWriter, name string) {
		refuse(w, http.StatusBadRequest, 99992402, name+" is required")
	})
	f.HandleFunc("POST /open-apis/im/v1/messages", f.create)
	f.HandleFunc("POST /open-apis/im/v1/messages/{id}/reply", f.create)
	for pattern, reply := range map[string]func() string{
		"POST /open-apis/auth/v3/tenant_access_token/internal": func() string {
			return fmt.Sprintf(`{"code": 0, "tenant_access_token": "t-%d", "expire": 7200}`, f.era.Load())
		},
		"POST /callback/ws/endpoint": func() string {
			return fmt.Sprintf(`{"code": 0, "data": {"URL": %q, "ClientConfig": {"PingInterval": 90}}}`, f.SocketURL("v2?service_id=300"))
		},
		"GET /open-apis/bot/v3/info":                         func() string { return `{"code": 0, "bot": {"app_name": "Crab", "open_id": "ou_bot"}}` },
		"GET /open-apis/im/v1/messages/{id}/resources/{key}": func() string { return "kept words" },
	} {
		f.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply()) })
	}
	return f
}

func (f fake) config(more string) string {
	return fmt.Sprintf(`channels: {feishu: {appId: "cli_1", appSecret: %q, domain: %q, throttle: false, %s}}`, secret, f.URL, more)
}

func (f fake) create(w http.ResponseWriter, r *http.Request) {
	var m struct {
		To            string `json:"receive_id"`
		Type          string `json:"msg_type"`
		Content, UUID string
	}
	var content struct {
		Post struct{ Content [][]struct{ Text string } } `json:"zh_cn"`
		Body struct{ Elements []struct{ Content string } }
	}
	body := channeltest.Body(r)
	malformed := cmp.Or(json.Unmarshal([]byte(body), &m), json.Unmarshal([]byte(m.Content), &content))
	var shown string
	var badCard error
	switch m.Type {
	case "post":
		shown = content.Post.Content[0][0].Text
	case "interactive":
		shown, badCard = read(content.Body.Elements[0].Content)
	}
	switch {
	case malformed != nil, len(m.UUID) > 50, r.PathValue("id") == "" && r.FormValue("receive_id_type") == "":
		refuse(w, http.StatusBadRequest, 230001, "invalid request parameter")
	case len(body) > 30_000:
		refuse(w, http.StatusBadRequest, 230025, "The length of the message content reaches its limit.")
	case m.To == "oc_404":
		refuse(w, http.StatusOK, 230002, "The bot can not be outside the group.")
	case badCard != nil, m.To == "oc_plain" && m.Type == "interactive":
		refuse(w, http.StatusBadRequest, 230099, "Failed to create card content")
	default:
		f.Faults.Serve(w, r, func(w http.ResponseWriter) {
			w.Header().Set("x-ogw-ratelimit-reset", "1")
			refuse(w, http.StatusBadRequest, 230020, "This operation triggers the frequency limit.")
		}, func(w http.ResponseWriter) {
			answer(w, fmt.Sprintf(`{"message_id": "om_sent%d"}`, f.Show(m.To+r.PathValue("id"), m.UUID, shown)))
		})
	}
}

// read takes a card's Markdown as CommonMark. It refuses a fifth table, and any tag, which could be a mention.
func read(markup string) (shown string, err error) {
	tables := 0
	var walk func(ast.Node)
	walk = func(node ast.Node) {
		switch node.(type) {
		case *gfm.Table:
			tables++
		case *ast.RawHTML, *ast.HTMLBlock:
			err = errors.New("a live tag")
		}
		for child := range node.Children() {
			walk(child)
		}
	}
	if walk(parser.New(parser.WithExtensions(extension.NewTableParser())).Parse([]byte(markup))); tables > 4 {
		err = errors.New("card table number over limit")
	}
	return html.UnescapeString(markup), err
}

// protobuf writes a field of bytes, whose length is below 16,384.
func protobuf(id byte, value string) string {
	if len(value) < 128 {
		return string([]byte{id<<3 | 2, byte(len(value))}) + value
	}
	return string([]byte{id<<3 | 2, byte(len(value)) | 128, byte(len(value) >> 7)}) + value
}

// push sends an event in two frames, the last first, and reports whether it was acknowledged.
func push(t *testing.T, socket *channeltest.Socket, kind, event string) bool {
	t.Helper()
	payload := fmt.Sprintf(`{"schema": "2.0", "header": {"event_id": "V", "event_type": %q}, "event": %s}`, kind, event)
	var head string
	for i, piece := range []string{payload[40:], payload[:40]} {
		head = "\x08\x07\x10\x09\x18\xac\x02\x20\x01"
		for _, pair := range [][2]string{{"type", "event"}, {"message_id", "M"}, {"sum", "2"}, {"seq", fmt.Sprint(1 - i)}} {
			head += protobuf(5, protobuf(1, pair[0])+protobuf(2, pair[1]))
		}
		Check(t, socket.Write(t.Context(), websocket.MessageBinary, []byte(head+protobuf(8, piece))))
	}
	return socket.Hear("event") == head+protobuf(8, `{"code":200}`)
}

// write has the user ou_7 write a message.
func write(t *testing.T, socket *channeltest.Socket, fields, content string) bool {
	t.Helper()
	return push(t, socket, "im.message.receive_v1", fmt.Sprintf(`{"sender": {"sender_id": {"open_id": "ou_7"}, "sender_type": "user"}, "message": {%s, "content": %q}}`, fields, content))
}
