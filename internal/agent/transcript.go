package agent

import (
	"bytes"
	"image"
	"slices"

	"github.com/segmentio/encoding/json"

	"github.com/chela/chela/internal/model"
	"github.com/chela/chela/internal/picture"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

const (
	insertMessage = `INSERT INTO transcript (session, at_ms, role, text, rest) VALUES (?, ?, ?, ?, ?)`
	// keptConversations is how many sessions stay loaded and encoded between their turns.
	keptConversations = 4
	// imageTokens is about what vendors charge for an image of the largest size that is sent.
	imageTokens = 1600
)

// conversation is the part of a session's transcript that goes to the model.
type conversation struct {
	key      string
	revision string
	messages []provider.ChatMessage
	// estimate is what the messages seem to weigh in tokens, and surplus how many more the server last counted.
	estimate, surplus int
	imageBytes        int

	thread *model.Thread
	// made says from what the thread was made.
	made threadRecipe
}

func (c *conversation) add(message provider.ChatMessage) {
	c.messages = append(c.messages, message)
	c.estimate += tokensOf(message)
	for _, each := range message.Images {
		c.imageBytes += len(each.Data)
	}
}

func (c *conversation) replace(messages []provider.ChatMessage) {
	c.messages, c.estimate, c.surplus, c.imageBytes = make([]provider.ChatMessage, 0, len(messages)+8), 0, 0, 0
	for _, message := range messages {
		c.add(message)
	}
	if c.thread != nil {
		c.thread.Rewind()
	}
}

// bytesPerToken errs on the safe side for English and code, and is about right for Chinese.
const bytesPerToken = 3

func tokensOf(message provider.ChatMessage) int {
	size := len(message.Text) + 12
	for _, call := range message.Calls {
		size += len(call.Name) + len(call.Arguments) + 24
	}
	return size/bytesPerToken + len(message.Images)*imageTokens
}

func messageRow(key, role string, message provider.ChatMessage) []any {
	said := message.Text
	message.Text = ""
	return []any{key, now(), role, said, encode(message)}
}

func encode(value any) string {
	encoded, _ := json.Marshal(value) // these are plain values
	return string(encoded)
}

// load returns a session's conversation: the copy from its last turn here, unless the session has changed since.
func (r *Runner) load(key, revision string) (*conversation, error) {
	r.mu.Lock()
	var kept *conversation
	if i := slices.IndexFunc(r.recent, func(c *conversation) bool { return c.key == key }); i >= 0 {
		kept = r.recent[i]
		r.recent = slices.Delete(r.recent, i, i+1)
	}
	r.mu.Unlock()
	if kept != nil && kept.revision == revision {
		return kept, nil
	}
	messages, err := store.All(r.host.Store, func(m *provider.ChatMessage) []any { return []any{sessions.JSON(m), &m.Text} },
		`SELECT rest, text FROM transcript WHERE session = ? AND live ORDER BY role != 'summary', id`, key)
	loaded := &conversation{key: key}
	loaded.replace(paired(messages))
	return loaded, err
}

func (r *Runner) keep(c *conversation) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recent = append(r.recent, c); len(r.recent) > keptConversations {
		r.recent = slices.Delete(r.recent, 0, 1)
	}
}

// paired gives each call one result, right after it, as every API demands. A crash can leave a call without.
func paired(stored []provider.ChatMessage) (valid []provider.ChatMessage) {
	for i, message := range stored {
		if message.Role == provider.RoleTool {
			continue
		}
		valid = append(valid, message)
		results := stored[i+1:]
		if end := slices.IndexFunc(results, func(m provider.ChatMessage) bool { return m.Role != provider.RoleTool }); end >= 0 {
			results = results[:end]
		}
		for _, call := range message.Calls {
			if at := slices.IndexFunc(results, func(m provider.ChatMessage) bool { return m.CallID == call.ID }); at >= 0 {
				valid = append(valid, results[at])
			} else {
				valid = append(valid, failedCall(call, "No result: the turn was interrupted. The call may or may not have taken effect; check before repeating it."))
			}
		}
	}
	return valid
}

func failedCall(call provider.ToolCall, why string) provider.ChatMessage {
	return provider.ChatMessage{Role: provider.RoleTool, CallID: call.ID, Tool: call.Name, IsError: true, Text: why}
}

// attach adds images to a message in a size that every API takes. One that is damaged would
// make each later request fail, so a note stands in for it.
func attach(message *provider.ChatMessage, blocks []tool.Content) {
	for _, block := range blocks {
		if block.Type == "text" {
			continue
		}
		if block.Type == "audio" {
			message.Text += "\n[Audio is left out: the model cannot take it.]"
			continue
		}
		fitted, err := picture.Fit(block.Data, picture.MaxSide)
		if err == nil && !fitted.Scaled {
			_, _, err = image.Decode(bytes.NewReader(fitted.Data))
		}
		if err != nil {
			message.Text += "\n[An image is left out: " + err.Error() + "]"
			continue
		}
		message.Images = append(message.Images, tool.Content{Type: "image", Data: fitted.Data, MIMEType: fitted.MIMEType})
	}
}
