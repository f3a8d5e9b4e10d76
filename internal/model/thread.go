package model

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

// Prompt is the part of a request that stays the same while a conversation grows.
type Prompt struct {
	System   string
	Tools    []tool.Definition
	Thinking string
}

// object is JSON that is written with sorted keys, so that its bytes never vary.
type object = map[string]any

// opening is a request without its conversation.
type opening struct {
	path   string
	header map[string]string
	// keyHeader carries the key. If it is empty the key is a bearer token.
	keyHeader string
	fields    object
	// list names the field that holds the conversation, which starts with first.
	list  string
	first []any
}

// A dialect is one vendor's API.
type dialect interface {
	open(Prompt) opening
	// encode turns one message, or all the results of one reply's calls, into entries of the conversation.
	encode([]provider.ChatMessage) []any
	decoder(onText func(string)) decoder
}

// A decoder builds a reply from the events of one stream.
type decoder interface {
	event(data []byte) error
	// reply reports false if the stream has not reached its end.
	reply() (provider.ModelReply, bool)
}

func dialectOf(t Target) dialect {
	switch t.API {
	case Completions:
		return completions{t}
	case Responses:
		return responses{t}
	case Anthropic:
		return anthropic{t}
	case Gemini:
		return gemini{t}
	}
	return nil
}

// Thread is one conversation with one model. It is not safe for concurrent use.
type Thread struct {
	Target
	prompt Prompt
	client *rest.Client
	noEyes bool

	request rest.Request
	body    []byte // the request so far, without its closing brackets
	encoded int    // how many messages it holds
	callIDs map[string]bool
}

// Open starts a thread. Nothing is sent yet.
func (c *Catalog) Open(cfg *config.Config, target Target, prompt Prompt) *Thread {
	return &Thread{Target: target, prompt: prompt, client: c.http(cfg), noEyes: len(target.Input) > 0 && !slices.Contains(target.Input, "image")}
}

// Options are the ways of one Send.
type Options struct {
	// Retries is how often a temporary failure is tried again.
	Retries int
	// OnText hears the reply as it arrives.
	OnText func(string)
	// OnRetry hears that the text so far is void, and why.
	OnRetry func(err error)
	// NeedImages makes it an error if the model cannot see them. Otherwise a note stands in for each.
	NeedImages bool
}

// Send asks for the next message. messages must start with those of the last Send, unless Rewind came between.
func (t *Thread) Send(ctx context.Context, messages []provider.ChatMessage, options Options) (provider.ModelReply, error) {
	if t.noEyes && options.NeedImages {
		return provider.ModelReply{}, errors.New("it does not take images")
	}
	if options.OnText == nil {
		options.OnText = func(string) {}
	}
	for attempt := 0; ; attempt++ {
		reply, err := t.attempt(ctx, messages, options.OnText)
		if err == nil {
			t.adopt(&reply.Message)
			return reply, nil
		}
		t.Rewind() // the transport may still be reading the body
		switch {
		case ctx.Err() != nil:
			return reply, context.Cause(ctx)
		case !t.noEyes && !options.NeedImages && refusesImages(err) && slices.ContainsFunc(messages, hasImages):
			t.noEyes = true
		case attempt >= options.Retries || !temporary(err) || !pause(ctx, err, attempt):
			return reply, err
		}
		if options.OnRetry != nil {
			options.OnRetry(err)
		}
	}
}

// Rewind forgets what has been encoded, because earlier messages have changed.
func (t *Thread) Rewind() { t.body, t.encoded, t.callIDs = nil, 0, nil }

func (t *Thread) attempt(ctx context.Context, messages []provider.ChatMessage, onText func(string)) (provider.ModelReply, error) {
	if t.callIDs == nil {
		t.callIDs = map[string]bool{}
	}
	fresh := messages[t.encoded:]
	t.encoded = len(messages)
	for _, message := range fresh {
		for _, call := range message.Calls {
			t.callIDs[call.ID] = true
		}
	}
	if t.custom != nil {
		return t.callCustom(ctx, messages, onText)
	}
	api := dialectOf(t.Target)
	if t.body == nil {
		if err := t.begin(api.open(t.prompt)); err != nil {
			return provider.ModelReply{}, err
		}
	}
	for len(fresh) > 0 {
		size := 1
		for size < len(fresh) && fresh[0].Role == provider.RoleTool && fresh[size].Role == provider.RoleTool {
			size++
		}
		if err := t.add(api.encode(t.fit(fresh[:size]))); err != nil {
			return provider.ModelReply{}, err
		}
		fresh = fresh[size:]
	}
	t.body = slices.Grow(t.body, 2)
	t.request.Body = append(t.body, "]}"...) //nolint:gocritic // the next message overwrites the brackets
	return stream(ctx, t.client, t.request, t.Silence, api.decoder(onText))
}

func (t *Thread) callCustom(ctx context.Context, messages []provider.ChatMessage, onText func(string)) (reply provider.ModelReply, err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("the provider crashed: %v", problem)
		}
	}()
	streamed := false
	reply, err = t.custom.Complete(ctx, provider.ModelRequest{
		Model: t.ID, System: t.prompt.System, Tools: t.prompt.Tools, Messages: slices.Clip(messages), Thinking: t.prompt.Thinking,
		OnText: func(part string) { streamed = true; onText(part) },
	})
	if err == nil && !streamed && reply.Message.Text != "" {
		onText(reply.Message.Text)
	}
	return reply, err
}

func (t *Thread) begin(start opening) (err error) {
	t.request = rest.Request{URL: t.BaseURL + start.path, Header: mergeMaps(start.header, nil), Timeout: -1}
	if start.keyHeader == "" || t.bearer {
		t.request.Bearer = t.Key
	} else if t.Key != "" {
		t.request.Header[start.keyHeader] = t.Key
	}
	for name, value := range t.Headers {
		t.request.Header[name] = string(value)
	}
	maps.Copy(start.fields, t.Params.ExtraBody)
	delete(start.fields, start.list)
	if t.body, err = json.Append(make([]byte, 0, 32<<10), start.fields, json.SortMapKeys); err != nil {
		return err
	}
	t.body = fmt.Appendf(t.body[:len(t.body)-1], ",%q:[", start.list)
	return t.add(start.first)
}

func (t *Thread) add(entries []any) (err error) {
	for _, entry := range entries {
		if t.body[len(t.body)-1] != '[' {
			t.body = append(t.body, ',')
		}
		if t.body, err = json.Append(t.body, entry, json.SortMapKeys); err != nil {
			return err
		}
	}
	return nil
}

// fit returns messages as this model can take them.
func (t *Thread) fit(messages []provider.ChatMessage) []provider.ChatMessage {
	messages = slices.Clone(messages)
	for i := range messages {
		message := &messages[i]
		if message.Model != t.Ref() {
			message.Native = nil // signatures are good for their own model alone
		}
		if t.noEyes && hasImages(*message) {
			message.Text, message.Images = message.Text+"\n[An image is left out: this model cannot take it.]", nil
		}
		if strings.TrimSpace(message.Text) == "" {
			if message.Text = ""; len(message.Calls)+len(message.Images) == 0 {
				message.Text, message.Native = "(empty)", nil
			}
		}
	}
	return messages
}

func hasImages(message provider.ChatMessage) bool { return len(message.Images) > 0 }

// madeUpID starts the id of a call that came with none, or with one that was taken.
const madeUpID = "chela"

// adopt makes a reply fit to be sent back, to this model or another.
func (t *Thread) adopt(message *provider.ChatMessage) {
	message.Role, message.Model = provider.RoleAssistant, t.Ref()
	for i := range message.Calls {
		call := &message.Calls[i]
		if call.ID == "" || t.callIDs[call.ID] {
			call.ID = madeUpID + rand.Text()[:12]
		}
		t.callIDs[call.ID] = true
		call.Arguments = cmp.Or(strings.TrimSpace(call.Arguments), "{}")
	}
}

func stream(ctx context.Context, client *rest.Client, request rest.Request, silence time.Duration, into decoder) (provider.ModelReply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(silence, func() { cancel(brokenError(fmt.Sprintf("the server sent nothing for %s", silence))) })
	defer watchdog.Stop()
	response, err := client.Stream(ctx, request)
	if err == nil {
		defer response.Body.Close()
		err = readEvents(response, into.event, func(last bool) {
			if last { // reading on to the end lets the connection be used again
				silence = 100 * time.Millisecond
			}
			watchdog.Reset(silence)
		})
	}
	reply, whole := into.reply()
	_, cut := errors.AsType[brokenError](err)
	switch {
	case whole && (err == nil || cut):
		return reply, nil
	case ctx.Err() != nil:
		return reply, context.Cause(ctx)
	case err == nil:
		return reply, brokenError("the reply broke off")
	}
	return reply, err
}
