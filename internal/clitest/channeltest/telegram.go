package channeltest

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/apptest"
)

// TelegramToken is the one token that the fake knows. Its bot is @crab_bot, with the id 4200.
const TelegramToken = "4200:fake-token-of-the-test-bot"

// Telegram is a fake Bot API. Chat 404 does not exist, and the group -7 has become -1007.
type Telegram struct {
	URL    string
	Faults Faults
	// Replaced makes it another bot, with the id 4300.
	Replaced atomic.Bool

	tb       testing.TB
	mu       sync.Mutex
	calls    []TelegramCall
	updates  []map[string]any
	nextID   int
	refusals map[string]string
}

// TelegramCall is a request that the fake has carried out.
type TelegramCall struct {
	Method string
	// Params holds each parameter as text: JSON, unless it is a string. A file is "NAME:CONTENT".
	Params map[string]string
	// Text is the text or caption as people see it.
	Text string
}

// NewTelegram starts a fake.
func NewTelegram(tb testing.TB) *Telegram {
	fake := &Telegram{tb: tb, refusals: map[string]string{}}
	server := httptest.NewServer(fake)
	tb.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	fake.URL = server.URL
	return fake
}

// Config is the channels key of a config that uses the fake, with more of its settings.
func (f *Telegram) Config(more string) string {
	return fmt.Sprintf(`channels: {telegram: {botToken: %q, apiRoot: %q, throttle: false, %s}}`, TelegramToken, f.URL, more)
}

// RefuseOnce has the next call of a method fail with a 400, or getUpdates with a 409.
func (f *Telegram) RefuseOnce(method, description string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refusals[method] = description
}

// Push queues an update, given as JSON without its update_id.
func (f *Telegram) Push(format string, args ...any) {
	var update map[string]any
	apptest.Check(f.tb, json.Unmarshal(fmt.Appendf(nil, format, args...), &update))
	f.mu.Lock()
	defer f.mu.Unlock()
	f.nextID++
	update["update_id"] = f.nextID
	f.updates = append(f.updates, update)
}

// Write has a user write a message to the bot. Everyone calls themselves Alice.
func (f *Telegram) Write(user, messageID int, text string) {
	f.Push(`{"message": {"message_id": %d, "from": {"id": %d, "first_name": "Alice"}, "chat": {"id": %[2]d, "type": "private"}, "text": %q}}`, messageID, user, text)
}

// Calls returns the calls whose method starts with a prefix.
func (f *Telegram) Calls(prefix string) []TelegramCall {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.calls), func(call TelegramCall) bool { return !strings.HasPrefix(call.Method, prefix) })
}

// Received returns the texts that a chat shows.
func (f *Telegram) Received(to string) (texts []string) {
	for _, call := range f.Calls("send") {
		if call.Params["chat_id"] == to && call.Method != "sendChatAction" {
			texts = append(texts, call.Text)
		}
	}
	return texts
}

// Await waits until a chat shows a text that holds want, and returns that text.
func (f *Telegram) Await(to, want string) (text string) {
	f.tb.Helper()
	apptest.Eventually(f.tb, fmt.Sprintf("chat %s shows %q", to, want), func() bool {
		return slices.ContainsFunc(f.Received(to), func(each string) bool { text = each; return strings.Contains(each, want) })
	})
	return text
}

func refuse(w http.ResponseWriter, code int, description string, parameters any) {
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(map[string]any{"ok": false, "error_code": code, "description": description, "parameters": parameters})
}

func answer(w http.ResponseWriter, result any) {
	_ = json.NewEncoder(w).Encode(map[string]any{"ok": true, "result": result})
}

func (f *Telegram) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if id, ok := strings.CutPrefix(r.URL.Path, "/file/bot"+TelegramToken+"/files/"); ok {
		if id == "photo" {
			_ = png.Encode(w, image.NewGray(image.Rect(0, 0, 8, 8)))
		}
		fmt.Fprint(w, "content of "+id)
		return
	}
	method, authorized := strings.CutPrefix(r.URL.Path, "/bot"+TelegramToken+"/")
	call := TelegramCall{Method: method, Params: paramsOf(r)}
	switch err := f.check(&call); {
	case !authorized:
		refuse(w, http.StatusUnauthorized, "Unauthorized", nil)
	case call.Params["chat_id"] == "-7":
		refuse(w, http.StatusBadRequest, "Bad Request: group chat was upgraded to a supergroup chat", map[string]int{"migrate_to_chat_id": -1007})
	case err != nil && method == "getUpdates":
		refuse(w, http.StatusConflict, err.Error(), nil)
	case err != nil:
		refuse(w, http.StatusBadRequest, "Bad Request: "+err.Error(), nil)
	case method == "getMe" && f.Replaced.Load():
		answer(w, json.RawMessage(`{"id": 4300, "is_bot": true, "username": "lobster_bot"}`))
	case method == "getUpdates":
		f.poll(w, r, call)
	case strings.HasPrefix(method, "send") && method != "sendChatAction":
		f.Faults.Serve(w, r, func(w http.ResponseWriter) {
			refuse(w, http.StatusTooManyRequests, "Too Many Requests: retry after 1", map[string]int{"retry_after": 1})
		}, func(w http.ResponseWriter) { answer(w, map[string]int{"message_id": f.record(call)}) })
	default:
		f.record(call)
		answer(w, resultOf(call))
	}
}

func (f *Telegram) record(call TelegramCall) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, call)
	return len(f.calls)
}

func resultOf(call TelegramCall) any {
	result, ok := map[string]string{
		"getMe":                 `{"id": 4200, "is_bot": true, "username": "crab_bot"}`,
		"getWebhookInfo":        `{"url": ""}`,
		"getFile":               `{"file_path": "files/` + call.Params["file_id"] + `"}`,
		"getChat":               `{"id": -1001234567890, "type": "supergroup", "title": "Crabs", "pinned_message": {"message_id": 3, "text": "pinned words"}}`,
		"getChatMember":         `{"status": "member", "user": {"id": ` + call.Params["user_id"] + `}}`,
		"getChatAdministrators": `[{"status": "creator"}]`,
		"getStickerSet":         `{"stickers": [{"file_id": "S1", "emoji": "🦀"}, {"file_id": "S2", "emoji": "🐟"}]}`,
		"createForumTopic":      `{"message_thread_id": 77}`,
	}[call.Method]
	if !ok {
		return true
	}
	return json.RawMessage(result)
}

// poll forgets the updates before the offset, and waits for others.
func (f *Telegram) poll(w http.ResponseWriter, r *http.Request, call TelegramCall) {
	offset, _ := strconv.Atoi(call.Params["offset"])
	for r.Context().Err() == nil {
		f.mu.Lock()
		f.updates = slices.DeleteFunc(f.updates, func(update map[string]any) bool { return update["update_id"].(int) < offset })
		waiting := append([]map[string]any{}, f.updates...)
		f.mu.Unlock()
		if len(waiting) > 0 || call.Params["timeout"] == "0" {
			answer(w, waiting)
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func paramsOf(r *http.Request) map[string]string {
	params := map[string]string{}
	if form, err := r.MultipartReader(); err == nil {
		for part, err := form.NextPart(); err == nil; part, err = form.NextPart() {
			content, _ := io.ReadAll(part)
			params[part.FormName()] = strings.TrimPrefix(part.FileName()+":"+string(content), ":")
		}
		return params
	}
	var members map[string]json.RawMessage
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &members) // without parameters, the check refuses it
	for name, value := range members {
		text := string(value)
		_ = json.Unmarshal(value, &text) // what is no string stays JSON
		params[name] = text
	}
	return params
}

// required lists each method's required parameters, from the Bot API's reference.
const required = `getMe; getWebhookInfo; getUpdates; getFile file_id; getStickerSet name; setMyName; setMyDescription; answerCallbackQuery callback_query_id;
	sendMessage chat_id text; sendPhoto chat_id photo; sendDocument chat_id document; sendVoice chat_id voice; sendAudio chat_id audio;
	sendVideo chat_id video; sendAnimation chat_id animation; sendSticker chat_id sticker; sendPoll chat_id question options; sendChatAction chat_id action;
	setMessageReaction chat_id message_id; editMessageText chat_id message_id text; editMessageCaption chat_id message_id; deleteMessage chat_id message_id;
	pinChatMessage chat_id message_id; unpinChatMessage chat_id; createForumTopic chat_id name; editForumTopic chat_id message_thread_id;
	getChat chat_id; getChatMember chat_id user_id; getChatAdministrators chat_id; setChatTitle chat_id title; setChatDescription chat_id;
	setChatPhoto chat_id photo; leaveChat chat_id; banChatMember chat_id user_id; unbanChatMember chat_id user_id;
	restrictChatMember chat_id user_id permissions; promoteChatMember chat_id user_id;
	addStickerToSet user_id name sticker; createNewStickerSet user_id name title stickers`

func (f *Telegram) check(call *TelegramCall) (err error) {
	f.mu.Lock()
	refusal := f.refusals[call.Method]
	delete(f.refusals, call.Method)
	f.mu.Unlock()
	methods := strings.Split(required, ";")
	known := slices.IndexFunc(methods, func(line string) bool { return strings.Fields(line)[0] == call.Method })
	switch {
	case refusal != "":
		return errors.New(refusal)
	case known < 0:
		return errors.New("method not found")
	case call.Params["chat_id"] == "404":
		return errors.New("chat not found")
	}
	for _, name := range strings.Fields(methods[known])[1:] {
		if call.Params[name] == "" {
			return errors.New(name + " is empty")
		}
	}
	if call.Text = call.Params["text"] + call.Params["caption"]; call.Params["parse_mode"] == "HTML" {
		call.Text, err = ReadTelegramHTML(call.Text)
	}
	if length := markdown.UTF16(call.Text); length > 4096 || length > 1024 && call.Params["caption"] != "" {
		return errors.New("message is too long")
	}
	return err
}

// ReadTelegramHTML returns the text that Telegram shows for its kind of HTML, or refuses the markup.
func ReadTelegramHTML(markup string) (string, error) {
	var shown strings.Builder
	var open []string
	for decoder := xml.NewDecoder(strings.NewReader(markup)); ; {
		token, err := decoder.Token()
		switch token := token.(type) {
		case xml.CharData:
			shown.Write(token)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.StartElement:
			tag := token.Name.Local
			if !slices.Contains([]string{"b", "i", "s", "u", "a", "code", "pre", "blockquote"}, tag) || slices.Contains(open, tag) || slices.Contains(open, "code") {
				err = fmt.Errorf("unsupported start tag %q", tag)
			}
			open = append(open, tag)
		}
		if errors.Is(err, io.EOF) {
			return shown.String(), nil
		} else if err != nil {
			return "", fmt.Errorf("can't parse entities: %w", err)
		}
	}
}
