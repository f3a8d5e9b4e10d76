package model

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

func notInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}

// safeID returns a call's id in a form that every API takes.
func safeID(id string) string {
	if len(id) <= 40 && !strings.ContainsFunc(id, notInName) {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return "call_" + hex.EncodeToString(sum[:12])
}

// safeName does the same for a tool's name, which a model may have made up.
func safeName(name string) string {
	if name == "" || len(name) > 64 || strings.ContainsFunc(name, notInName) {
		return "unknown_tool"
	}
	return name
}

// safeArguments returns a call's arguments, or none if they are no JSON object: its result has said so.
func safeArguments(call provider.ToolCall) string {
	if strings.HasPrefix(call.Arguments, "{") && json.Valid([]byte(call.Arguments)) {
		return call.Arguments
	}
	return "{}"
}

func dataURL(image tool.Content) string {
	return "data:" + image.MIMEType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}

// effort names a level of thinking as the APIs do, or is "" to leave it to the server.
func effort(thinking string) string {
	switch thinking {
	case "off", "adaptive":
		return ""
	case "max":
		return "xhigh"
	}
	return thinking
}

// set adds a field unless its value is the zero one.
func set[V comparable](fields object, name string, value V) {
	if value != *new(V) {
		fields[name] = value
	}
}

// nativeList returns the entries that a message keeps for its own model, as they were received.
func nativeList(message provider.ChatMessage) (entries []any) {
	var raw []json.RawMessage
	if len(message.Native) == 0 || json.Unmarshal(message.Native, &raw) != nil {
		return nil
	}
	for _, entry := range raw {
		entries = append(entries, entry)
	}
	return entries
}

func marshal(value any) []byte {
	encoded, _ := json.Append(nil, value, json.SortMapKeys) // it was decoded from JSON, so it encodes
	return encoded
}
