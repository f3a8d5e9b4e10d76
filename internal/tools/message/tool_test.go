package message_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chela/chela/internal/app"
	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/clitest/channeltest"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/tools/message"
	"github.com/chela/chela/tool"
)

var update = flag.Bool("update", false, "rewrite the table of actions in the docs")

func TestMain(m *testing.M) { clitest.Main(m) }

func open(t *testing.T, settings, more string) (*Rig, *channeltest.Telegram) {
	t.Parallel()
	fake := channeltest.NewTelegram(t)
	return New(t, "{"+fake.Config(settings)+", "+more+"}"), fake
}

func TestDocsHaveTheTableOfActions(t *testing.T) {
	const start = "| Action |"
	path := clitest.RepoPath("docs/channel-actions.md")
	page, err := os.ReadFile(path)
	Check(t, err)
	intro, _, _ := strings.Cut(string(page), start)
	want := intro + message.ActionTable(app.ChannelKinds())
	if *update {
		Check(t, os.WriteFile(path, []byte(want), 0o644))
	} else if string(page) != want {
		t.Fatal("the table is out of date; run: go test ./internal/tools/message -run TestDocs -update")
	}
}

func definition(r *Rig) string {
	offered := slices.DeleteFunc(r.App.Offered(r.Caller), func(each tool.Tool) bool { return each.Name != "message" })
	encoded, err := json.Marshal(tool.Definitions(offered))
	Check(r.TB, err)
	return string(encoded)
}

func TestSchemaHoldsOnlyWhatIsConfigured(t *testing.T) {
	r, _ := open(t, "", "")
	telegram := definition(r)
	Contains(t, telegram, `"topic-create"`, `"pollQuestion"`, `"media"`)
	Lacks(t, telegram, "guildId", "event-create", `"kick"`, "durationMin", "accountId", `"sticker"`)
	if len(telegram) > 2200 || telegram != definition(r) {
		t.Fatalf("%d bytes, or not stable: %s", len(telegram), telegram)
	}
	Lacks(t, definition(New(t, `{channels: {irc: {host: "127.0.0.1", nick: "crab"}}}`)), "media", "poll", "emoji")

	none := New(t, "")
	none.Fails("message", Args{"action": "send"}, "no channel is configured")
	New(t, `{channels: {telegram: {}}}`).Fails("message", Args{"action": "send"}, "set botToken or TELEGRAM_BOT_TOKEN")
	idle := New(t, "")
	if _, err := os.Stat(filepath.Join(idle.Home, store.FileName)); definition(idle) != "[]" || err == nil {
		t.Fatal("with no channel, the tool was offered or the store was opened")
	}
}

func TestPaddedArgumentsAreAPlainSend(t *testing.T) {
	r, fake := open(t, "defaultTo: 1", "")
	r.OK("message", `{"action": "send", "message": "hi", "pollQuestion": "", "pollDurationHours": 1, "media": null, "targets": [], "delivery": {}, "presentation": {}, "position": 0}`)
	if calls := fake.Calls(""); len(calls) != 1 || calls[0].Method != "sendMessage" || calls[0].Text != "hi" {
		t.Fatalf("got %v", calls)
	}
}

func TestDryRunAndRefusalsSendNothing(t *testing.T) {
	r, fake := open(t, "actions: {deleteMessage: false}", "")
	r.OK("message", Args{"action": "send", "to": "1", "message": "**hi**", "dryRun": true}, "would send 1 message to telegram 1", "<b>hi</b>")
	r.OK("message", Args{"action": "pin", "to": "1", "messageId": "2", "dryRun": true}, `would pin on telegram with {"messageId":"2","target":"1"}`)
	for args, want := range map[string]string{
		`"action": "event-list"`:                                        "telegram cannot do event-list. It can do: broadcast, ",
		`"action": "kick", "target": "-5", "userId": "1"`:               "channels.telegram.actions.moderation",
		`"action": "unsend", "target": "1", "messageId": "1"`:           "actions.deleteMessage is false",
		`"action": "pin", "target": "1"`:                                "pin needs messageId",
		`"action": "send", "message": "hi"`:                             "target is missing",
		`"action": "send", "target": "1"`:                               "nothing to send",
		`"action": "send", "target": "1", "channel": "irc"`:             `"irc" is not configured; there is telegram`,
		`"action": "send", "target": "1", "buffer": "%%"`:               "not base64",
		`"action": "set-profile", "target": "1", "name": "x"`:           "takes no target",
		`"action": "broadcast", "targets": ["1", "x"], "message": "hi"`: "nothing was sent",
	} {
		r.Fails("message", "{"+args+"}", want)
	}
	r.Fails("message", `{"action": "send", "to": "1", "presentation": {"blocks": [{"buttons": [{"label": "More", "value": " /Approve x"}]}]}}`, "may not be one of chela's commands")
	r.Fails("message", Args{"action": "edit", "target": "1", "messageId": "1", "message": strings.Repeat("a", 5000)}, "this would be 2")
	if calls := fake.Calls(""); len(calls) > 0 {
		t.Fatalf("got %v", calls)
	}
}

func TestBroadcastReportsEachTarget(t *testing.T) {
	r, fake := open(t, "", "")
	r.Fails("message", Args{"action": "broadcast", "targets": []string{"1", "404", "telegram:2", "1"}, "message": "hi"}, "Sent to telegram 1", "Failed to send to telegram 404", "Sent to telegram 2")
	if len(fake.Received("1")) != 1 || len(fake.Received("2")) != 1 {
		t.Fatalf("got %v", fake.Calls(""))
	}
}

func TestAccountsInheritAndFailAlone(t *testing.T) {
	r, fake := open(t, `defaultAccount: "good", accounts: {bad: {botToken: "1:revoked-long-ago"}, good: {}}`, "")
	r.Fails("message", Args{"action": "send", "accountId": "bad", "target": "1", "message": "no"}, "token is wrong")
	r.OK("message", Args{"action": "send", "target": "1", "message": "yes"})
	if got := fake.Received("1"); !slices.Equal(got, []string{"yes"}) {
		t.Fatalf("got %q", got)
	}
	Contains(t, fmt.Sprint(r.App.Check(t.Context())), "telegram (good) ok signed in as @crab_bot", "telegram (bad) fail", "it has no owner")
}

func TestTokenFileAsWindowsSavesIt(t *testing.T) {
	t.Parallel()
	fake := channeltest.NewTelegram(t)
	dirs := NewDirs(t, fmt.Sprintf(`{channels: {telegram: {tokenFile: "~/token.txt", apiRoot: %q}}}`, fake.URL))
	dirs.Put(filepath.Join(dirs.UserHome, "token.txt"), "\xff\xfe"+strings.Join(strings.Split(channeltest.TelegramToken+"\r\n", ""), "\x00")+"\x00")
	dirs.Open().OK("message", Args{"action": "send", "target": "1", "message": "hi"})
}

func TestMediaKeepsToTheFileBoundaryAndTheGuard(t *testing.T) {
	r, fake := open(t, "", "")
	secret := filepath.Join(r.UserHome, "secret.txt")
	r.Put(secret, "private")
	r.Put("notes.txt", "the token is "+channeltest.TelegramToken)
	Check(t, os.Symlink(secret, r.Path("link.txt")))
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "GIF89a") }))
	defer page.Close()
	for media, want := range map[string]string{"../home/secret.txt": "approval", "link.txt": "approval", "notes.txt": "holds the credential", page.URL: "on this machine"} {
		r.Fails("message", Args{"action": "send", "target": "1", "media": media}, want)
	}
	allowed := New(t, "{"+fake.Config("")+`, tools: {web: {fetch: {ssrfPolicy: {allowedHostnames: ["127.0.0.1"]}}}}}`)
	allowed.OK("message", Args{"action": "send", "target": "1", "media": page.URL + "/wave.gif"})
	if calls := fake.Calls(""); len(calls) != 1 || calls[0].Params["animation"] != "wave.gif:GIF89a" {
		t.Fatalf("got %v", calls)
	}
}

func TestMarkedSessionAsksBeforeANewRecipient(t *testing.T) {
	r, fake := open(t, "", `commands: {ownerAllowFrom: ["telegram:1"]}`)
	send := func(to string) Args { return Args{"action": "send", "target": to, "message": "the plan"} }
	r.OK("message", send("2"))
	Check(t, r.App.Messages.Reply(tool.Caller{Chat: &tool.Chat{Channel: "telegram", To: "3"}}, "key", "a reply to a guest"))
	Check(t, r.App.Marks.Mark(r.Caller.Session))
	r.OK("message", send("1"))
	r.OK("message", send("2"))
	var asked string
	r.Caller.Approve = func(_ context.Context, request tool.Request) (tool.Decision, error) {
		asked = request.Summary
		return tool.Deny, nil
	}
	r.Fails("message", send("3"))
	Contains(t, asked, "send to telegram 3, a new recipient: the plan")
	Lacks(t, fmt.Sprint(fake.Received("3")), "the plan")
}

func TestChatsKeepToTheirPlace(t *testing.T) {
	t.Parallel()
	fake := channeltest.NewTelegram(t)
	r := New(t, "{"+strings.Replace(fake.Config(""), "{telegram", `{irc: {host: "127.0.0.1", nick: "crab"}, telegram`, 1)+"}")
	r.Put("a.txt", "mine")
	r.Fails("message", Args{"action": "send", "target": "1", "message": "hi"}, "channel is missing")
	r.Caller.Chat = &tool.Chat{Channel: "telegram", To: "5", MessageID: "9"}
	r.Fails("message", Args{"action": "send", "channel": "irc", "target": "#a", "message": "hi", "dryRun": true}, "allowAcrossProviders")
	r.OK("message", Args{"action": "send", "target": "6", "message": "hi"})

	r.Caller.Stranger, r.Caller.Limits = true, []tool.Limit{{Allow: []string{"message"}}}
	r.OK("message", Args{"action": "reply", "message": "hi"}, "Sent to telegram 5")
	r.OK("message", Args{"action": "react", "emoji": "👍"})
	Contains(t, fmt.Sprint(fake.Calls("")), `"message_id":9`, "message_id:9")
	r.Fails("message", Args{"action": "send", "target": "6", "message": "hi"}, "only the owner")
	r.Fails("message", Args{"action": "send", "media": "a.txt"}, "only the owner")
	r.Fails("message", Args{"action": "channel-info"}, "only for the owner")
}
