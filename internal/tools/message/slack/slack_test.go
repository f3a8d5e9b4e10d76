package slack_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chela/chela/channel"
	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/clitest/channeltest"
	"github.com/chela/chela/internal/tools/message/slack"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func open(t *testing.T, settings string) (*Rig, fake) {
	t.Parallel()
	f := newFake(t)
	return New(t, "{"+f.config(settings)+"}"), f
}

func TestProperty(t *testing.T) {
	r, f := open(t, "")
	client := channeltest.NewInbox(t, r, slack.Kind()).Client
	channeltest.Property(t, client.Describe().Format, func(markup string) (string, error) {
		if _, err := client.Send(t.Context(), channel.Part{Address: channel.Address{To: "C1"}, Text: markup}); err != nil {
			return "", err
		}
		shown := f.Received("C1")
		return shown[len(shown)-1], nil
	})
}

func TestDelivery(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	channeltest.Delivery(t, channeltest.Service{Config: "{" + f.config("") + "}", Faults: &f.Faults, Received: f.Received, Chat: func(n int) string { return fmt.Sprint("C", 1000+n) }})
}

func TestConfigure(t *testing.T) {
	t.Parallel()
	channeltest.Configure(t, slack.Kind(), []string{botToken, appToken}, "@crab in Reef", "apiRoot="+newFake(t).URL)
}

func TestTextStaysText(t *testing.T) {
	r, f := open(t, "")
	r.OK("message", Args{"action": "send", "target": "user:U7", "message": "是**粗**的 <!channel> \\*a\\* [x](https://a.example/?a&b)"}, "messageId 1700000000.000010")
	Contains(t, f.Calls("chat.postMessage")[0], "channel=D7", `{"style":{"bold":true},"text":"粗","type":"text"}`, `"url":"https://a.example/?a\u0026b"`,
		"mrkdwn=false&parse=none&text=是粗的 &lt;!channel&gt; *a* x&unfurl_links=false")
	r.OK("message", Args{"action": "send", "target": "CPLAIN", "message": "a_b <!here> **d"})
	if got := slices.Concat(f.Received("D7"), f.Received("CPLAIN")); !slices.Equal(got, []string{"是粗的 <!channel> *a* x", "a_b &lt;!here&gt; **d"}) {
		t.Fatalf("%q", got)
	}
}

func TestOutcomes(t *testing.T) {
	r, f := open(t, "")
	r.Fails("message", Args{"action": "send", "target": "C404", "message": "hi"}, "Failed", "channel_not_found")
	r.Fails("message", Args{"action": "send", "target": "CFATAL", "message": "hi"}, "Unknown outcome")
	r.Fails("message", Args{"action": "send", "target": "#general", "message": "hi"}, "channel-list has the ids")
	r.Fails("message", Args{"action": "search", "query": "x"}, "slack cannot do search")
	r.Fails("message", Args{"action": "react", "target": "C1", "messageId": "1.5", "emoji": "🦀"}, "by its name")
	f.Faults.Script(channeltest.DropAfter)
	r.Fails("message", Args{"action": "send", "target": "C1", "message": "once"}, "Unknown outcome")
	if got := f.Received("C1"); len(got) != 1 {
		t.Fatal(got)
	}
}

func TestAllOfAReplyGoesInItsThreadWithItsButtons(t *testing.T) {
	r, f := open(t, "")
	r.Put("a.txt", "words")
	r.OK("message", Args{
		"action": "reply", "target": "C1", "replyTo": "1.5", "message": strings.Repeat("tide ", 1800), "media": "a.txt",
		"presentation": Args{"blocks": []Args{{"buttons": []Args{{"label": "Yes"}}}}},
	})
	if threaded, buttons := len(f.Calls("thread_ts=1.5")), len(f.Calls(`"value":"Yes"`)); threaded != 4 || buttons != 1 {
		t.Fatal(threaded, buttons)
	}
}

func TestEveryAction(t *testing.T) {
	r, f := open(t, `userToken: "`+userToken+`", actions: {moderation: true, roles: true, deleteChannels: true, presence: true}`)
	channeltest.Actions(t, r, f.Fake, slack.Kind(), `
		send | "target": "C1", "message": "> quoted" | "type":"rich_text_quote" | Sent
		upload-file | "target": "C1", "media": "a.txt" | POST /upload words | messageId F1
		thread-reply | "target": "C1", "threadId": "1.5", "message": "so" | thread_ts=1.5 | Sent
		thread-create | "target": "C1", "threadName": "T" | text=T | "threadId":"1700000000.0
		thread-list | "target": "C1" | | "messages":[{"from":"U7"
		react | "target": "C1", "messageId": "1.5", "emoji": "❤️" | reactions.add channel=C1&name=heart&timestamp=1.5 |
		react | "target": "C1", "messageId": "1.5" | reactions.remove channel=C1&name=crab |
		reactions | "target": "C1", "messageId": "1.5" | | "name":"crab"
		emoji-list | | | claw
		read | "target": "C1", "before": "9.1" | latest=9.1 | "pageToken":"N"
		read | "target": "C1", "threadId": "1.5" | conversations.replies | "id":"1700000000.000100","replies":2,"text":"a < b"
		search | "query": "tide" | query=tide | "total":1
		download-file | "fileId": "F1" | GET /private | "bytes":10
		edit | "target": "C1", "messageId": "1.5", "message": "new" | text=new&ts=1.5 |
		delete | "target": "U7", "messageId": "1.5" | chat.delete channel=D7&ts=1.5 |
		pin | "target": "C1", "messageId": "1.5" | pins.add |
		unpin | "target": "C1", "messageId": "1.5" | pins.remove |
		list-pins | "target": "C1" | | a < b
		member-info | "userId": "U7" | | ann
		role-info | | | crew
		permissions | | | chat:write
		channel-info | "target": "C1" | | tides
		channel-list | | exclude_archived=true | "id":"C1"
		channel-create | "name": "ebb" | name=ebb | C2
		channel-edit | "target": "C1", "topic": "<!here>" | topic=&lt;!here&gt; |
		renameGroup | "target": "C1", "name": "ebb" | conversations.rename |
		channel-delete | "target": "C1" | conversations.archive |
		leaveGroup | "target": "C1" | conversations.leave |
		addParticipant | "target": "C1", "userId": "U7" | invite channel=C1&users=U7 |
		kick | "target": "C1", "userId": "U7" | kick channel=C1&user=U7 |
		removeParticipant | "target": "C1", "userId": "U8" | kick channel=C1&user=U8 |
		role-add | "roleId": "S1", "userId": "U9" | users=U7,U8,U9 |
		role-remove | "roleId": "S1", "userId": "U7" | usergroup=S1&users=U8 |
		set-presence | "status": "idle" | presence=away |`)
}

func TestWhatIsHeard(t *testing.T) {
	r, f := open(t, "")
	inbox := channeltest.NewInbox(t, r, slack.Kind())
	ended := inbox.Listen()
	socket := f.Socket()
	write(socket, `"channel": "D7", "ts": "1.1", "bot_id": "B1", "text": "own"`)
	write(socket, `"channel": "D7", "ts": "1.2", "subtype": "message_changed"`)
	write(socket, `"channel": "D7", "ts": "1.30", "subtype": "file_share", "files": [{"id": "F1", "subtype": "slack_audio"}]`)
	inbox.Downloads(inbox.Next(`"to":"U7","id":"1.30"`, `"voice":true`), "kept words")
	write(socket, `"channel": "C1", "ts": "1.4", "text": "<@UBOT> a &lt; b", "attachments": [{"text": "theirs"}]`)
	inbox.Next(`"to":"C1","thread":"1.4"`, `"mentioned":true`, `"text":"a < b","quoted":"theirs"`)
	socket.Say(`{"type": "interactive", "envelope_id": "P", "payload": {"user": {"id": "U8"}, "container": {"channel_id": "C1"}, "message": {"thread_ts": "1.4"}, "actions": [{"value": "Yes", "action_ts": "2.1"}]}}`)
	inbox.Next(`"thread":"1.4","id":"press-2.1"`, `"senderId":"U8","text":"Yes"`)
	socket.Say(`{"type": "slash_commands", "envelope_id": "S", "payload": {"command": "/chela", "text": "new", "channel_id": "D7", "user_id": "U7", "trigger_id": "T"}}`)
	inbox.Next(`"to":"U7"`, `"text":"/new"`)
	socket.Hear(`"S"`)
	socket.Say(`{"type": "disconnect", "reason": "warning"}`)
	write(socket, `"channel": "D7", "ts": "1.6", "text": "late on the old connection"`)
	inbox.Next("late on the old")
	socket = f.Socket()
	if inbox.Full.Store(true); write(socket, `"channel": "D7", "ts": "1.5", "text": "not stored"`) {
		t.Fatal("a message that was not stored was acknowledged")
	}
	Contains(t, ended().Error(), "disk is full")
}

func TestGatewayAnswersOnceAcrossARestart(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	user, gateway := channeltest.Echoing(t, f.config(`channels: {C1: {}, C2: {allow: false}}`), "slack:U7")
	socket := f.Socket()
	write(socket, `"channel": "C2", "ts": "1.0", "text": "<@UBOT> closed"`)
	write(socket, `"channel": "C1", "ts": "1.1", "text": "<@UBOT> first"`)
	f.Await("text=heard 1 first&thread_ts=1.1")
	f.Await("reactions.remove channel=C1&name=hourglass_flowing_sand&timestamp=1.1")
	gateway.Stop()
	user.Gateway()
	socket = f.Socket()
	write(socket, `"channel": "C1", "ts": "1.1", "text": "<@UBOT> first", "type": "app_mention"`)
	write(socket, `"channel": "C1", "ts": "1.2", "thread_ts": "1.1", "text": "<@UBOT> second"`)
	f.Await("heard 2 second")
	if calls := f.Calls("heard"); len(calls) != 2 {
		t.Fatal(calls)
	}
}
