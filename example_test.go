package chela_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/chela/chela"
	"github.com/chela/chela/tool"
)

func TestMain(m *testing.M) {
	chela.Init()
	os.Exit(m.Run())
}

func Example() {
	dir, _ := os.MkdirTemp("", "chela")
	defer os.RemoveAll(dir)
	workspace := filepath.Join(dir, "work")
	_ = os.Mkdir(workspace, 0o755)

	box, err := chela.Open(chela.Options{
		Workspace: workspace,
		Home:      filepath.Join(dir, "state"),
		Approve: func(_ context.Context, request tool.Request) (tool.Decision, error) {
			fmt.Println("asked about", request.Tool)
			return tool.Deny, nil
		},
	})
	if err != nil {
		log.Print(err)
		return
	}
	defer box.Close()

	type greetArgs struct {
		Name string `json:"name" jsonschema:"Whom to greet"`
	}
	_ = box.Register(tool.New(tool.Spec{Name: "greet", Doc: "Greet someone.", ReadOnly: true},
		func(_ context.Context, args greetArgs) (tool.Result, error) {
			return tool.Textf("Hello, %s.", args.Name), nil
		}))
	tools := box.Tools()
	fmt.Println(tools[0].Name, "to", tools[len(tools)-1].Name)

	ctx := context.Background()
	greeting, _ := box.Call(ctx, "greet", `{"name": "world"}`)
	_, _ = box.Call(ctx, "write", map[string]any{"path": "hello.txt", "content": greeting.Text()})
	shown, _ := box.Call(ctx, "exec", `{"command": "cat hello.txt"}`)
	fmt.Println(shown.Text())

	_, err = box.Call(ctx, "read", `{"path": "../elsewhere.txt"}`)
	fmt.Println(tool.CodeOf(err))
	// Output:
	// read to greet
	// Hello, world.
	// asked about read
	// denied
}
