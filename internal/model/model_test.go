package model_test

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/model"
	"github.com/chela/chela/internal/model/modeltest"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

var apis = []string{model.Completions, model.Responses, model.Anthropic, model.Gemini}

func open(tb testing.TB, name, server string) *model.Thread {
	tb.Helper()
	rig := apptest.New(tb, "{models: {providers: {"+name+": "+server+"}}}")
	target, err := rig.App.Models.Resolve(rig.App.Config(), "", "")
	apptest.Check(tb, err)
	prompt := model.Prompt{System: "Be brief.", Thinking: "low", Tools: tool.Definitions(rig.App.Dispatcher().All())}
	return rig.App.Models.Open(rig.App.Config(), target, prompt)
}

func user(text string) []provider.ChatMessage {
	return []provider.ChatMessage{{Role: provider.RoleUser, Text: text}}
}

// answered adds a reply and a result for each of its calls: the first with an image, the rest empty.
func answered(tb testing.TB, messages []provider.ChatMessage, reply provider.ChatMessage) []provider.ChatMessage {
	var picture bytes.Buffer
	apptest.Check(tb, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	messages = append(messages, reply)
	for i, call := range reply.Calls {
		result := provider.ChatMessage{Role: provider.RoleTool, CallID: call.ID, Tool: call.Name, IsError: i > 0}
		if i == 0 {
			result.Text, result.Images = "seen", []tool.Content{{Type: "image", MIMEType: "image/png", Data: picture.Bytes()}}
		}
		messages = append(messages, result)
	}
	return messages
}

func TestAConversationIsValidInEveryAPIAndCanMoveToEveryOther(t *testing.T) {
	for _, api := range apis {
		t.Run(api, func(t *testing.T) {
			first := modeltest.Use("read", `{"path":"汉😀.png"}`).And("session_status", `{}`)
			first.Text, first.Think = "Looking 汉😀", true
			fake := modeltest.New(t, modeltest.Script(first, modeltest.Say("")))
			thread, streamed := open(t, "fake", fake.Provider(api)), ""
			reply, err := thread.Send(t.Context(), user("hi"), model.Options{OnText: func(part string) { streamed += part }})
			apptest.Check(t, err)
			calls := reply.Message.Calls
			if streamed != first.Text || reply.Message.Text != first.Text || len(calls) != 2 || calls[0].Arguments != first.Calls[0].Args {
				t.Fatalf("streamed %q, got %+v", streamed, reply.Message)
			}
			if reply.Usage.Input != len(fake.Last().Body)/4 || reply.Usage.Output != 10 || fake.Last().System != "Be brief." {
				t.Fatalf("usage %+v, system %q", reply.Usage, fake.Last().System)
			}
			messages := answered(t, user("hi"), reply.Message)
			reply, err = thread.Send(t.Context(), messages, model.Options{})
			apptest.Check(t, err)
			messages = append(answered(t, messages, reply.Message), user("again")...) // after an empty reply
			_, err = thread.Send(t.Context(), messages, model.Options{})
			apptest.Check(t, err)
			if !slices.ContainsFunc(fake.Last().Messages, func(m modeltest.Message) bool { return m.Images == 1 }) {
				t.Error("the image did not arrive")
			}

			thread.Rewind()
			_, err = thread.Send(t.Context(), messages, model.Options{})
			apptest.Check(t, err)
			sent := fake.Requests()
			if !bytes.HasPrefix(sent[2].Body, bytes.TrimSuffix(sent[0].Body, []byte("]}"))) || !bytes.Equal(sent[2].Body, sent[3].Body) {
				t.Error("the requests do not share their bytes")
			}
			for _, other := range apis {
				_, err = open(t, "other", modeltest.New(t, modeltest.Script()).Provider(other)).Send(t.Context(), messages, model.Options{})
				apptest.Check(t, err)
			}
		})
	}
}

func TestAModelsSlipsDoNotPoisonAnyAPI(t *testing.T) {
	slips := provider.ChatMessage{Role: provider.RoleAssistant, Text: " \n", Calls: []provider.ToolCall{
		{ID: "functions.read:0", Name: "read", Arguments: `{"path": "a`},
		{ID: strings.Repeat("x", 90), Name: "no such.tool", Arguments: `[1]`},
	}}
	for _, api := range apis {
		_, err := open(t, "fake", modeltest.New(t, modeltest.Script()).Provider(api)).Send(t.Context(), answered(t, user("hi"), slips), model.Options{})
		apptest.Check(t, err)
	}
}

// complaints collects what a fake would fail a test with.
type complaints struct {
	testing.TB
	heard chan string
}

func (c complaints) Errorf(format string, args ...any) { c.heard <- fmt.Sprintf(format, args...) }

func TestTheFakesRefuseWhatTheServicesRefuse(t *testing.T) {
	for _, api := range apis {
		thinking := modeltest.Use("read", `{}`)
		thinking.Think = true
		tb := complaints{t, make(chan string, 1)}
		thread := open(t, "fake", modeltest.New(tb, modeltest.Script(thinking)).Provider(api))
		reply, err := thread.Send(t.Context(), user("hi"), model.Options{})
		apptest.Check(t, err)
		unsigned := reply.Message
		unsigned.Native = nil
		damaged := user("look")
		damaged[0].Images = []tool.Content{{MIMEType: "image/png", Data: []byte("no image")}}
		for want, messages := range map[string][]provider.ChatMessage{
			"have no results": append(user("hi"), reply.Message, user("more")[0]),
			"reasoning":       answered(t, user("hi"), unsigned),
			"image":           damaged,
		} {
			thread.Rewind()
			if _, err := thread.Send(t.Context(), messages, model.Options{NeedImages: true}); err == nil {
				t.Fatalf("%s took a request with a fault of: %s", api, want)
			}
			apptest.Contains(t, <-tb.heard, want)
		}
	}
}

func TestTemporaryFailuresAreRetriedAndOthersAreNot(t *testing.T) {
	for _, api := range apis {
		for name, failure := range map[string]modeltest.Answer{
			"429": {Status: 429}, "529": {Status: 529}, "late error": {Text: "half", Error: "Overloaded"}, "cut": {Text: "half", Cut: true},
			"final 400": {Status: 400, Error: "bad"}, "final quota": {Status: 429, Error: "insufficient_quota"},
		} {
			t.Run(api+" "+name, func(t *testing.T) {
				t.Parallel()
				fake := modeltest.New(t, modeltest.Script(failure))
				reply, err := open(t, "fake", fake.Provider(api)).Send(t.Context(), user("hi"), model.Options{Retries: 1})
				if final := strings.HasPrefix(name, "final"); final != (err != nil) || !final && reply.Message.Text != "done" {
					t.Fatalf("got %+v, %v", reply, err)
				}
			})
		}
	}
}

func TestOverflowIsRecognised(t *testing.T) {
	for _, api := range apis {
		fake := modeltest.New(t, modeltest.Script())
		fake.Window = 10
		if _, err := open(t, "fake", fake.Provider(api)).Send(t.Context(), user("hi"), model.Options{}); err == nil || !model.Overflow(err) {
			t.Errorf("%s: %v", api, err)
		}
	}
}

func serve(tb testing.TB, handler http.HandlerFunc) *model.Thread {
	server := httptest.NewServer(handler)
	tb.Cleanup(server.Close)
	return open(tb, "fake", `{baseUrl: "`+server.URL+`", models: [{id: "m"}]}`)
}

func TestQuirksOfCompatibleServers(t *testing.T) {
	stream := func(deltas ...string) (body string) {
		for _, delta := range deltas {
			body += `data: {"choices":[{"delta":{"tool_calls":[` + delta + `]}}]}` + "\n\n"
		}
		return body + "data: [DONE]"
	}
	for name, body := range map[string]string{
		"no index":     stream(`{"id":"1","function":{"name":"a","arguments":"{\"x\""}}`, `{"function":{"arguments":":1}"}}`, `{"id":"2","function":{"name":"b","arguments":""}}`),
		"one index":    stream(`{"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\":1}"}}`, `{"index":0,"id":"2","function":{"name":"b"}}`),
		"no ids":       stream(`{"function":{"name":"a","arguments":{"x":1}}},{"function":{"name":"b","arguments":null}}`),
		"one id":       stream(`{"index":0,"id":"c","function":{"name":"a","arguments":"{\"x\":1}"}}`, `{"index":1,"id":"c","function":{"name":"b"}}`),
		"name repeats": stream(`{"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\""}}`, `{"index":0,"function":{"name":"a","arguments":":1}"}}`, `{"index":1,"function":{"name":"b"}}`),
		"no stream":    "{\"choices\":[{\"finish_reason\":\"stop\",\n\n" + `"message":{"content":null,"tool_calls":[{"id":"1","function":{"name":"a","arguments":"{\"x\":1}"}},{"id":"2","function":{"name":"b"}}]}}]}`,
	} {
		reply, err := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", cmp.Or(map[byte]string{'{': "application/json"}[body[0]], "text/event-stream"))
			fmt.Fprint(w, body)
		}).Send(t.Context(), user("hi"), model.Options{})
		calls := reply.Message.Calls
		if err != nil || len(calls) != 2 || calls[0].Name+calls[0].Arguments+calls[1].Name+calls[1].Arguments != `a{"x":1}b{}` || calls[0].ID == calls[1].ID {
			t.Errorf("%s: %+v, %v", name, calls, err)
		}
	}
}

func TestASilentServerIsGivenUp(t *testing.T) {
	fake := modeltest.New(t, func(request modeltest.Request) modeltest.Answer {
		<-request.Context.Done()
		return modeltest.Say("late")
	})
	thread := open(t, "fake", fake.Provider(model.Completions))
	thread.Silence = 50 * time.Millisecond
	_, err := thread.Send(t.Context(), user("hi"), model.Options{})
	apptest.Contains(t, fmt.Sprint(err), "sent nothing for 50ms")
}

func TestResolve(t *testing.T) {
	for _, test := range []struct{ config, env, ref, want string }{
		{"", "A=b", "", "no model is set up"},
		{"", "OPENAI_API_KEY=k", "", "openai/gpt-5.5 openai-responses https://api.openai.com/v1 k"},
		{"", "ANTHROPIC_API_KEY=k", "claude-x", "anthropic/claude-x anthropic-messages"},
		{"", "GOOGLE_API_KEY=k", "", "google-generative-ai"},
		{"", "OPENROUTER_API_KEY=k", "openrouter/a/b", "openrouter/a/b openai-completions"},
		{"", "OPENAI_BASE_URL=http://local.test/v1/", "openai/x", "openai/x openai-completions http://local.test/v1 "},
		{"", "A=b", "anthropic/x", "set ANTHROPIC_API_KEY"},
		{"", "A=b", "nobody/x", `no model provider "nobody"`},
		{`{models: {mode: "replace"}}`, "OPENAI_API_KEY=k", "", "no model is set up"},
		{`{agents: {defaults: {model: "quick", models: {"ollama/q": {alias: "Quick"}}}}}`, "A=b", "", "ollama/q"},
		{`{models: {providers: {p: {baseUrl: "http://p.test", api: "ollama", apiKey: "P_KEY", models: [{id: "q"}]}}}}`, "P_KEY=k", "", "p/q openai-completions http://p.test/v1 k"},
		{`{models: {providers: {p: {baseUrl: "http://p.test", api: "github-copilot"}}}}`, "A=b", "p/q", `the API "github-copilot"`},
	} {
		rig := apptest.New(t, test.config, test.env)
		target, err := rig.App.Models.Resolve(rig.App.Config(), "", test.ref)
		got := strings.Join([]string{target.Ref(), target.API, target.BaseURL, target.Key}, " ")
		if err != nil {
			got = err.Error()
		}
		apptest.Contains(t, got, test.want)
	}
}

// BenchmarkCallAtTurn1000 compares a request late in a conversation with posting as many ready bytes.
func BenchmarkCallAtTurn1000(b *testing.B) {
	var size int64
	thread := serve(b, func(w http.ResponseWriter, r *http.Request) {
		size, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}]}`+"\n\n")
	})
	var messages []provider.ChatMessage
	for i := range 1000 {
		call := provider.ToolCall{ID: fmt.Sprint("c", i), Name: "read", Arguments: `{"path":"a"}`}
		messages = append(messages, provider.ChatMessage{Role: provider.RoleAssistant, Calls: []provider.ToolCall{call}},
			provider.ChatMessage{Role: provider.RoleTool, CallID: call.ID, Text: strings.Repeat("a line of a file\n", 100)})
	}
	b.Run("thread", func(b *testing.B) {
		for b.Loop() {
			messages = append(messages, user("more")...)
			_, err := thread.Send(b.Context(), messages, model.Options{})
			apptest.Check(b, err)
		}
	})
	b.Run("bytes alone", func(b *testing.B) {
		body := make([]byte, size)
		for b.Loop() {
			response, err := http.Post(thread.BaseURL, "application/json", bytes.NewReader(body)) //nolint:noctx // it is the bare floor
			apptest.Check(b, err)
			_, err = io.Copy(io.Discard, response.Body)
			apptest.Check(b, cmp.Or(err, response.Body.Close()))
		}
	})
}

func TestCompatibleServersGetTheirReasoningBack(t *testing.T) {
	bodies := make(chan string, 2)
	thread := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		for _, delta := range []string{
			`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"one "}]}`,
			`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"two","signature":"s"}]}`,
			`{"tool_calls":[{"id":"c","function":{"name":"a"},"extra_content":{"google":{"thought_signature":"g"}}}]}`,
		} {
			fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s}]}\n\n", delta)
		}
		fmt.Fprint(w, "data: [DONE]\n\n")
	})
	thread.ID = "deepseek-x"
	reply, err := thread.Send(t.Context(), user("hi"), model.Options{})
	apptest.Check(t, err)
	_, err = thread.Send(t.Context(), answered(t, user("hi"), reply.Message), model.Options{})
	apptest.Check(t, err)
	<-bodies
	apptest.Contains(t, <-bodies, `[{"index":0,"signature":"s","text":"one two","type":"reasoning.text"}]`, `"thought_signature":"g"`, `"reasoning_content":""`)
}
