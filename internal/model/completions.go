package model

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

// completions is OpenAI's Chat Completions API, which most other servers speak too.
type completions struct{ Target }

type chatEntry struct {
	Role    string     `json:"role"`
	Content any        `json:"content"`
	CallID  string     `json:"tool_call_id,omitempty"`
	Calls   []chatCall `json:"tool_calls,omitempty"`
	chatReasoning
}

// chatReasoning holds the fields in which compatible servers want their reasoning back.
type chatReasoning struct {
	ReasoningContent *string  `json:"reasoning_content,omitempty"`
	Reasoning        string   `json:"reasoning,omitempty"`
	ReasoningDetails []object `json:"reasoning_details,omitempty"`
}

type chatCall struct {
	Index    *int   `json:"index,omitempty"`
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments any    `json:"arguments"` // a string, though some servers send an object
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

type chatNative struct {
	chatReasoning
	// Extras holds each call's extra_content, where Gemini keeps its signature.
	Extras map[int]json.RawMessage `json:"extras,omitempty"`
}

func (c completions) open(prompt Prompt) opening {
	fields := object{"model": c.ID, "stream": true, "stream_options": object{"include_usage": true}}
	if c.Provider == "openai" || strings.Contains(c.BaseURL, "api.openai.com") || strings.Contains(c.BaseURL, ".openai.azure.com") {
		set(fields, "max_completion_tokens", c.MaxTokens)
	} else {
		set(fields, "max_tokens", c.MaxTokens)
	}
	set(fields, "temperature", c.Params.Temperature)
	set(fields, "reasoning_effort", effort(prompt.Thinking))
	var tools []any
	for _, each := range prompt.Tools {
		tools = append(tools, object{"type": "function", "function": object{"name": each.Name, "description": each.Description, "parameters": each.InputSchema}})
	}
	if len(tools) > 0 {
		fields["tools"] = tools
	}
	start := opening{path: "/chat/completions", fields: fields, list: "messages"}
	if prompt.System != "" {
		start.first = []any{chatEntry{Role: "system", Content: prompt.System}}
	}
	return start
}

func (c completions) encode(messages []provider.ChatMessage) (entries []any) {
	switch first := messages[0]; first.Role {
	case provider.RoleUser:
		return []any{chatUser(first.Text, first.Images)}
	case provider.RoleAssistant:
		return []any{c.assistant(first)}
	}
	var images []tool.Content
	for _, result := range messages {
		entries = append(entries, chatEntry{Role: "tool", CallID: chatID(result.CallID), Content: cmp.Or(result.Text, "(an image)")})
		images = append(images, result.Images...)
	}
	if len(images) > 0 { // a tool message holds text only
		entries = append(entries, chatUser("The images from the results above:", images))
	}
	return entries
}

// chatID keeps an id that is short enough, whatever its characters: Kimi wants its own back.
func chatID(id string) string {
	if len(id) <= 40 {
		return id
	}
	return safeID(id)
}

func chatUser(text string, images []tool.Content) chatEntry {
	if len(images) == 0 {
		return chatEntry{Role: "user", Content: text}
	}
	var parts []any
	if text != "" {
		parts = append(parts, object{"type": "text", "text": text})
	}
	for _, image := range images {
		parts = append(parts, object{"type": "image_url", "image_url": object{"url": dataURL(image)}})
	}
	return chatEntry{Role: "user", Content: parts}
}

func (c completions) assistant(message provider.ChatMessage) chatEntry {
	var native chatNative
	if len(message.Native) > 0 {
		_ = json.Unmarshal(message.Native, &native) // what another API left is of no use here
	}
	entry := chatEntry{Role: "assistant", chatReasoning: native.chatReasoning}
	if message.Text != "" {
		entry.Content = message.Text
	}
	for i, call := range message.Calls {
		sent := chatCall{ID: chatID(call.ID), Type: "function", Extra: native.Extras[i]}
		sent.Function.Name, sent.Function.Arguments = safeName(call.Name), safeArguments(call)
		if i == 0 && sent.Extra == nil && strings.Contains(c.BaseURL, "generativelanguage.googleapis.com") {
			sent.Extra = json.RawMessage(`{"google":{"thought_signature":"` + noSignature + `"}}`)
		}
		entry.Calls = append(entry.Calls, sent)
	}
	if name := strings.ToLower(c.Ref()); len(entry.Calls) > 0 && entry.ReasoningContent == nil &&
		(strings.Contains(name, "deepseek") || strings.Contains(name, "kimi")) {
		entry.ReasoningContent = new("") // they refuse a call without the field, even another model's
	}
	return entry
}

type chatDelta struct {
	Content string     `json:"content"`
	Refusal string     `json:"refusal"`
	Calls   []chatCall `json:"tool_calls"`
	chatReasoning
}

type chatChunk struct {
	Error   json.RawMessage `json:"error"`
	Choices []struct {
		Delta   *chatDelta `json:"delta"`
		Message *chatDelta `json:"message"`
		Finish  string     `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		Details    struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	} `json:"usage"`
}

type partialCall struct {
	index     *int
	id, name  string
	arguments []byte
	extra     json.RawMessage
}

type chatDecoder struct {
	onText                   func(string)
	text, thought, reasoning strings.Builder
	details                  []object
	calls                    []*partialCall
	usage                    provider.Usage
	finish                   string
}

func (completions) decoder(onText func(string)) decoder { return &chatDecoder{onText: onText} }

func (d *chatDecoder) event(data []byte) error {
	if data == nil {
		d.finish = cmp.Or(d.finish, "stop")
		return nil
	}
	var chunk chatChunk
	if err := parse(data, &chunk); err != nil {
		return err
	}
	if err := failureIn(chunk.Error); err != nil {
		return err
	}
	if used := chunk.Usage; used != nil {
		d.usage = provider.Usage{Input: used.Prompt - used.Details.Cached, Output: used.Completion, CacheRead: used.Details.Cached}
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	if delta := cmp.Or(choice.Delta, choice.Message); delta != nil {
		d.add(delta)
	}
	if choice.Finish == "content_filter" && d.text.Len() == 0 {
		return errors.New("the provider's content filter withheld the reply")
	}
	d.finish = cmp.Or(choice.Finish, d.finish)
	return nil
}

func (d *chatDecoder) add(delta *chatDelta) {
	if part := delta.Content + delta.Refusal; part != "" {
		d.text.WriteString(part)
		d.onText(part)
	}
	if delta.ReasoningContent != nil {
		d.thought.WriteString(*delta.ReasoningContent)
	}
	d.reasoning.WriteString(delta.Reasoning)
	for _, detail := range delta.ReasoningDetails {
		d.addDetail(detail)
	}
	for _, fragment := range delta.Calls {
		call := d.callOf(fragment)
		call.id, call.name = cmp.Or(call.id, fragment.ID), cmp.Or(call.name, fragment.Function.Name)
		if part, isText := fragment.Function.Arguments.(string); isText {
			call.arguments = append(call.arguments, part...)
		} else if fragment.Function.Arguments != nil {
			call.arguments = marshal(fragment.Function.Arguments)
		}
		if len(fragment.Extra) > 0 {
			call.extra = fragment.Extra
		}
	}
}

// addDetail joins the fragments of one of OpenRouter's reasoning blocks, since its signature covers the whole.
func (d *chatDecoder) addDetail(detail object) {
	kind, _ := detail["type"].(string)
	field := strings.TrimPrefix(kind, "reasoning.")
	index, _ := detail["index"].(float64)
	if n := len(d.details); n > 0 && (field == "text" || field == "summary") && d.details[n-1]["type"] == kind {
		last := d.details[n-1]
		if lastIndex, _ := last["index"].(float64); lastIndex == index {
			before, _ := last[field].(string)
			more, _ := detail[field].(string)
			signature, _ := detail["signature"].(string)
			last[field] = before + more
			set(last, "signature", signature)
			return
		}
	}
	d.details = append(d.details, detail)
}

// callOf finds the call that a fragment continues, or starts one. Some servers
// leave the index or the id out, and some give every call the index 0.
func (d *chatDecoder) callOf(fragment chatCall) *partialCall {
	for _, call := range slices.Backward(d.calls) {
		if fragment.Index != nil && call.index != nil && *fragment.Index != *call.index {
			continue
		}
		sameID := fragment.ID != "" && fragment.ID == call.id
		named := fragment.Function.Name != "" && call.name != ""
		if sameID || !named || fragment.ID == "" && !json.Valid(call.arguments) && fragment.Index != nil {
			return call
		}
		break
	}
	d.calls = append(d.calls, &partialCall{index: fragment.Index})
	return d.calls[len(d.calls)-1]
}

func (d *chatDecoder) reply() (provider.ModelReply, bool) {
	message := provider.ChatMessage{Text: d.text.String()}
	native := chatNative{chatReasoning{ReasoningDetails: d.details}, map[int]json.RawMessage{}}
	if d.thought.Len() > 0 {
		native.ReasoningContent = new(d.thought.String())
	} else if len(d.details) > 0 {
		native.Reasoning = d.reasoning.String()
	}
	for i, call := range d.calls {
		message.Calls = append(message.Calls, provider.ToolCall{ID: call.id, Name: call.name, Arguments: string(call.arguments)})
		if call.extra != nil {
			native.Extras[i] = call.extra
		}
	}
	if d.thought.Len()+len(d.details)+len(native.Extras) > 0 {
		message.Native = marshal(native)
	}
	return provider.ModelReply{Message: message, Usage: d.usage, Truncated: d.finish == "length"}, d.finish != ""
}
