package model

import (
	"errors"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/chela/chela/provider"
)

// responses is OpenAI's Responses API, used without state on the server.
type responses struct{ Target }

func (r responses) open(prompt Prompt) opening {
	fields := object{"model": r.ID, "stream": true, "store": false}
	set(fields, "instructions", prompt.System)
	set(fields, "max_output_tokens", r.MaxTokens)
	set(fields, "temperature", r.Params.Temperature)
	level := effort(prompt.Thinking)
	if level != "" {
		fields["reasoning"] = object{"effort": level}
	}
	if level != "" || r.Reasoning || r.Provider == "xai" { // OpenAI sends it unasked, and refuses the wish for a model that does not reason
		fields["include"] = []string{"reasoning.encrypted_content"}
	}
	var tools []any
	for _, each := range prompt.Tools {
		tools = append(tools, object{"type": "function", "name": each.Name, "description": each.Description, "parameters": each.InputSchema, "strict": false})
	}
	if len(tools) > 0 {
		fields["tools"] = tools
	}
	return opening{path: "/responses", fields: fields, list: "input"}
}

func (responses) encode(messages []provider.ChatMessage) (entries []any) {
	for _, message := range messages {
		switch native := nativeList(message); {
		case message.Role == provider.RoleUser:
			entries = append(entries, object{"role": "user", "content": inputContent(message)})
		case message.Role == provider.RoleTool:
			entries = append(entries, object{"type": "function_call_output", "call_id": safeID(message.CallID), "output": inputContent(message)})
		case native != nil:
			entries = append(entries, withCalls(native, message.Calls)...)
		default:
			if message.Text != "" {
				entries = append(entries, object{"role": "assistant", "content": message.Text})
			}
			for _, call := range message.Calls {
				entries = append(entries, functionCall(call))
			}
		}
	}
	return entries
}

func functionCall(call provider.ToolCall) object {
	return object{"type": "function_call", "call_id": safeID(call.ID), "name": safeName(call.Name), "arguments": safeArguments(call)}
}

// withCalls returns a reply's own items, with its calls under the ids that their results carry.
func withCalls(items []any, calls []provider.ToolCall) []any {
	for i, item := range items {
		var head outputItem
		if raw, _ := item.(json.RawMessage); json.Unmarshal(raw, &head) == nil && head.Type == "function_call" && len(calls) > 0 {
			call := functionCall(calls[0])
			set(call, "id", head.ID)
			items[i], calls = call, calls[1:]
		}
	}
	return items
}

func inputContent(message provider.ChatMessage) any {
	if len(message.Images) == 0 {
		return message.Text
	}
	var parts []any
	if message.Text != "" {
		parts = append(parts, object{"type": "input_text", "text": message.Text})
	}
	for _, image := range message.Images {
		parts = append(parts, object{"type": "input_image", "image_url": dataURL(image), "detail": "auto"})
	}
	return parts
}

type outputItem struct {
	Type      string `json:"type"`
	ID        string `json:"id"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Encrypted string `json:"encrypted_content"`
	Content   []struct {
		Text    string `json:"text"`
		Refusal string `json:"refusal"`
	} `json:"content"`
}

type responsesEvent struct {
	Type     string          `json:"type"`
	Delta    string          `json:"delta"`
	Item     json.RawMessage `json:"item"`
	Response struct {
		Error      json.RawMessage `json:"error"`
		Incomplete struct {
			Reason string `json:"reason"`
		} `json:"incomplete_details"`
		Usage struct {
			Input   int `json:"input_tokens"`
			Output  int `json:"output_tokens"`
			Details struct {
				Cached int `json:"cached_tokens"`
			} `json:"input_tokens_details"`
		} `json:"usage"`
	} `json:"response"`
}

type responsesDecoder struct {
	onText func(string)
	result provider.ModelReply
	texts  []string
	items  []json.RawMessage
	// followed is how many items may go back: reasoning is refused without the item after it.
	followed int
	// unsigned says that some reasoning cannot go back, so neither can the ids that refer to it.
	unsigned bool
	done     bool
}

func (responses) decoder(onText func(string)) decoder { return &responsesDecoder{onText: onText} }

func (d *responsesDecoder) event(data []byte) error {
	var event responsesEvent
	if err := parse(data, &event); err != nil {
		return err
	}
	switch event.Type {
	case "response.output_text.delta", "response.refusal.delta":
		d.onText(event.Delta)
	case "response.output_item.done":
		return d.item(event.Item)
	case "response.completed", "response.incomplete":
		if event.Response.Incomplete.Reason == "content_filter" && len(d.texts) == 0 {
			return errors.New("the provider's content filter withheld the reply")
		}
		used := event.Response.Usage
		d.result.Usage = provider.Usage{Input: used.Input - used.Details.Cached, Output: used.Output, CacheRead: used.Details.Cached}
		d.done, d.result.Truncated = true, event.Type == "response.incomplete"
	case "response.failed":
		if err := failureIn(event.Response.Error); err != nil {
			return err
		}
		return brokenError("the server gave the reply up")
	case "error":
		return failureIn(data)
	}
	return nil
}

func (d *responsesDecoder) item(raw json.RawMessage) error {
	var item outputItem
	if err := parse(raw, &item); err != nil {
		return err
	}
	d.items = append(d.items, raw)
	switch item.Type {
	case "reasoning":
		d.unsigned = d.unsigned || item.Encrypted == ""
		return nil
	case "function_call":
		d.result.Message.Calls = append(d.result.Message.Calls, provider.ToolCall{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
	case "message":
		for _, part := range item.Content {
			d.texts = append(d.texts, part.Text+part.Refusal)
		}
	}
	d.followed = len(d.items)
	return nil
}

func (d *responsesDecoder) reply() (provider.ModelReply, bool) {
	d.result.Message.Text = strings.Join(d.texts, "\n")
	if d.followed > 0 && !d.unsigned {
		d.result.Message.Native = marshal(d.items[:d.followed])
	}
	return d.result, d.done
}
