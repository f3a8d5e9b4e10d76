package model

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/chela/chela/provider"
)

// anthropic is Anthropic's Messages API.
type anthropic struct{ Target }

func (a anthropic) open(prompt Prompt) opening {
	limit, cached := cmp.Or(a.MaxTokens, defaultMaxTokens), object{"type": "ephemeral"}
	fields := object{"model": a.ID, "stream": true, "max_tokens": limit}
	if a.Provider == "anthropic" || strings.Contains(a.BaseURL, "api.anthropic.com") {
		fields["cache_control"] = cached // this mark moves with the conversation's end; compatible servers may not know it
	}
	if prompt.System != "" {
		fields["system"] = []any{object{"type": "text", "text": prompt.System, "cache_control": cached}}
	}
	if !a.think(fields, prompt.Thinking, limit) {
		set(fields, "temperature", a.Params.Temperature)
	}
	var tools []any
	for _, each := range prompt.Tools {
		tools = append(tools, object{"name": each.Name, "description": each.Description, "input_schema": each.InputSchema})
	}
	if len(tools) > 0 {
		fields["tools"] = tools
	}
	path := "/v1/messages"
	if strings.HasSuffix(a.BaseURL, "/v1") {
		path = "/messages"
	}
	return opening{path: path, header: map[string]string{"anthropic-version": "2023-06-01"}, keyHeader: "x-api-key", fields: fields, list: "messages"}
}

// think turns thinking on, if it is wanted. Claude from 4.6 on chooses its own budget; other models need one.
func (a anthropic) think(fields object, level string, limit int) bool {
	if level == "" || level == "off" {
		return false
	}
	older := slices.ContainsFunc([]string{"claude-3", "-4-0", "-4-1", "-4-2025", "-4-5"}, func(part string) bool { return strings.Contains(a.ID, part) })
	if strings.Contains(a.ID, "claude") && !older {
		fields["thinking"] = object{"type": "adaptive"}
		if level != "adaptive" {
			fields["output_config"] = object{"effort": cmp.Or(map[string]string{"minimal": "low", "xhigh": "high"}[level], level)}
		}
		return true
	}
	const least = 1024
	if limit <= least {
		return false
	}
	fields["thinking"] = object{"type": "enabled", "budget_tokens": max(least, min(thinkingBudget(level), limit/2))}
	return true
}

// thinkingBudget gives a level of thinking in tokens.
func thinkingBudget(level string) int {
	return cmp.Or(map[string]int{"minimal": 1024, "low": 2048, "medium": 8192}[level], 16384)
}

func (anthropic) encode(messages []provider.ChatMessage) []any {
	first := messages[0]
	role, content := "user", textAndImages(first)
	switch first.Role {
	case provider.RoleAssistant:
		role = "assistant"
		if native := nativeList(first); native != nil {
			content = native
			break
		}
		for _, call := range first.Calls {
			content = append(content, toolUse(call))
		}
	case provider.RoleTool:
		content = nil
		for _, result := range messages {
			block := object{"type": "tool_result", "tool_use_id": safeID(result.CallID), "content": textAndImages(result)}
			set(block, "is_error", result.IsError)
			content = append(content, block)
		}
	}
	return []any{object{"role": role, "content": content}}
}

func toolUse(call provider.ToolCall) object {
	return object{"type": "tool_use", "id": safeID(call.ID), "name": safeName(call.Name), "input": json.RawMessage(safeArguments(call))}
}

func textAndImages(message provider.ChatMessage) (blocks []any) {
	if message.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": message.Text})
	}
	for _, image := range message.Images {
		blocks = append(blocks, object{"type": "image", "source": object{"type": "base64", "media_type": image.MIMEType, "data": image.Data}})
	}
	return blocks
}

type anthropicUsage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
}

// anthropicPart is the start of a block, or a delta: they share their fields' names.
type anthropicPart struct {
	Type      string          `json:"type"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	Data      string          `json:"data"`
	Text      string          `json:"text"`
	Thinking  string          `json:"thinking"`
	JSON      string          `json:"partial_json"`
	Signature string          `json:"signature"`
	Stop      string          `json:"stop_reason"`
}

type anthropicBlock struct {
	anthropicPart
	index int
	body  strings.Builder
}

type anthropicDecoder struct {
	onText func(string)
	blocks []*anthropicBlock
	usage  provider.Usage
	stop   string
}

func (anthropic) decoder(onText func(string)) decoder { return &anthropicDecoder{onText: onText} }

func (d *anthropicDecoder) event(data []byte) error {
	var event struct {
		Type    string          `json:"type"`
		Index   int             `json:"index"`
		Block   anthropicPart   `json:"content_block"`
		Delta   anthropicPart   `json:"delta"`
		Error   json.RawMessage `json:"error"`
		Usage   anthropicUsage  `json:"usage"`
		Message struct {
			Usage anthropicUsage `json:"usage"`
		} `json:"message"`
	}
	if err := parse(data, &event); err != nil {
		return err
	}
	switch event.Type {
	case "message_start":
		d.usage = provider.Usage(event.Message.Usage)
	case "content_block_start":
		d.blocks = append(d.blocks, &anthropicBlock{anthropicPart: event.Block, index: event.Index})
		d.extend(event.Index, event.Block)
	case "content_block_delta":
		d.extend(event.Index, event.Delta)
	case "message_delta":
		late := event.Usage // its counts are totals, and it may leave any out
		d.stop, d.usage = event.Delta.Stop, provider.Usage{
			Input: cmp.Or(late.Input, d.usage.Input), Output: cmp.Or(late.Output, d.usage.Output),
			CacheRead: cmp.Or(late.CacheRead, d.usage.CacheRead), CacheWrite: cmp.Or(late.CacheWrite, d.usage.CacheWrite),
		}
		if d.stop == "refusal" {
			return errors.New("the model refused to answer")
		}
	}
	return failureIn(event.Error)
}

func (d *anthropicDecoder) extend(index int, part anthropicPart) {
	if i := slices.IndexFunc(d.blocks, func(b *anthropicBlock) bool { return b.index == index }); i >= 0 {
		d.blocks[i].body.WriteString(part.Text + part.Thinking + part.JSON)
		d.blocks[i].Signature = cmp.Or(part.Signature, d.blocks[i].Signature)
	}
	if part.Text != "" {
		d.onText(part.Text)
	}
}

func (d *anthropicDecoder) reply() (provider.ModelReply, bool) {
	var message provider.ChatMessage
	var native []object
	thought := false
	for _, block := range d.blocks {
		switch body := block.body.String(); {
		case block.Type == "text" && strings.TrimSpace(body) != "":
			message.Text += body
			native = append(native, object{"type": "text", "text": body})
		case block.Type == "thinking" && block.Signature != "":
			native, thought = append(native, object{"type": "thinking", "thinking": body, "signature": block.Signature}), true
		case block.Type == "redacted_thinking":
			native, thought = append(native, object{"type": "redacted_thinking", "data": block.Data}), true
		case block.Type == "tool_use":
			call := provider.ToolCall{ID: block.ID, Name: block.Name, Arguments: cmp.Or(body, string(block.Input))}
			message.Calls, native = append(message.Calls, call), append(native, toolUse(call))
		}
	}
	if thought {
		message.Native = marshal(native)
	}
	truncated := d.stop == "max_tokens" || d.stop == "model_context_window_exceeded"
	return provider.ModelReply{Message: message, Usage: d.usage, Truncated: truncated}, d.stop != ""
}
