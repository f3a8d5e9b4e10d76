package model

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

// noSignature is Google's stand-in for the signature of a call that another model made.
const noSignature = "skip_thought_signature_validator"

// gemini is Google's generateContent API.
type gemini struct{ Target }

// older reports whether the model is from before Gemini 3, which brought levels of thinking and images in results.
func (g gemini) older() bool {
	return strings.Contains(g.ID, "gemini-1") || strings.Contains(g.ID, "gemini-2")
}

func (g gemini) open(prompt Prompt) opening {
	generation := object{}
	set(generation, "maxOutputTokens", g.MaxTokens)
	set(generation, "temperature", g.Params.Temperature)
	switch level := effort(prompt.Thinking); {
	case level == "":
	case g.older():
		generation["thinkingConfig"] = object{"thinkingBudget": thinkingBudget(level)}
	case level == "minimal" || level == "low": // these two are the levels that every model has
		generation["thinkingConfig"] = object{"thinkingLevel": "LOW"}
	default:
		generation["thinkingConfig"] = object{"thinkingLevel": "HIGH"}
	}
	fields := object{"generationConfig": generation}
	if prompt.System != "" {
		fields["systemInstruction"] = object{"parts": []any{object{"text": prompt.System}}}
	}
	var tools []any
	for _, each := range prompt.Tools {
		tools = append(tools, object{"name": each.Name, "description": each.Description, "parametersJsonSchema": each.InputSchema})
	}
	if len(tools) > 0 {
		fields["tools"] = []any{object{"functionDeclarations": tools}}
	}
	path := "/models/" + url.PathEscape(strings.TrimPrefix(g.ID, "models/")) + ":streamGenerateContent?alt=sse"
	if base, err := url.Parse(g.BaseURL); err == nil && base.Path == "" {
		path = "/v1beta" + path
	}
	return opening{path: path, keyHeader: "x-goog-api-key", fields: fields, list: "contents"}
}

func (g gemini) encode(messages []provider.ChatMessage) []any {
	first := messages[0]
	if first.Role == provider.RoleTool {
		return g.results(messages)
	}
	if native := nativeList(first); native != nil {
		return []any{object{"role": "model", "parts": native}}
	}
	role, parts := "user", inlineImages(first.Images)
	if first.Role == provider.RoleAssistant {
		role = "model"
	}
	if first.Text != "" {
		parts = append(parts, object{"text": first.Text})
	}
	for _, call := range first.Calls {
		sent := object{"name": safeName(call.Name), "args": json.RawMessage(safeArguments(call))}
		set(sent, "id", geminiID(call.ID))
		parts = append(parts, object{"functionCall": sent, "thoughtSignature": noSignature})
	}
	return []any{object{"role": role, "parts": parts}}
}

// geminiID leaves out an id that Gemini never gave.
func geminiID(id string) string {
	if strings.HasPrefix(id, madeUpID) {
		return ""
	}
	return id
}

func (g gemini) results(messages []provider.ChatMessage) []any {
	var parts, after []any
	for _, result := range messages {
		field := "output"
		if result.IsError {
			field = "error"
		}
		response := object{"name": safeName(result.Tool), "response": object{field: result.Text}}
		set(response, "id", geminiID(result.CallID))
		if images := inlineImages(result.Images); g.older() {
			after = append(after, images...)
		} else if len(images) > 0 {
			response["parts"] = images
		}
		parts = append(parts, object{"functionResponse": response})
	}
	if len(after) > 0 {
		return []any{object{"role": "user", "parts": parts}, object{"role": "user", "parts": after}}
	}
	return []any{object{"role": "user", "parts": parts}}
}

func inlineImages(images []tool.Content) (parts []any) {
	for _, image := range images {
		parts = append(parts, object{"inlineData": object{"mimeType": image.MIMEType, "data": image.Data}})
	}
	return parts
}

type geminiPart struct {
	Text      string `json:"text"`
	Thought   bool   `json:"thought"`
	Signature string `json:"thoughtSignature"`
	Call      *struct {
		ID   string          `json:"id"`
		Name string          `json:"name"`
		Args json.RawMessage `json:"args"`
	} `json:"functionCall"`
}

type geminiChunk struct {
	Error      json.RawMessage `json:"error"`
	Candidates []struct {
		Content struct {
			Parts []json.RawMessage `json:"parts"`
		} `json:"content"`
		Finish string `json:"finishReason"`
	} `json:"candidates"`
	Feedback struct {
		Blocked string `json:"blockReason"`
	} `json:"promptFeedback"`
	Usage *struct {
		Prompt   int `json:"promptTokenCount"`
		Cached   int `json:"cachedContentTokenCount"`
		Output   int `json:"candidatesTokenCount"`
		Thoughts int `json:"thoughtsTokenCount"`
	} `json:"usageMetadata"`
}

type geminiDecoder struct {
	onText func(string)
	result provider.ModelReply
	text   strings.Builder
	parts  []json.RawMessage
	signed bool
	finish string
}

func (gemini) decoder(onText func(string)) decoder { return &geminiDecoder{onText: onText} }

func (d *geminiDecoder) event(data []byte) error {
	var chunk geminiChunk
	if err := parse(data, &chunk); err != nil {
		return err
	}
	if chunk.Feedback.Blocked != "" {
		return fmt.Errorf("the provider blocked the prompt (%s)", chunk.Feedback.Blocked)
	}
	if used := chunk.Usage; used != nil {
		d.result.Usage = provider.Usage{Input: used.Prompt - used.Cached, Output: used.Output + used.Thoughts, CacheRead: used.Cached}
	}
	if len(chunk.Candidates) == 0 {
		return failureIn(chunk.Error)
	}
	for _, raw := range chunk.Candidates[0].Content.Parts {
		if err := d.part(raw); err != nil {
			return err
		}
	}
	switch finish := cmp.Or(chunk.Candidates[0].Finish, d.finish); finish {
	case "", "STOP", "MAX_TOKENS":
		d.finish = finish
		return nil
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL":
		return brokenError("the model wrote a malformed call")
	default:
		return fmt.Errorf("the provider withheld the reply (%s)", finish)
	}
}

func (d *geminiDecoder) part(raw json.RawMessage) error {
	var part geminiPart
	if err := parse(raw, &part); err != nil {
		return err
	}
	if part.Call != nil {
		d.result.Message.Calls = append(d.result.Message.Calls, provider.ToolCall{ID: part.Call.ID, Name: part.Call.Name, Arguments: string(part.Call.Args)})
	} else if part.Text != "" && !part.Thought {
		d.text.WriteString(part.Text)
		d.onText(part.Text)
	}
	if part.Call != nil || part.Text != "" || part.Signature != "" {
		d.parts, d.signed = append(d.parts, raw), d.signed || part.Signature != ""
	}
	return nil
}

func (d *geminiDecoder) reply() (provider.ModelReply, bool) {
	d.result.Message.Text, d.result.Truncated = d.text.String(), d.finish == "MAX_TOKENS"
	if d.signed {
		d.result.Message.Native = marshal(d.parts)
	}
	return d.result, d.finish != ""
}
