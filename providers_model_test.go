package chela_test

import (
	"context"
	"testing"

	"github.com/chela/chela"
	"github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/provider"
)

func TestARegisteredModelRunsTurns(t *testing.T) {
	dirs := apptest.NewDirs(t, `{models: {mode: "replace"}}`)
	dirs.Put("a", "from the file")
	box, err := chela.Open(chela.Options{Home: dirs.Home, Workspace: dirs.Workspace})
	apptest.Check(t, err)
	defer box.Close()
	apptest.Check(t, box.RegisterModel(provider.Model{Name: "mine", Complete: func(_ context.Context, request provider.ModelRequest) (reply provider.ModelReply, _ error) {
		if last := request.Messages[len(request.Messages)-1]; last.Role == provider.RoleTool {
			reply.Message.Text = last.Text
		} else {
			reply.Message.Calls = []provider.ToolCall{{Name: "read", Arguments: `{"path":"a"}`}}
		}
		return reply, nil
	}}))
	reply, err := box.Session("s").Run(t.Context(), chela.Turn{Text: "go"})
	apptest.Check(t, err)
	apptest.Contains(t, reply.Text+reply.Model+reply.Session, "from the file", "mine/default", "agent:main:s")
}
