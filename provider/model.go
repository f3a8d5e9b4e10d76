package provider

import (
	"context"
	"encoding/json"

	"github.com/chela/chela/tool"
)

// Model serves language models. Once registered, "Name/any-id" names one of them.
type Model struct {
	// Name is the part of a model's name before the slash.
	Name string
	// ContextWindow is how many tokens a request may hold. Default 200,000.
	ContextWindow int
	// Complete answers one request. It must be safe for concurrent calls, and must not change the request.
	Complete func(context.Context, ModelRequest) (ModelReply, error)
}

// ModelRequest is a conversation that waits for the model's next message.
type ModelRequest struct {
	// Model is the id after the slash.
	Model  string
	System string
	Tools  []tool.Definition
	// Messages holds a result for every call, right after the message that made it.
	Messages []ChatMessage
	// Thinking is "", "off", "minimal", "low", "medium", "high" or "xhigh".
	Thinking string
	// OnText takes the reply's text as it arrives. It is never nil, and calling it is optional.
	OnText func(string)
}

// ModelReply is the model's next message.
type ModelReply struct {
	Message ChatMessage
	Usage   Usage
	// Truncated says that the output limit cut the message short.
	Truncated bool
}

// The roles of a ChatMessage.
const (
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleTool      = "tool"
)

// ChatMessage is one message of a conversation with a model.
type ChatMessage struct {
	Role   string         `json:"role"`
	Text   string         `json:"text,omitempty"`
	Images []tool.Content `json:"images,omitempty"`
	// Calls are the tool calls of an assistant message.
	Calls []ToolCall `json:"calls,omitempty"`

	// CallID and Tool say which call a tool message answers.
	CallID  string `json:"callId,omitempty"`
	Tool    string `json:"tool,omitempty"`
	IsError bool   `json:"isError,omitempty"`

	// Model is the "provider/id" that wrote an assistant message.
	Model string `json:"model,omitempty"`
	// Native is what that model wants sent back with it, such as signed reasoning.
	Native json.RawMessage `json:"native,omitempty"`
}

// ToolCall is a model's wish to run a tool.
type ToolCall struct {
	// ID pairs it with its result. chela makes one up if it is empty.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is the model's own text, which should be a JSON object.
	Arguments string `json:"arguments"`
}

// Usage counts tokens. Input leaves out those that were read from or written to a cache.
type Usage struct {
	Input      int `json:"input"`
	Output     int `json:"output"`
	CacheRead  int `json:"cacheRead"`
	CacheWrite int `json:"cacheWrite"`
}

// Total is the sum of all the counts.
func (u Usage) Total() int { return u.Input + u.Output + u.CacheRead + u.CacheWrite }

// Plus adds two sets of counts.
func (u Usage) Plus(more Usage) Usage {
	return Usage{u.Input + more.Input, u.Output + more.Output, u.CacheRead + more.CacheRead, u.CacheWrite + more.CacheWrite}
}
