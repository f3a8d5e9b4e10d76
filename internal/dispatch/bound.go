package dispatch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/chela/chela/internal/secret"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

const (
	maxLoggedValue = 1000
	maxLoggedKeys  = 40
	maxLoggedError = 300
)

// bound makes a result safe to hand over: valid UTF-8, within its size, and with no known secret.
func (d *Dispatcher) bound(result tool.Result, call *passage) tool.Result {
	room := cmp.Or(call.tool.MaxText, tool.DefaultMaxText)
	result.Content = slices.Clone(result.Content) // the tool may keep its own in a cache
	for i := range result.Content {
		if block := &result.Content[i]; block.Type == "text" {
			if !utf8.ValidString(block.Text) {
				block.Text = strings.ToValidUTF8(block.Text, "\uFFFD")
			}
			block.Text = cmp.Or(cutMiddle(d.Config.Known.Mask(block.Text), room), "(empty)")
			room = max(0, room-len(block.Text))
		}
	}
	if len(result.Content) == 0 {
		result.Content = tool.Text("(empty)").Content
	}
	if result.Details == nil || call.caller.TextOnly {
		result.Details = struct{}{}
	} else if !d.Config.Known.Empty() {
		result.Details = d.maskDetails(result.Details)
	}
	return result
}

// cutMiddle is the last resort for a tool that does not page by itself.
func cutMiddle(content string, limit int) string {
	if len(content) <= limit {
		return content
	}
	head, tail := text.Head(content, limit*3/4), text.Tail(content, limit/4)
	return fmt.Sprintf("%s\n[%d of %d bytes are left out here. Call again with a narrower request to get them.]\n%s",
		head, len(content)-len(head)-len(tail), len(content), tail)
}

func (d *Dispatcher) maskDetails(details any) any {
	encoded, err := json.Marshal(details)
	if err != nil {
		return map[string]any{"error": "the details are not JSON: " + err.Error()}
	}
	if d.Config.Known.Find(string(encoded)) == "" {
		return details
	}
	if masked := []byte(d.Config.Known.Mask(string(encoded))); json.Valid(masked) {
		return json.RawMessage(masked)
	}
	return struct{}{} // the secret stood outside a string, as a number
}

// redact gives a call's arguments as the log may keep them.
func (d *Dispatcher) redact(call *passage) json.RawMessage {
	var args map[string]json.RawMessage
	if len(call.args) > MaxArgs || tooDeep(call.args) || fastjson.Unmarshal(call.args, &args) != nil || args == nil || len(args) > maxLoggedKeys {
		return json.RawMessage("{}")
	}
	schema := &tool.Schema{}
	if known, ok := d.Registered(call.tool.Name); ok {
		schema = known.FullSchema()
	}
	kept := make(map[string]any, len(args))
	for key, value := range args {
		property := propertyFor(schema, key)
		key = text.Shorten(d.Config.Known.Mask(key), 64)
		if property != nil && property.Private || secret.IsName(key) {
			kept[key] = "[" + text.Size(int64(len(value))) + "]"
		} else if masked := d.Config.Known.Mask(string(value)); len(masked) > maxLoggedValue || !fastjson.Valid([]byte(masked)) {
			kept[key] = text.Shorten(scalar([]byte(masked)), maxLoggedValue)
		} else {
			kept[key] = json.RawMessage(masked)
		}
	}
	encoded, _ := fastjson.Append(nil, kept, fastjson.SortMapKeys) // strings and valid JSON always encode
	return encoded
}
