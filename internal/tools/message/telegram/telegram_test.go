package telegram_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/clitest/channeltest"
	"github.com/chela/chela/internal/tools/message/telegram"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func open(t *testing.T, settings string) (*Rig, *channeltest.Telegram) {
	t.Parallel()
	fake := channeltest.NewTelegram(t)
	return New(t, "{"+fake.Config(settings)+"}"), fake
}

func TestProperty(t *testing.T) {
	t.Parallel()
	channeltest.Property(t, telegram.Kind().Blank.Describe().Format, channeltest.ReadTelegramHTML)
}

func TestDelivery(t *testing.T) {
	t.Parallel()
	fake := channeltest.NewTelegram(t)
	channeltest.Delivery(t, channeltest.Service{
		Config: "{" + fake.Config("") + "}", Faults: &fake.Faults, Received: fake.Received, Chat: func(n int) string { return strconv.Itoa(1000 + n) },
	})
}

func TestLongTextArrivesInOrderWithFencesReopened(t *testing.T) {
	r, fake := open(t, "")
	var lines []string
	for n := range 900 {
		lines = append(lines, fmt.Sprintf("a[%03d] <x", n))
	}
	r.OK("message", Args{"action": "send", "target": "1", "message": "```go\n" + strings.Join(lines, "\n") + "\n```"}, "Sent to telegram 1 (messageId 1, 2, 3")
	if got := strings.Join(fake.Received("1"), "\n"); got != strings.Join(lines, "\n") {
		t.Fatalf("the text changed:\n%s", got)
	}
	for _, call := range fake.Calls("sendMessage") {
		Contains(t, call.Params["text"], `<pre><code class="language-go">a[`, "&lt;x</code></pre>")
	}
}

func TestLimitCountsUTF16(t *testing.T) {
	r, fake := open(t, "")
	r.OK("message", Args{"action": "send", "target": "1", "message": strings.Repeat("😀", 3000)})
	if got := fake.Received("1"); len(got) != 2 || got[0]+got[1] != strings.Repeat("😀", 3000) {
		t.Fatalf("got %d chunks", len(got))
	}
}

func TestRefusedMarkupIsResentOnceAsPlainText(t *testing.T) {
	r, fake := open(t, "")
	fake.RefuseOnce("sendMessage", "can't parse entities: unexpected end tag")
	r.OK("message", Args{"action": "send", "target": "1", "message": "a_b <c> **d"})
	if calls := fake.Calls("send"); len(calls) != 1 || calls[0].Params["text"] != "a_b <c> **d" || calls[0].Params["parse_mode"] != "" {
		t.Fatalf("got %v", calls)
	}
}

func TestLostReplyIsUnknownAndNotRepeated(t *testing.T) {
	r, fake := open(t, "textChunkLimit: 50")
	fake.Faults.Script(channeltest.ServerError, channeltest.DropAfter)
	result := r.Fails("message", Args{"action": "send", "target": "1", "message": strings.Repeat("a", 40) + "\n\n" + strings.Repeat("b", 40)}, "part 1 of 2 may or may not have arrived")
	Lacks(t, result.Text(), channeltest.TelegramToken)
	if status := Details(t, result)["status"]; status != "unknown" || len(fake.Received("1")) != 2 {
		t.Fatalf("%v, with %q", status, fake.Received("1"))
	}
}

func TestRestartResumesAtTheChunkThatWasPutOff(t *testing.T) {
	r, fake := open(t, "textChunkLimit: 50")
	chunks := []string{strings.Repeat("a", 40), strings.Repeat("b", 40), strings.Repeat("c", 40)}
	fake.Faults.Script(slices.Insert(slices.Repeat([]channeltest.Fault{channeltest.RateLimit}, 60), 0, channeltest.None)...)
	started := time.Now()
	r.OK("message", Args{"action": "send", "target": "1", "message": strings.Join(chunks, "\n\n"), "timeoutMs": 1}, "Queued")
	Eventually(t, "the second chunk is put off", func() bool { return fake.Faults.Count(channeltest.RateLimit) > 0 })
	Check(t, r.App.Close())
	fake.Faults.Script()
	go r.Open().App.Outbox.Serve(t.Context())
	fake.Await("1", "ccc")
	if got := fake.Received("1"); !slices.Equal(got, chunks) || time.Since(started) < time.Second {
		t.Fatalf("got %q after %v, with retry_after 1", got, time.Since(started))
	}
}

func TestFailuresAndMigration(t *testing.T) {
	r, fake := open(t, "")
	r.Fails("message", Args{"action": "send", "target": "404", "message": "hi"}, "Failed", "chat not found")
	r.Fails("message", Args{"action": "send", "target": "bob", "message": "hi"}, `"bob" is not a target on telegram`)
	r.OK("message", Args{"action": "send", "target": "-7", "message": "moved"})
	fake.Await("-1007", "moved")
}

const png = "\x89PNG\r\n\x1a\npixels"

func TestEveryAction(t *testing.T) {
	r, fake := open(t, "actions: {moderation: true, roles: true, sticker: true}")
	r.Put("a.png", png)
	r.Put("a.ogg", "OggS\x00sound")
	type row struct {
		action, args, refuse string
		// want is the last call's method, and then things that its parameters or the result hold.
		want []string
	}
	untried := maps.Clone(telegram.Kind().Blank.Describe().Actions)
	for _, c := range []row{
		{"send", `"target": "-5:topic:9", "message": "**hi**", "silent": true`, "", []string{"sendMessage", "message_thread_id:9", "<b>hi</b>", "disable_notification:true", `"is_disabled":true`}},
		{"send", `"target": "1", "media": "a.png", "caption": "look"`, "", []string{"sendPhoto", "photo:a.png:" + png, "caption:look"}},
		{"send", `"target": "1", "media": "a.png"`, "sendPhoto PHOTO_INVALID_DIMENSIONS", []string{"sendDocument", "document:a.png"}},
		{"send", `"target": "1", "path": "a.ogg", "asVoice": true`, "", []string{"sendVoice", "voice:a.ogg"}},
		{"send", `"target": "1", "message": "?", "presentation": {"blocks": [{"buttons": [{"label": "Yes"}]}]}`, "", []string{"sendMessage", `"callback_data":"Yes"`}},
		{"send", `"target": "1", "message": "hi", "delivery": {"pin": true}`, "", []string{"pinChatMessage"}},
		{"reply", `"target": "1", "message": "hi", "messageId": "5", "quoteText": "q"`, "", []string{"sendMessage", `"message_id":5`, `"quote":"q"`}},
		{"upload-file", `"target": "1", "buffer": "aGk=", "filename": "../hi.txt"`, "", []string{"sendDocument", "document:hi.txt:hi"}},
		{"thread-reply", `"target": "-5", "threadId": "4", "message": "hi"`, "", []string{"sendMessage", "message_thread_id:4"}},
		{"sendWithEffect", `"target": "1", "effect": "510", "message": "hi"`, "", []string{"sendMessage", "message_effect_id:510"}},
		{"poll", `"target": "1", "pollQuestion": "Q", "pollOption": ["a", "b"], "pollDurationHours": 1`, "", []string{"sendPoll", `[{"text":"a"},{"text":"b"}]`, "open_period:3600", "is_anonymous:true"}},
		{"sticker", `"target": "1", "stickerId": "S1"`, "", []string{"sendSticker", "sticker:S1"}},
		{"sticker-search", `"stickerName": "sea", "query": "🦀"`, "", []string{"getStickerSet", `[{"file_id":"S1","emoji":"🦀"}]`}},
		{"sticker-upload", `"userId": "1", "stickerName": "sea", "emoji": "🦀", "media": "a.png"`, "", []string{"addStickerToSet", "attach://upload", "upload:a.png"}},
		{"emoji-upload", `"userId": "1", "stickerName": "sea", "emoji": "🦀", "media": "a.png"`, "addStickerToSet STICKERSET_INVALID", []string{"createNewStickerSet", "custom_emoji"}},
		{"emoji-list", `"target": "-5"`, "", []string{"getChat", "all standard reactions"}},
		{"download-file", `"fileId": "F1"`, "", []string{"getFile", `"bytes":13`, "inbound/main/"}},
		{"react", `"target": "1", "messageId": "5", "emoji": "❤️"`, "", []string{"setMessageReaction", `"emoji":"❤"`}},
		{"react", `"target": "1", "messageId": "5", "emoji": "👍", "remove": true`, "", []string{"setMessageReaction", "reaction:[]"}},
		{"edit", `"target": "1", "messageId": "5", "message": "*new*"`, "", []string{"editMessageText", "<i>new</i>"}},
		{"edit", `"target": "1", "messageId": "5", "message": "*new*"`, "editMessageText can't parse entities", []string{"editMessageText", "text:new"}},
		{"edit", `"target": "1", "messageId": "5", "message": "new"`, "editMessageText there is no text in the message to edit", []string{"editMessageCaption", "caption:new"}},
		{"delete", `"target": "1", "messageId": "5"`, "", []string{"deleteMessage", "message_id:5"}},
		{"unsend", `"target": "1", "messageId": "6"`, "", []string{"deleteMessage", "message_id:6"}},
		{"pin", `"target": "1", "messageId": "5"`, "", []string{"pinChatMessage"}},
		{"unpin", `"target": "1", "messageId": "5"`, "", []string{"unpinChatMessage", "message_id:5"}},
		{"list-pins", `"target": "-5"`, "", []string{"getChat", "pinned words", "UNTRUSTED"}},
		{"topic-create", `"target": "-5", "name": "T"`, "", []string{"createForumTopic", `"message_thread_id":77`}},
		{"thread-create", `"target": "-5", "threadName": "T"`, "", []string{"createForumTopic", "name:T"}},
		{"topic-edit", `"target": "-5:topic:77", "name": "U"`, "", []string{"editForumTopic", "message_thread_id:77"}},
		{"member-info", `"chatId": "-5", "userId": 8`, "", []string{"getChatMember", `"status":"member"`}},
		{"role-info", `"target": "-5"`, "", []string{"getChatAdministrators", "creator"}},
		{"channel-info", `"target": "-5"`, "", []string{"getChat", `"id":-1001234567890`}},
		{"permissions", `"target": "-5"`, "", []string{"getChatMember", "user_id:4200"}},
		{"renameGroup", `"target": "-5", "name": "N"`, "", []string{"setChatTitle", "title:N"}},
		{"channel-edit", `"target": "-5", "topic": "D"`, "", []string{"setChatDescription", "description:D"}},
		{"setGroupIcon", `"target": "-5", "image": "a.png"`, "", []string{"setChatPhoto", "photo:a.png"}},
		{"leaveGroup", `"target": "-5"`, "", []string{"leaveChat"}},
		{"set-profile", `"name": "Crab"`, "", []string{"setMyName", "name:Crab"}},
		{"kick", `"target": "-5", "userId": "8"`, "", []string{"unbanChatMember", "user_id:8"}},
		{"removeParticipant", `"target": "-5", "participant": "8"`, "unbanChatMember method is available for supergroup and channel chats only", []string{"banChatMember"}},
		{"ban", `"target": "-5", "userId": "8"`, "", []string{"banChatMember", "user_id:8"}},
		{"timeout", `"target": "-5", "userId": "8", "durationMin": 5`, "", []string{"restrictChatMember", "until_date:"}},
		{"role-add", `"target": "-5", "userId": "8", "roleId": "admin"`, "", []string{"promoteChatMember", "can_manage_chat:true"}},
		{"role-remove", `"target": "-5", "userId": "8", "roleId": "admin"`, "", []string{"promoteChatMember", "can_manage_chat:false"}},
	} {
		r.Caller.Session = "" // reading marks a session, after which some of these would ask
		method, description, _ := strings.Cut(c.refuse, " ")
		fake.RefuseOnce(method, description)
		result := r.OK("message", `{"action": "`+c.action+`", `+c.args+`}`)
		calls := fake.Calls("")
		if last := calls[len(calls)-1]; last.Method != c.want[0] {
			t.Fatalf("%s called %s, want %s", c.action, last.Method, c.want[0])
		}
		Contains(t, fmt.Sprint(calls[len(calls)-1].Params)+result.Text(), c.want[1:]...)
		delete(untried, c.action)
	}
	if len(untried) > 0 {
		t.Fatalf("not tried: %v", slices.Collect(maps.Keys(untried)))
	}
	r.Fails("message", Args{"action": "timeout", "target": "-5", "userId": "8"}, "give durationMin") // Telegram would make it for ever
}
