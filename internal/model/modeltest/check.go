package modeltest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	_ "image/jpeg" // the formats that images are checked in
	_ "image/png"
	"slices"
	"strings"
)

type object = map[string]any

// node is any JSON value. What it lacks reads as empty.
type node struct{ value any }

func (n node) at(path ...string) node {
	for _, key := range path {
		members, _ := n.value.(object)
		n = node{members[key]}
	}
	return n
}

func (n node) text(path ...string) string {
	found, _ := n.at(path...).value.(string)
	return found
}

func (n node) has(path ...string) bool { return n.at(path...).value != nil }

func (n node) isObject(path ...string) bool {
	_, ok := n.at(path...).value.(object)
	return ok
}

func (n node) list(path ...string) (items []node) {
	values, _ := n.at(path...).value.([]any)
	for _, value := range values {
		items = append(items, node{value})
	}
	return items
}

type refusal string

func (r refusal) Error() string { return string(r) }

func require(holds bool, format string, args ...any) {
	if !holds {
		panic(refusal(fmt.Sprintf(format, args...)))
	}
}

func (s *Server) check(vendor api, body []byte) (request Request, err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("%v", problem)
		}
	}()
	var root node
	require(json.Unmarshal(body, &root.value) == nil, "the body is not JSON")
	request = vendor.parse(s, root)
	require(len(request.Messages) > 0, "there are no messages")
	require(request.Messages[0].Role == "user", "the first message is not the user's")
	require(request.Last().Role != "assistant", "the last message is the assistant's")
	checkPairs(request.Messages)
	return request, nil
}

// checkPairs holds that each call has one result, before any other message.
func checkPairs(messages []Message) {
	var open []string
	seen := map[string]bool{}
	for _, message := range messages {
		if message.Role == "tool" {
			at := slices.Index(open, message.CallID)
			require(at >= 0, "the result %q answers no call", message.CallID)
			open = slices.Delete(open, at, at+1)
			continue
		}
		require(len(open) == 0, "the calls %q have no results", open)
		for _, call := range message.Calls {
			require(isName(call.Name, 64), "%q is no name for a tool", call.Name)
			require(call.ID == "" || !seen[call.ID], "the id %q is used twice", call.ID)
			open, seen[call.ID] = append(open, call.ID), true
		}
	}
	require(len(open) == 0, "the calls %q have no results", open)
}

func isName(name string, longest int) bool {
	return name != "" && len(name) <= longest && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

func (r *Request) addTool(name string, schema node) {
	require(isName(name, 64) && !slices.Contains(r.Tools, name), "%q is no name for a tool, or is used twice", name)
	require(schema.text("type") == "object", "the schema of %s is not an object", name)
	for _, word := range []string{"oneOf", "anyOf", "allOf", "enum", "const", "not"} {
		require(!schema.has(word), "the schema of %s has %s at its root", name, word)
	}
	checkArrays(name, schema)
	r.Tools = append(r.Tools, name)
}

func checkArrays(name string, schema node) {
	if schema.text("type") == "array" {
		require(schema.has("items"), "%s has an array without items", name)
		checkArrays(name, schema.at("items"))
	}
	properties, _ := schema.at("properties").value.(object)
	for _, property := range properties {
		checkArrays(name, node{property})
	}
}

// addImage takes base64, or a data URL.
func (m *Message) addImage(encoded string) {
	require(len(encoded) <= 5<<20, "an image is over 5 MB")
	data, err := base64.StdEncoding.DecodeString(encoded[strings.LastIndexByte(encoded, ',')+1:])
	require(err == nil, "an image is not base64")
	picture, _, err := image.Decode(bytes.NewReader(data))
	require(err == nil, "an image cannot be read")
	require(max(picture.Bounds().Dx(), picture.Bounds().Dy()) <= 8000, "an image is over 8000 pixels")
	m.Images++
}

const (
	thought   = "Let me think."
	signature = "c2lnbmVk"
)

// checkEcho holds that a message whose calls came with reasoning brings it back, and that no other claims to.
func (s *Server) checkEcho(message Message, echoed bool) {
	if len(message.Calls) > 0 {
		_, signed := s.signed.Load(message.Calls[0].ID)
		require(signed == echoed, "the reasoning of the call %s is missing, changed or not this model's", message.Calls[0].ID)
	}
}

// halves cuts text into two deltas.
func halves(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

// outputTokens is what every reply is said to have cost.
const outputTokens = 10
