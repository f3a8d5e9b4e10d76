// Package mcpserver offers chela's tools over the Model Context Protocol.
package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela/chela/internal/version"
	"github.com/chela/chela/tool"
)

const (
	// Clients commonly give up after 60 s. Tools return a handle once patience is
	// over, and a call that cannot is stopped at the deadline.
	patience = 40 * time.Second
	deadline = 44 * time.Second
)

var errDeadline = errors.New("an MCP call may take at most 45 s")

// Tools is what the server offers.
type Tools interface {
	Offered(tool.Caller) []tool.Tool
	Call(ctx context.Context, caller tool.Caller, name string, args json.RawMessage) tool.Result
}

// New returns a server whose calls are all made as one caller.
func New(tools Tools, caller tool.Caller) *mcp.Server {
	caller.Door, caller.Patience, caller.TextOnly = tool.DoorMCP, patience, true
	server := mcp.NewServer(&mcp.Implementation{Name: "chela", Version: version.String()}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	handle := func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return call(ctx, tools, caller, request), nil
	}
	var names []string
	for _, offered := range tools.Offered(caller) {
		names = append(names, offered.Name)
		server.AddTool(describe(offered), handle)
	}
	addPrompts(server, tools, caller)
	// Any other name takes the one road too, which knows aliases, explains a refusal and records it.
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if called, ok := request.(*mcp.CallToolRequest); ok && !slices.Contains(names, called.Params.Name) {
				return handle(ctx, called)
			}
			return next(ctx, method, request)
		}
	})
	return server
}

func describe(t tool.Tool) *mcp.Tool {
	schema, _ := t.Schema().MarshalJSON() // it cannot fail
	return &mcp.Tool{
		Name: t.Name, Description: t.Doc, InputSchema: json.RawMessage(schema),
		Annotations: &mcp.ToolAnnotations{
			ReadOnlyHint: t.ReadOnly, IdempotentHint: t.ReadOnly, DestructiveHint: &t.Destructive, OpenWorldHint: &t.OpenWorld,
		},
	}
}

func call(ctx context.Context, tools Tools, caller tool.Caller, request *mcp.CallToolRequest) *mcp.CallToolResult {
	ctx, cancel := context.WithTimeoutCause(ctx, deadline, errDeadline)
	defer cancel()
	if token := request.Params.GetProgressToken(); token != nil {
		var step atomic.Int64
		caller.Progress = func(message string) {
			// Progress is a courtesy; the result reports a broken connection.
			_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: float64(step.Add(1)), Message: message})
		}
	}
	asking := &asker{call: request}
	if approve := asking.approver(); approve != nil {
		caller.Approve = approve
	}
	result := tools.Call(ctx, caller, request.Params.Name, request.Params.Arguments)
	if question := asking.question.Load(); question != nil && result.Code == tool.NeedsApproval {
		return question
	}
	return convert(result)
}

// convert sends content alone: some clients drop the text when structured content comes with it.
func convert(result tool.Result) *mcp.CallToolResult {
	converted := &mcp.CallToolResult{IsError: result.IsError}
	for _, block := range result.Content {
		switch block.Type {
		case "image":
			converted.Content = append(converted.Content, &mcp.ImageContent{Data: block.Data, MIMEType: block.MIMEType})
		case "audio":
			converted.Content = append(converted.Content, &mcp.AudioContent{Data: block.Data, MIMEType: block.MIMEType})
		case "text":
			converted.Content = append(converted.Content, &mcp.TextContent{Text: block.Text})
		}
	}
	return converted
}
