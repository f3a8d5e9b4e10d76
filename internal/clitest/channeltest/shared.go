package channeltest

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/model/modeltest"
	"github.com/chela/chela/internal/tools/message"
)

// Actions runs every action that a channel has, in a workspace with a.png, a.txt and a voice note of 2 seconds, a.ogg.
// Each line of cases is "ACTION | more arguments | part of a request | part of the result". An action without a line fails the test.
func Actions(t *testing.T, rig *apptest.Rig, fake *Fake, kind message.Kind, cases string) {
	rig.Put("a.png", "\x89PNG\r\n\x1a\npixels")
	rig.Put("a.txt", "words")
	rig.Put("a.ogg", oggPage(0, "OpusHead\x01\x01")+oggPage(0, "OpusTags")+oggPage(96_000, "sound"))
	untried := kind.Blank.Describe().Actions
	for line := range strings.Lines(strings.TrimSpace(cases)) {
		columns := strings.Split(line, "|")
		action, request := strings.TrimSpace(columns[0]), strings.TrimSpace(columns[2])
		args, before := apptest.Args{"action": action}, len(fake.Calls(request))
		apptest.Check(t, json.Unmarshal([]byte("{"+columns[1]+"}"), &args))
		rig.Caller.Session = rand.Text() // one that has read a chat must ask before it changes anything
		result := rig.Call("message", args)
		if result.IsError || !strings.Contains(result.Text(), strings.TrimSpace(columns[3])) || request != "" && len(fake.Calls(request)) == before {
			all := fake.Calls("")
			t.Errorf("%s\ngave %s\nafter %q", line, result.Text(), all[max(0, len(all)-1):])
		}
		delete(untried, action)
	}
	for action := range untried {
		t.Errorf("%s has no case", action)
	}
}

func oggPage(samples uint64, packet string) string {
	page := binary.LittleEndian.AppendUint64([]byte("OggS\x00\x00"), samples)
	return string(append(append(page, make([]byte, 12)...), 1, byte(len(packet)))) + packet
}

// Inbox keeps what a channel hears.
type Inbox struct {
	// Client is the channel.
	Client channel.Channel
	// Full makes it refuse messages.
	Full atomic.Bool

	t     *testing.T
	heard chan channel.Incoming
}

// NewInbox opens a rig's first account of a kind.
func NewInbox(t *testing.T, rig *apptest.Rig, kind message.Kind) *Inbox {
	return &Inbox{Client: kind.Accounts(rig.App.Config())[0].Client, t: t, heard: make(chan channel.Incoming, 100)}
}

// Listen starts one connection, and returns a way to wait for its end.
func (in *Inbox) Listen() (ended func() error) {
	result := make(chan error, 1)
	go func() { result <- in.Client.Listen(in.t.Context(), in) }()
	return func() error {
		in.t.Helper()
		apptest.Eventually(in.t, "the connection ends", func() bool { return len(result) > 0 })
		return <-result
	}
}

// Connected is part of channel.Inbox.
func (in *Inbox) Connected() {}

// Receive is part of channel.Inbox.
func (in *Inbox) Receive(heard channel.Incoming) error {
	if in.Full.Load() {
		return errors.New("the disk is full")
	}
	in.heard <- heard
	return nil
}

// Next waits for a message whose JSON must hold each of wants.
func (in *Inbox) Next(wants ...string) channel.Incoming {
	in.t.Helper()
	apptest.Eventually(in.t, "a message is heard", func() bool { return len(in.heard) > 0 })
	heard := <-in.heard
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	apptest.Check(in.t, encoder.Encode(heard))
	apptest.Contains(in.t, encoded.String(), wants...)
	return heard
}

// Downloads checks the content of a message's first file, and that a limit below its size refuses it.
func (in *Inbox) Downloads(heard channel.Incoming, want string) {
	in.t.Helper()
	download := in.Client.(channel.Downloader).Download
	data, err := download(in.t.Context(), heard.Attachments[0], 1000)
	if _, tooLarge := download(in.t.Context(), heard.Attachments[0], 2); err != nil || string(data) != want || tooLarge == nil {
		in.t.Fatalf("got %q, %v; with a small limit, %v", data, err, tooLarge)
	}
}

// Echoing starts a gateway whose model answers "heard N TEXT", where N counts the person's messages in the session.
func Echoing(t *testing.T, channels, owner string) (*clitest.User, *clitest.Gateway) {
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Answer {
		count := 0
		for _, each := range r.Messages {
			if each.Role == "user" {
				count++
			}
		}
		said := r.Last().Text
		return modeltest.Say(fmt.Sprint("heard ", count, " ", said[strings.LastIndexByte(said, '\n')+1:]))
	})
	user := clitest.New(t, fmt.Sprintf("{%s, %s, commands: {ownerAllowFrom: [%q]}}", model.Config(), channels, owner))
	return user, user.Gateway()
}

// Configure checks that chela configure refuses wrong credentials, and saves the right ones outside the config.
func Configure(t *testing.T, kind message.Kind, credentials []string, botName string, settings ...string) {
	user := clitest.New(t, "")
	configure := func(input string) (string, error) {
		command := user.Command("configure", "--section", "channels", "--provider", kind.Name, "--key-stdin")
		for _, setting := range settings {
			command.Args = append(command.Args, "--set", setting)
		}
		command.Stdin = strings.NewReader(input + "\n")
		output, err := command.CombinedOutput()
		return string(output), err
	}
	right := strings.Join(credentials, "\n")
	if output, err := configure(right + "-wrong"); err == nil || !strings.Contains(output, "nothing was saved") {
		t.Fatal(output)
	}
	output, err := configure(right)
	apptest.Contains(t, output, "the bot is "+botName)
	name, tryErr := kind.Try(t.Context(), user.Open().App.Config())
	apptest.Check(t, cmp.Or(err, tryErr))
	apptest.Contains(t, name, botName)
	apptest.Lacks(t, output+user.Get(user.Home+"/config.json"), credentials...)
}
