package feishu_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/clitest/channeltest"
	"github.com/chela/chela/internal/tools/message/feishu"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func open(t *testing.T, settings string) (*Rig, fake) {
	t.Parallel()
	f := newFake(t)
	return New(t, "{"+f.config(settings)+"}"), f
}

func TestProperty(t *testing.T) {
	t.Parallel()
	channeltest.Property(t, feishu.Kind().Blank.Describe().Format, read)
}

func TestDelivery(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	channeltest.Delivery(t, channeltest.Service{
		Config: "{" + f.config("") + "}", Faults: &f.Faults, Received: f.Received, Keyed: true, Chat: func(n int) string { return fmt.Sprint("oc_", 1000+n) },
	})
}

func TestConfigure(t *testing.T) {
	t.Parallel()
	channeltest.Configure(t, feishu.Kind(), []string{secret}, "Crab", "appId=cli_1", "domain="+newFake(t).URL)
}

func TestSevenTablesAllArrive(t *testing.T) {
	r, f := open(t, "")
	var tables string
	for n := range 7 {
		tables += fmt.Sprintf("| tide | n |\n|---|---|\n| high | %d |\n\n", n)
	}
	for to, cards := range map[string]bool{"oc_1": true, "oc_plain": false} {
		r.OK("message", Args{"action": "send", "target": to, "message": tables}, "Sent")
		got := strings.Join(f.Received(to), "\n")
		for n := range 7 {
			Contains(t, got, fmt.Sprintf("| tide | n |\n|------|---|\n| high | %d |", n))
		}
		if posts := f.Calls(`"msg_type":"post","receive_id":"` + to); cards != (len(posts) == 0) || strings.Contains(got, "```") {
			t.Fatal(posts, got)
		}
	}
}

func TestLimitCountsTheRequestsBytes(t *testing.T) {
	r, f := open(t, "")
	code := strings.Repeat("\"<汉>\"\t", 5000)
	r.OK("message", Args{"action": "send", "target": "oc_1", "message": "```\n" + code + "\n```"})
	if got := strings.Join(f.Received("oc_1"), ""); strings.Count(got, "汉") != 5000 || len(f.Calls(`"post"`)) > 0 {
		t.Fatal(got)
	}
}

func TestTextStaysText(t *testing.T) {
	r, f := open(t, "")
	const everyone = `<at user_id="all"></at>`
	r.OK("message", Args{"action": "send", "target": "ou_7", "message": "a_b " + everyone})
	Contains(t, f.Calls("receive_id_type=open_id")[0], `"msg_type":"post"`)
	r.OK("message", Args{"action": "send", "target": "ou_7", "message": "**a** " + everyone})
	if got := f.Received("ou_7"); !slices.Equal(got, []string{"a_b " + everyone, "**a** " + everyone}) {
		t.Fatalf("%q", got)
	}
}

func TestOutcomes(t *testing.T) {
	r, f := open(t, "")
	r.Fails("message", Args{"action": "send", "target": "oc_404", "message": "hi"}, "Failed", "230002")
	r.Fails("message", Args{"action": "addParticipant", "target": "oc_2", "userId": "ou_7"}, "could do nothing")
	r.Fails("message", Args{"action": "delete", "target": "ou_7", "messageId": "om_6"}, "om_6 is not in the chat ou_7")
	r.Fails("message", Args{"action": "reply", "target": "oc_2", "replyTo": "om_5", "message": "hi"}, "om_5 is not in the chat oc_2")
	f.era.Add(1)
	f.Faults.Script(channeltest.RateLimit, channeltest.DropAfter)
	r.OK("message", Args{"action": "send", "target": "oc_1", "message": "once"}, "Sent")
	if got := f.Received("oc_1"); len(got) != 1 || len(f.Calls("/auth/")) != 2 {
		t.Fatal(f.Calls(""))
	}
}

func TestEveryAction(t *testing.T) {
	r, f := open(t, "actions: {moderation: true, roles: true, deleteChannels: true}")
	channeltest.Actions(t, r, f.Fake, feishu.Kind(), `
		send | "target": "oc_1", "media": "a.png" | {"content":"{\"image_key\":\"img_1\"}","msg_type":"image" | Sent
		send | "target": "oc_1", "media": "a.ogg", "asVoice": true | "msg_type":"audio" | Sent
		send | "target": "a@b.example", "media": "a.txt" | receive_id_type=email {"content":"{\"file_key\":\"file_1\"}","msg_type":"file" | Sent
		send | "target": "oc_1", "presentation": {"blocks": [{"buttons": [{"label": "Yes"}]}]} | {\"to\":\"oc_1\",\"text\":\"Yes\"} | Sent
		reply | "target": "oc_1", "replyTo": "om_5", "message": "so" | /om_5/reply | Sent
		thread-reply | "target": "oc_1", "threadId": "om_5", "message": "so" | "reply_in_thread":true | Sent
		thread-create | "target": "oc_1", "threadName": "T", "messageId": "om_6" | /om_6/reply | "threadId":"om_6"
		thread-list | "target": "oc_1" | | "threadId":"om_5"
		sticker | "target": "oc_1", "stickerId": ["S"] | "msg_type":"sticker" | Sent
		react | "target": "oc_1", "messageId": "om_5", "emoji": "👍" | "emoji_type":"THUMBSUP" |
		react | "target": "oc_1", "messageId": "om_5" | DELETE /open-apis/im/v1/messages/om_5/reactions/R1 |
		reactions | "target": "oc_1", "messageId": "om_5" | | "emoji_type":"OK"
		emoji-list | | | THUMBSUP
		read | "target": "oc_1" | container_id=oc_1 | "pageToken":"N"
		read | "target": "oc_1", "threadId": "om_5" | container_id=omt_1 | "text":"old words"
		download-file | "target": "oc_1", "messageId": "om_5", "fileId": "img_1" | /resources/img_1?type=image | "bytes":10
		edit | "target": "oc_1", "messageId": "om_5", "message": "**new**" | \"text\":\"new\" |
		edit | "target": "oc_1", "messageId": "om_6", "message": "**new**" | \"content\":\"**new**\" |
		delete | "target": "oc_1", "messageId": "om_5" | DELETE /open-apis/im/v1/messages/om_5 |
		pin | "target": "oc_1", "messageId": "om_5" | /pins {"message_id":"om_5"} |
		unpin | "target": "oc_1", "messageId": "om_5" | DELETE /open-apis/im/v1/pins/om_5 |
		list-pins | "target": "oc_1" | chat_id=oc_1 | om_5
		member-info | "userId": "ou_7" | user_id_type=open_id | Ann
		member-info | "target": "oc_1" | /members | Ann
		role-info | "target": "oc_1" | | ou_8
		permissions | "target": "oc_1" | | only_owner
		channel-info | "target": "oc_1" | | Tide
		channel-list | "query": "t" | | oc_2
		event-list | | anchor_time= | Molt
		event-create | "target": "oc_1", "eventName": "M", "startTime": "2031-05-06T09:00:00Z" | [{"chat_id":"oc_1","type":"chat"}] | {"event_id":"E"}
		channel-create | "name": "n", "userId": "ou_7" | "user_id_list":["ou_7"] | oc_3
		channel-edit | "target": "oc_1", "topic": "t" | {"description":"t"} |
		renameGroup | "target": "oc_1", "name": "ebb" | {"name":"ebb"} |
		setGroupIcon | "target": "oc_1", "media": "a.png" | {"avatar":"img_1"} |
		channel-delete | "target": "oc_1" | DELETE /open-apis/im/v1/chats/oc_1 |
		addParticipant | "target": "oc_1", "userId": "ou_7" | POST /open-apis/im/v1/chats/oc_1/members?member_id_type=open_id |
		leaveGroup | "target": "oc_1" | member_id_type=app_id {"id_list":["cli_1"]} |
		kick | "target": "oc_1", "userId": "ou_7" | DELETE /open-apis/im/v1/chats/oc_1/members |
		removeParticipant | "target": "oc_1", "userId": "on_7" | member_id_type=union_id |
		ban | "target": "oc_1", "userId": "ou_7" | approval_required | an admin must approve
		role-add | "target": "oc_1", "userId": "ou_7", "roleId": "admin" | add_managers |
		role-remove | "target": "oc_1", "userId": "ou_7", "roleId": "admin" | delete_managers |`)
}

const direct = `"chat_id": "oc_70", "chat_type": "p2p", `

func TestWhatIsHeard(t *testing.T) {
	r, f := open(t, "")
	inbox := channeltest.NewInbox(t, r, feishu.Kind())
	ended := inbox.Listen()
	socket := f.Socket()
	if ping := socket.Hear(""); ping != "\x08\x00\x10\x00\x18\xac\x02\x20\x00\x2a\x0c\x0a\x04type\x12\x04ping" {
		t.Fatalf("%q", ping)
	}
	if !write(t, socket, direct+`"message_id": "om_1", "message_type": "audio"`, `{"file_key": "file_1", "duration": 900}`) {
		t.Fatal("no acknowledgement")
	}
	inbox.Downloads(inbox.Next(`"to":"ou_7","id":"om_1"`, `"voice":true`), "kept words")
	const group = `"chat_id": "oc_1", "chat_type": "group", "message_type": "text", `
	write(t, socket, group+`"message_id": "om_2", "parent_id": "om_5", "mentions": [{"key": "@_user_1", "id": {"open_id": "ou_bot"}}, {"key": "@_user_10", "name": "Bo"}]`, `{"text": "@_user_1 ask @_user_10"}`)
	inbox.Next(`"to":"oc_1","id":"om_2","group":true,"mentioned":true`, `"text":"ask @Bo","quoted":"old words"`, "om_5/resources/img_1")
	write(t, socket, group+`"message_id": "om_3", "parent_id": "om_5", "root_id": "om_5", "thread_id": "omt_1"`, `{"text": "@_all hi"}`)
	inbox.Next(`"thread":"om_5","id":"om_3","group":true,"senderId"`)
	push(t, socket, "card.action.trigger", `{"operator": {"open_id": "ou_7"}, "action": {"value": {"to": "ou_7", "text": "Yes"}}, "context": {"open_chat_id": "oc_70"}}`)
	inbox.Next(`"to":"ou_7","id":"press-V","synthetic":true,"mentioned":true`, `"text":"Yes"`)
	if inbox.Full.Store(true); write(t, socket, direct+`"message_id": "om_4", "message_type": "text"`, `{"text": "not stored"}`) {
		t.Fatal("a message that was not stored was acknowledged")
	}
	Contains(t, ended().Error(), "disk is full")

	ended = inbox.Listen()
	Check(t, f.Socket().Write(t.Context(), websocket.MessageBinary, []byte("\x42\x7fshort")))
	Contains(t, ended().Error(), "not Feishu's")
}

func TestGatewayAnswersOnceAcrossAReconnect(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	channeltest.Echoing(t, f.config(""), "feishu:ou_7")
	socket := f.Socket()
	write(t, socket, direct+`"message_id": "om_1", "message_type": "text"`, `{"text": "first"}`)
	f.Await("heard 1 first")
	f.Await("DELETE /open-apis/im/v1/messages/om_1/reactions/R1")
	_ = socket.CloseNow()
	socket = f.Socket()
	write(t, socket, direct+`"message_id": "om_1", "message_type": "text"`, `{"text": "first"}`)
	write(t, socket, direct+`"message_id": "om_2", "message_type": "text"`, `{"text": "second"}`)
	f.Await("heard 2 second")
	if calls := f.Calls("heard"); len(calls) != 2 {
		t.Fatal(calls)
	}
}
