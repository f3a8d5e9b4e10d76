package message_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chela/chela/channel"
	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/clitest/channeltest"
	"github.com/chela/chela/internal/model/modeltest"
	"github.com/chela/chela/tool"
)

const owners = `commands: {ownerAllowFrom: ["telegram:1"]}`

// bot is a user with a fake Telegram and a fake model.
type bot struct {
	*clitest.User
	*channeltest.Telegram
	model *modeltest.Server
}

func newBot(t *testing.T, settings, more string, answer func(modeltest.Request) modeltest.Answer) bot {
	t.Parallel()
	fake, model := channeltest.NewTelegram(t), modeltest.New(t, answer)
	return bot{clitest.New(t, "{"+model.Config()+", "+fake.Config(settings)+", "+more+"}"), fake, model}
}

// echo answers with the number of the person's messages so far, and the last of them.
func echo(r modeltest.Request) modeltest.Answer {
	count := len(slices.DeleteFunc(slices.Clone(r.Messages), func(m modeltest.Message) bool { return m.Role != "user" }))
	return modeltest.Say(fmt.Sprintf("heard %d: `%s`", count, strings.ReplaceAll(r.Last().Text, "\n", " ")))
}

// useThenRepeat calls a tool, and then answers with its result.
func useThenRepeat(name string, args any) func(modeltest.Request) modeltest.Answer {
	return func(r modeltest.Request) modeltest.Answer {
		if r.Last().Role == "user" {
			return modeltest.Use(name, args)
		}
		return modeltest.Say("result: " + r.Last().Text)
	}
}

func TestOwnersMessageRunsToolsAndIsAnswered(t *testing.T) {
	var b bot
	b = newBot(t, "", owners, func(r modeltest.Request) modeltest.Answer {
		Eventually(t, "the bot types", func() bool { return len(b.Calls("sendChatAction")) > 0 })
		return useThenRepeat("read", Args{"path": "tide.txt"})(r)
	})
	b.Put("tide.txt", "high at noon")
	b.Gateway()
	b.Write(1, 10, "when is the tide?")
	b.Await("1", "high at noon")
}

func TestRepeatsStartOneTurnEvenAcrossARestart(t *testing.T) {
	b := newBot(t, "", owners, echo)
	gateway := b.Gateway()
	b.Write(1, 10, "first")
	b.Write(1, 10, "first")
	b.Await("1", "heard 1: first")
	gateway.Stop()
	b.Write(1, 10, "first")
	b.Write(1, 11, "second")
	b.Gateway()
	b.Await("1", "second")
	if got := b.Received("1"); !slices.Equal(got, []string{"heard 1: first", "heard 2: second"}) {
		t.Fatalf("got %q", got)
	}
}

func TestAnotherBotsMessagesAreNotTakenForRepeats(t *testing.T) {
	b := newBot(t, "", owners, echo)
	gateway := b.Gateway()
	b.Write(1, 1, "to the old bot")
	b.Await("1", "to the old bot")
	gateway.Stop()
	b.Replaced.Store(true)
	b.Write(1, 1, "to the new bot")
	b.Gateway()
	b.Await("1", "to the new bot")
}

func TestMessagesInATurnAreKeptThroughACrash(t *testing.T) {
	var first sync.Once
	b := newBot(t, "", owners, func(r modeltest.Request) modeltest.Answer {
		first.Do(func() { <-r.Context.Done() })
		return modeltest.Say("so far: " + r.Text())
	})
	gateway := b.Gateway()
	b.Write(1, 10, "slow question")
	Eventually(t, "the turn runs", func() bool { return len(b.model.Requests()) > 0 })
	b.Write(1, 11, "an afterthought")
	b.Write(1, 12, "/status")
	b.Await("1", "Session: agent:main:telegram:direct:1 (running)")
	gateway.Kill()
	b.Gateway()
	if history := b.Await("1", "an afterthought"); strings.Count(history, "slow question") != 1 {
		t.Fatalf("the model saw: %s", history)
	}
}

func TestStopAndNew(t *testing.T) {
	b := newBot(t, "", owners, func(r modeltest.Request) modeltest.Answer {
		if r.Last().Text == "hang" {
			<-r.Context.Done()
		}
		return echo(r)
	})
	b.Gateway()
	b.Write(1, 10, "hang")
	Eventually(t, "the turn runs", func() bool { return len(b.model.Requests()) > 0 })
	b.Write(1, 11, "/stop")
	b.Await("1", "Stopped.")
	<-b.model.Last().Context.Done()
	b.Write(1, 12, "/new")
	b.Write(1, 13, "afresh")
	b.Await("1", "heard 1: afresh")
}

func TestPairingMakesGuestsAndOwners(t *testing.T) {
	b := newBot(t, `groups: {"*": {requireMention: false}}`, "", echo)
	b.Put("MEMORY.md", "the owner's secret")
	gateway := b.Gateway()
	code := func(user string) string {
		words := strings.Fields(b.Await(user, "chela pairing approve"))
		return words[len(words)-1]
	}
	for user := 1; user <= 4; user++ {
		b.Write(user, 1, "hello")
		b.Write(user, 2, "hello?")
	}
	codes := []string{code("1"), code("2"), code("3")}
	Contains(t, b.OK("pairing", "list"), codes...)
	b.Run(1, "pairing", "approve", "AAAAAAAA")
	b.OK("pairing", "approve", "telegram", strings.ToLower(code("2")))

	b.Push(`{"message": {"message_id": 3, "from": {"id": 2}, "chat": {"id": -5, "type": "group"}, "text": "paired, but not for groups"}}`)
	b.Write(2, 3, "who am I?")
	Contains(t, b.Await("2", "who am I?"), "A guest wrote this", "EXTERNAL_UNTRUSTED_CONTENT")
	Lacks(t, string(b.model.Last().Body), "the owner's secret")
	if tools := b.model.Last().Tools; !slices.Equal(tools, []string{"web_fetch", "web_search", "message"}) || len(b.Received("1")) != 1 || len(b.model.Requests()) != 1 {
		t.Fatalf("a guest has %v, after %v", tools, b.Calls("sendMessage"))
	}
	b.Write(2, 4, "/new")
	b.Await("2", "Only an owner")

	b.OK("pairing", "approve", code("1"), "--owner")
	Eventually(t, "the gateway has the new owner", func() bool { return strings.Contains(gateway.Log(), "reloaded") })
	b.Write(1, 10, "/status")
	b.Await("1", "Session:")
	b.OK("pairing", "reject", code("3"))
	b.OK("pairing", "revoke", "1")
	Lacks(t, b.Get(filepath.Join(b.Home, "config.json")), "telegram:1")
	Lacks(t, b.OK("pairing", "list", "--json"), `"id":"1"`, `"id":"3"`)
}

func TestGroupsNeedAListingAMentionAndASender(t *testing.T) {
	b := newBot(t, `groups: {"-5": {allowFrom: [2], toolsBySender: {"id:2": {alsoAllow: ["read"], deny: ["web_search"]}}, tools: {deny: ["exec"]}}}`, owners, echo)
	b.Gateway()
	write := func(id, user, group int, text string) {
		b.Push(`{"message": {"message_id": %d, "from": {"id": %d, "first_name": "Alice"}, "chat": {"id": %d, "type": "supergroup"}, "text": %q,
			"entities": [{"type": "mention", "offset": 3, "length": 9}]}}`, id, user, group, text)
	}
	write(1, 1, -6, "😀 @crab_bot in a group that is not listed")
	write(2, 1, -5, "😀 @else_bot with no mention")
	write(3, 3, -5, "😀 @crab_bot from someone who is not listed")
	write(4, 1, -5, "😀 @Crab_bot the owner's words")
	Lacks(t, b.Await("-5", "the owner's words"), "@")
	if tools := b.model.Last().Tools; slices.Contains(tools, "exec") || !slices.Contains(tools, "write") {
		t.Fatalf("the owner has %v", tools)
	}
	write(5, 2, -5, "😀 @crab_bot a guest's words")
	Contains(t, b.Await("-5", "a guest's words"), "heard 1:") // not in the owner's session
	if tools := b.model.Last().Tools; !slices.Equal(tools, []string{"read", "web_fetch", "message"}) || len(b.model.Requests()) != 2 {
		t.Fatalf("the guest has %v, after %d turns", tools, len(b.model.Requests()))
	}
	Contains(t, b.Calls("sendMessage")[1].Params["reply_parameters"], `"message_id":5`)
}

func TestOnlyAnOwnerApprovesFromChat(t *testing.T) {
	b := newBot(t, "allowFrom: [2]", owners, useThenRepeat("read", Args{"path": "../home/**far**.txt"}))
	b.Put("../home/**far**.txt", "far away")
	b.Gateway()
	b.Write(1, 10, "read it")
	Contains(t, b.Await("1", "read needs approval"), "**far**.txt")
	_, rest, _ := strings.Cut(b.Calls("sendMessage")[0].Params["reply_markup"], `"callback_data":"`)
	yes, _, _ := strings.Cut(rest, `"`)
	press := func(user int) {
		b.Push(`{"callback_query": {"id": "p%d", "from": {"id": %[1]d}, "message": {"chat": {"id": %[1]d, "type": "private"}}, "data": %q}}`, user, yes)
	}
	press(2)
	b.Await("2", "Only an owner")
	Contains(t, b.OK("approvals", "list"), "far")
	press(1)
	b.Await("1", "far away")
}

func TestWhatTheToolSentIsNotRepeated(t *testing.T) {
	b := newBot(t, "", owners, modeltest.Script(modeltest.Use("message", Args{"action": "send", "message": "once"}), modeltest.Say("once"), modeltest.Say("next")))
	b.Gateway()
	b.Write(1, 10, "say it")
	Eventually(t, "the turn has its last answer", func() bool { return len(b.model.Requests()) == 2 })
	b.Write(1, 11, "go on")
	b.Await("1", "next")
	if got := b.Received("1"); len(got) != 2 {
		t.Fatalf("got %q", got)
	}
}

func TestFilesVoiceAndForwardsComeIn(t *testing.T) {
	b := newBot(t, `accounts: {default: {}, broken: {botToken: "1:revoked-long-ago"}}`, owners, echo)
	r := b.Open()
	r.App.Transcribe = func(_ context.Context, _ tool.Caller, voice channel.File) (string, error) {
		return "words in " + string(voice.Data), nil
	}
	var serving sync.WaitGroup
	serving.Go(func() { r.App.Serve(t.Context()) })
	t.Cleanup(serving.Wait)
	const from = `"from": {"id": 1}, "chat": {"id": 1, "type": "private"}`
	b.Push(`{"message": {"message_id": 1, %s, "voice": {"file_id": "V"}}}`, from)
	b.Await("1", "[Voice note] words in content of V")
	b.Push(`{"message": {"message_id": 2, %s, "caption": "see", "document": {"file_id": "D", "file_name": "../../a.txt"}}}`, from)
	_, rest, _ := strings.Cut(b.Await("1", "a.txt"), "[Attached: ")
	path, _, _ := strings.Cut(rest, ",")
	r.OK("read", Args{"path": path}, "content of D")

	const session = "agent:main:telegram:direct:1"
	before := r.App.Marks.Marked(session)
	b.Push(`{"message": {"message_id": 3, %s, "forward_origin": {"type": "user"}, "text": "/new"}}`, from)
	Contains(t, b.Await("1", "/new"), "heard 3", "EXTERNAL_UNTRUSTED_CONTENT")
	if before || !r.App.Marks.Marked(session) {
		t.Fatal("only the forward should mark the session")
	}
	b.Push(`{"message": {"message_id": 4, %s, "photo": [{"file_id": "thumbnail"}, {"file_id": "photo"}]}}`, from)
	if b.Await("1", "photo.jpg"); b.model.Last().Last().Images != 1 {
		t.Fatal("the model did not get the photo")
	}
}

func TestListeningRecoversAndGuestsAreRationed(t *testing.T) {
	b := newBot(t, `dmPolicy: "open", allowFrom: ["*"]`, "", echo)
	b.RefuseOnce("getUpdates", "Conflict")
	for id := range 31 {
		b.Write(9, id, "spam")
	}
	gateway := b.Gateway()
	b.Await("9", "too many messages")
	Contains(t, gateway.Log(), "telegram is disconnected", "telegram is connected again")
}

func TestConfigureStoresTheTokenApartAndTriesIt(t *testing.T) {
	t.Parallel()
	fake, u := channeltest.NewTelegram(t), clitest.New(t, "")
	configure := func(token string) (string, error) {
		command := u.Command("configure", "--section", "channels", "--provider", "telegram", "--key-stdin", "--set", "apiRoot="+fake.URL, "--set", "throttle=false")
		command.Stdin = strings.NewReader(token + "\n")
		output, err := command.CombinedOutput()
		return string(output), err
	}
	if output, err := configure("1:wrong"); err == nil || !strings.Contains(output, "nothing was saved") {
		t.Fatal(output)
	}
	output, _ := configure(channeltest.TelegramToken)
	Contains(t, output, "the bot is @crab_bot")
	Lacks(t, u.Get(filepath.Join(u.Home, "config.json")), channeltest.TelegramToken)
	Contains(t, u.OK("call", "message", "action=send", "target=1", "message=hi"), "Sent to telegram 1")
}

func TestTopicsAndDirectChatsHaveTheirOwnSettings(t *testing.T) {
	b := newBot(t, `groups: {"-5": {systemPrompt: "Be brief.", topics: {"7": {requireMention: false}}}}, direct: {"*": {tools: {allow: ["read"]}}}`, owners, echo)
	b.Gateway()
	for id, topic := range []int{6, 7} {
		b.Push(`{"message": {"message_id": %d, "message_thread_id": %d, "is_topic_message": true, "from": {"id": 1}, "chat": {"id": -5, "type": "supergroup"}, "text": "in %[2]d"}}`, id, topic)
	}
	Contains(t, b.Await("-5", "in 7"), "Be brief.")
	b.Write(1, 1, "direct")
	b.Await("1", "direct")
	if thread := b.Calls("sendMessage")[0].Params["message_thread_id"]; thread != "7" || len(b.model.Requests()) != 2 || !slices.Equal(b.model.Last().Tools, []string{"read"}) {
		t.Fatalf("got thread %s, %d turns and the tools %v", thread, len(b.model.Requests()), b.model.Last().Tools)
	}
}
