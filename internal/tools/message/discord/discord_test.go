package discord_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chela/chela/channel"
	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/clitest/channeltest"
	"github.com/chela/chela/internal/model/modeltest"
	"github.com/chela/chela/internal/tools/message/discord"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func open(t *testing.T, settings string) (*Rig, fake) {
	t.Parallel()
	f := newFake(t)
	return New(t, "{"+f.config(settings)+"}"), f
}

func TestProperty(t *testing.T) {
	t.Parallel()
	channeltest.Property(t, discord.Kind().Blank.Describe().Format, read)
}

func TestDelivery(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	channeltest.Delivery(t, channeltest.Service{
		Config: "{" + f.config("") + "}", Faults: &f.Faults, Received: f.Received, Keyed: true, Chat: func(n int) string { return strconv.Itoa(1000 + n) },
	})
}

func TestConfigure(t *testing.T) {
	t.Parallel()
	channeltest.Configure(t, discord.Kind(), []string{token}, "crab", "apiRoot="+newFake(t).URL)
}

func TestLongTextPingsNobodyAndSurvivesALostReply(t *testing.T) {
	r, f := open(t, "")
	f.Faults.Script(channeltest.DropAfter, channeltest.None, channeltest.RateLimit)
	r.OK("message", Args{"action": "send", "target": "channel:10", "message": "@everyone\n\n```go\n" + strings.Repeat("a := b*c\n", 1000) + "```"}, "Sent")
	if got := strings.Join(f.Received("10"), ""); strings.Count(got, "a := b*c") != 1000 || strings.Count(got, "```go") != len(f.Received("10")) {
		t.Fatal(got)
	}
	for _, call := range f.Calls("") {
		Contains(t, call, `"allowed_mentions":{"parse":[]}`, `"flags":4`)
	}
}

func TestTargets(t *testing.T) {
	r, f := open(t, "actions: {deleteChannels: true}")
	r.OK("message", Args{"action": "send", "target": "user:7", "message": "one"})
	r.OK("message", Args{"action": "send", "target": "<@7>", "message": "two"})
	if got := f.Received("70"); !slices.Equal(got, []string{"one", "two"}) || len(f.Calls("recipient_id")) != 1 {
		t.Fatal(f.Calls(""))
	}
	r.Fails("message", Args{"action": "send", "target": "404", "message": "hi"}, "Unknown Channel")
	r.Fails("message", Args{"action": "send", "target": "#general", "message": "hi"}, "give channel:ID")
	r.Fails("message", Args{"action": "send", "target": "7", "threadId": "11", "message": "hi"}, "11 is not a thread in the channel 7")
	r.Fails("message", Args{"action": "category-delete", "categoryId": "10"}, "10 is not a category")
	r.Fails("message", Args{"action": "leaveGroup", "target": "10"}, "guildId to leave the whole server")
	r.Fails("message", Args{"action": "ban", "guildId": "1", "userId": "7"}, "actions.moderation")
	r.Fails("message", Args{"action": "set-presence"}, "actions.presence")
	r.Fails("message", Args{"action": "delete", "target": "10", "messageId": "../../13"})
	if deleted := f.Calls("DELETE"); !slices.Equal(deleted, []string{"DELETE /channels/10/messages/..%2F..%2F13 "}) {
		t.Fatal(deleted)
	}
}

func TestAUsedUpRouteIsLeftAlone(t *testing.T) {
	r, f := open(t, "")
	client := channeltest.NewInbox(t, r, discord.Kind()).Client
	send := func(to string) error {
		_, err := client.Send(t.Context(), channel.Part{Address: channel.Address{To: to}, Text: "hi"})
		return err
	}
	Check(t, send("20"))
	Check(t, send("10"))
	if err := send("20"); !channel.Is(err, channel.Later) || len(f.Calls("/20/")) != 1 {
		t.Fatal(err, f.Calls(""))
	}
}

func TestEveryAction(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	r := New(t, "{"+f.config("actions: {moderation: true, roles: true, deleteChannels: true, presence: true}")+"}")
	r.Fails("message", Args{"action": "set-presence"}, "chela gateway")
	go r.App.Messages.Serve(t.Context())
	socket := f.ready()
	Eventually(t, "the bot is connected", func() bool { return !r.Call("message", Args{"action": "set-presence"}).IsError })
	channeltest.Actions(t, r, f.Fake, discord.Kind(), `
		send | "target": "10", "message": "**a** b_c", "silent": true | "content":"**a** b\\_c","enforce_nonce":true,"flags":4100 | Sent
		send | "target": "10", "media": "a.png", "message": "look" | name="files[0]"; filename="a.png" | Sent
		send | "target": "10", "media": "a.ogg", "asVoice": true, "message": "listen" | "duration_secs":2, | Sent
		send | "target": "10", "presentation": {"blocks": [{"buttons": [{"label": "Yes"}]}]} | "custom_id":"Yes" | Sent
		reply | "target": "10", "replyTo": "5", "message": "so" | "message_id":"5" | Sent
		thread-reply | "target": "10", "threadId": "11", "message": "so" | POST /channels/11/messages | Sent
		poll | "target": "10", "pollQuestion": "When?", "pollOption": ["a", "b"], "pollDurationHours": 1.5 | "duration":2 | Sent
		sticker | "target": "10", "stickerId": ["9"] | "sticker_ids":["9"] | Sent
		react | "target": "10", "messageId": "5", "emoji": "<:claw:8>" | PUT /channels/10/messages/5/reactions/claw:8/@me |
		react | "target": "10", "messageId": "5" | DELETE /channels/10/messages/5/reactions/%F0%9F%A6%80/@me |
		reactions | "target": "10", "messageId": "5" | | "count":2,"emoji":"🦀","users":[{"id":"7"
		read | "target": "10", "before": "9", "limit": 500 | messages?before=9&limit=100 | old words
		search | "target": "10", "query": "old {user}", "authorIds": ["7"] | author_id=7&content=old+%7Buser%7D | old words
		download-file | "target": "10", "messageId": "5" | GET /cdn/n.txt | "bytes":10
		edit | "target": "10", "messageId": "5", "message": "new" | "content":"new" |
		delete | "target": "10", "messageId": "5" | DELETE /channels/10/messages/5 |
		pin | "target": "10", "messageId": "5" | PUT /channels/10/messages/pins/5 |
		unpin | "target": "10", "messageId": "5" | DELETE /channels/10/messages/pins/5 |
		list-pins | "target": "10" | | old words
		thread-create | "target": "10", "threadName": "T", "messageId": "5" | /messages/5/threads | "threadId":"11"
		thread-create | "target": "10", "threadName": "T", "message": "first" | POST /channels/11/messages | "threadId":"11"
		topic-create | "target": "12", "name": "T", "appliedTags": ["3"] | "applied_tags":["3"] | "threadId":"14"
		topic-edit | "target": "10", "threadId": "11", "name": "U" | PATCH /channels/11 {"name":"U"} |
		thread-list | "guildId": "1" | | "id":"11"
		thread-list | "target": "10", "includeArchived": true | | "id":"15"
		addParticipant | "target": "11", "userId": "7" | PUT /channels/11/thread-members/7 |
		removeParticipant | "target": "11", "userId": "7" | DELETE /channels/11/thread-members/7 |
		leaveGroup | "target": "11" | DELETE /channels/11/thread-members/@me |
		leaveGroup | "guildId": "1" | DELETE /users/@me/guilds/1 |
		emoji-list | "guildId": "1" | | claw
		emoji-upload | "guildId": "1", "emojiName": "claw", "media": "a.png" | "image":"data:image/png;base64, | "id":"8"
		sticker-search | "guildId": "1", "query": "wave" | | [{"id":"9","name":"Wave"}]
		sticker-upload | "guildId": "1", "stickerName": "W", "stickerTags": "wave", "media": "a.png" | Content-Type: image/png | "id":"9"
		member-info | "guildId": "1", "userId": "7" | | ann
		role-info | "target": "10" | | crew
		permissions | "target": "11" | | ["KickMembers","ViewChannel","SendMessages"]
		voice-status | "guildId": "1", "userId": "7" | | "channel_id":"16"
		event-list | "guildId": "1" | | Molt
		event-create | "guildId": "1", "eventName": "M", "startTime": "2031-05-06T09:00:00Z", "location": "pier" | "scheduled_end_time":"2031-05-06T10:00:00Z" | 17
		channel-info | "target": "10" | | tide
		channel-list | | | Reef
		channel-list | "guildId": "1" | | tide
		channel-create | "guildId": "1", "name": "n", "position": 0 | {"name":"n","position":0} | 18
		channel-edit | "target": "10", "nsfw": false, "clearParent": true | {"nsfw":false,"parent_id":null} |
		channel-move | "target": "10", "parentId": "13" | [{"id":"10","parent_id":"13"}] |
		channel-delete | "target": "12" | DELETE /channels/12 |
		category-create | "guildId": "1", "name": "c" | {"name":"c","type":4} |
		category-edit | "categoryId": "13", "name": "d" | PATCH /channels/13 {"name":"d"} |
		category-delete | "categoryId": "13" | DELETE /channels/13 |
		renameGroup | "target": "10", "name": "ebb" | PATCH /channels/10 {"name":"ebb"} |
		setGroupIcon | "guildId": "1", "media": "a.png" | {"icon":"data:image/png |
		role-add | "guildId": "1", "userId": "7", "roleId": "2" | PUT /guilds/1/members/7/roles/2 |
		role-remove | "guildId": "1", "userId": "7", "roleId": "2" | DELETE /guilds/1/members/7/roles/2 |
		timeout | "guildId": "1", "userId": "7", "durationMin": 5 | "communication_disabled_until":"2 |
		timeout | "guildId": "1", "userId": "7", "remove": true | "communication_disabled_until":null |
		kick | "guildId": "1", "userId": "7", "reason": "太吵\n" | DELETE /guilds/1/members/7 |
		ban | "guildId": "1", "userId": "7", "deleteDays": 1 | {"delete_message_seconds":86400} |
		set-profile | "name": "lobster" | {"username":"lobster"} | lobster
		set-presence | "status": "dnd", "activityType": "watching", "activityName": "the tide" | |`)
	Contains(t, socket.Hear("dnd"), `"op":3`, `{"name":"the tide","type":3}`)
}

func TestWhatIsHeard(t *testing.T) {
	r, f := open(t, "")
	inbox := channeltest.NewInbox(t, r, discord.Kind())
	inbox.Listen()
	socket := f.ready()
	socket.Say(`{"op": 0, "s": 2, "t": "MESSAGE_CREATE", "d": {"id": "2", "channel_id": "70", "content": "own", "author": {"id": "42", "bot": true}}}`)
	write(socket, 3, `"channel_id": "70", "flags": 8192, "attachments": [{"filename": "v.ogg", "url": "`+f.URL+`/cdn/n.txt"}]`)
	inbox.Downloads(inbox.Next(`"to":"7","id":"3"`, `"voice":true`), "kept words")
	write(socket, 4, `"channel_id": "11", "guild_id": "1", "type": 19, "content": "<@42> see", "mentions": [{"id": "42"}], "referenced_message": {"content": "theirs", "author": {"id": "8"}}`)
	inbox.Next(`"to":"11"`, `"1/10"`, `"mentioned":true`, `"text":"see","quoted":"theirs"`)
	socket.Say(`{"op": 0, "s": 5, "t": "INTERACTION_CREATE", "d": {"id": "5", "type": 3, "token": "T", "channel_id": "10", "guild_id": "1", "member": {"user": {"id": "8"}}, "data": {"custom_id": "Yes"}}}`)
	inbox.Next(`"synthetic":true,"group":true`, `"senderId":"8"`, `"text":"Yes"`)
	f.Await(`/interactions/5/T/callback {"type":6}`)
}

func TestResumeReplaysWhatWasNotStored(t *testing.T) {
	r, f := open(t, "")
	inbox := channeltest.NewInbox(t, r, discord.Kind())
	ended := inbox.Listen()
	socket := f.ready()
	write(socket, 2, `"channel_id": "70", "content": "kept"`)
	inbox.Next("kept")
	inbox.Full.Store(true)
	write(socket, 3, `"channel_id": "70", "content": "not yet"`)
	Contains(t, ended().Error(), "disk is full")

	ended = inbox.Listen()
	socket, greeting := f.connect(100)
	Contains(t, socket.URL.String()+greeting, "/socket/resume/?v=10", `"op":6`, `"seq":2,"session_id":"S"`)
	Contains(t, ended().Error(), "did not answer a heartbeat")

	ended = inbox.Listen()
	socket, _ = f.connect(600_000)
	socket.Say(`{"op": 1}`)
	Contains(t, socket.Hear(`"op":1`), `"d":2`)
	socket.Say(`{"op": 9, "d": false}`)
	Check(t, ended())

	ended = inbox.Listen()
	socket, greeting = f.connect(600_000)
	Contains(t, greeting, `"op":2`, `"intents":37377`)
	_ = socket.Close(4014, "Disallowed intent(s).")
	Contains(t, ended().Error(), "Message Content")

	ended = inbox.Listen()
	socket, greeting = f.connect(600_000)
	Contains(t, greeting, `"intents":4609`)
	_ = socket.Close(4004, "Authentication failed.")
	if err := ended(); !channel.Is(err, channel.Refused) {
		t.Fatal(err)
	}
}

func TestGatewayAnswersOnceAndOnlyInListedChannels(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	channeltest.Echoing(t, f.config(`guilds: {"1": {requireMention: false, channels: {"10": {}}}}`), "discord:7")
	socket := f.ready()
	write(socket, 2, `"channel_id": "12", "guild_id": "1", "content": "unlisted", "mentions": [{"id": "42"}]`)
	write(socket, 3, `"channel_id": "11", "guild_id": "1", "content": "first"`)
	f.Await("heard 1 first")
	socket.Say(`{"op": 7}`)
	socket, _ = f.connect(600_000)
	write(socket, 3, `"channel_id": "11", "guild_id": "1", "content": "first"`)
	write(socket, 4, `"channel_id": "11", "guild_id": "1", "content": "second"`)
	f.Await("heard 2 second")
	if calls := f.Calls("heard"); len(calls) != 2 {
		t.Fatal(calls)
	}
}

func TestWhatWasWrittenWhileTheGatewayWasStoppedIsAnswered(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	history := func(id string, newestFirst ...string) {
		f.HandleFunc("GET /channels/"+id+"/messages", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "["+strings.Join(newestFirst, ",")+"]")
		})
	}
	said := func(id int, in string, age time.Duration, fields string) string {
		return fmt.Sprintf(`{"id": "%d", "channel_id": %q, "author": {"id": "7"}, "timestamp": %q, %s}`, id, in, time.Now().Add(-age).Format(time.RFC3339), fields)
	}
	f.HandleFunc("GET /channels/7/messages", func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, 10003, "Unknown Channel") })
	history("70", said(10, "70", 0, `"content": "missed"`), said(9, "70", 48*time.Hour, `"content": "stale"`), said(1, "70", 0, `"content": "earlier"`))
	history("11", said(13, "11", 0, `"content": "asked", "mentions": [{"id": "42"}]`), said(12, "11", 0, `"content": "chatter"`))
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Answer { return modeltest.Say("heard " + r.Last().Text) })
	u := clitest.New(t, "{"+model.Config()+`, commands: {ownerAllowFrom: ["discord:7"]}, `+f.config(`guilds: {"1": {requireMention: false}}`)+"}")
	gateway, socket := u.Gateway(), f.ready()
	write(socket, 2, `"channel_id": "70", "content": "first"`)
	write(socket, 3, `"channel_id": "11", "guild_id": "1", "content": "second"`)
	f.Await("first")
	f.Await("second")
	gateway.Stop()

	u.Gateway()
	f.ready()
	f.Await("missed")
	f.Await("asked")
	for _, request := range model.Requests() {
		Lacks(t, request.Text(), "stale", "earlier", "chatter")
	}
	Eventually(t, "the mention is answered in its group", func() bool { return strings.Contains(fmt.Sprint(f.Received("11")), "asked") })
}
