package chela_test

import (
	"context"
	"testing"

	"github.com/chela/chela"
	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/model/modeltest"
)

// pager is a whole channel: one person who says one thing.
type pager struct{ shown chan string }

func (pager) Describe() channel.Description { return channel.Description{Targets: "any word"} }

func (pager) Resolve(target string) (channel.Address, error) { return channel.Address{To: target}, nil }

func (pager) Check(context.Context) (string, error) { return "pager", nil }

func (p pager) Send(_ context.Context, part channel.Part) (string, error) {
	p.shown <- part.To + ": " + part.Text
	return "", nil
}

func (pager) Listen(ctx context.Context, inbox channel.Inbox) error {
	err := inbox.Receive(channel.Incoming{Address: channel.Address{To: "desk"}, ID: "1", SenderID: "ann", Text: "ping"})
	<-ctx.Done()
	return err
}

func TestRegisteredChannelWorksBothWays(t *testing.T) {
	model := modeltest.New(t, modeltest.Script(modeltest.Say("**pong**")))
	dirs := apptest.NewDirs(t, "{"+model.Config()+`, channels: {custom: {pager: {allowFrom: ["ann"]}}}}`)
	box, err := chela.Open(chela.Options{Home: dirs.Home, Workspace: dirs.Workspace})
	apptest.Check(t, err)
	defer box.Close()
	added := pager{make(chan string, 2)}
	apptest.Check(t, box.RegisterChannel("pager", added))
	if box.RegisterChannel("telegram", added) == nil {
		t.Fatal("a built-in channel's name was accepted")
	}
	_, err = box.Call(t.Context(), "message", `{"action": "send", "target": "hall", "message": "hi"}`)
	apptest.Check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- box.ServeChannels(ctx) }()
	apptest.Contains(t, <-added.shown+"; "+<-added.shown, "hall: hi; desk: pong")
	stop()
	apptest.Check(t, <-served)
}
