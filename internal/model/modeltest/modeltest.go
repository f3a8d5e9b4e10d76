// Package modeltest is a scripted model for tests. It speaks all four APIs, and refuses what the real services refuse.
//
//	fake := modeltest.New(t, modeltest.Script(modeltest.Use("read", `{"path":"a"}`), modeltest.Say("done")))
//	rig := apptest.New(t, "{"+fake.Config()+"}")
package modeltest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Key is the API key that the fake wants.
const Key = "fake-model-key-0123456789"

// Request is what the model was asked, whichever API carried it.
type Request struct {
	// Context ends when the client hangs up. An answer that waits must watch it.
	Context  context.Context //nolint:containedctx // it is the request's own
	Model    string
	System   string
	Tools    []string
	Messages []Message
	Body     []byte
}

// Message is one message of a request. Role is user, assistant or tool.
type Message struct {
	Role   string
	Text   string
	Images int
	Calls  []Call
	CallID string
}

// Last returns the latest message.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// Text joins the texts of all messages.
func (r Request) Text() string {
	var all strings.Builder
	for _, message := range r.Messages {
		all.WriteString(message.Text + "\n")
	}
	return all.String()
}

// Call is a tool call. The fake gives it an id if it has none.
type Call struct{ ID, Name, Args string }

// Answer is what the model does with a request.
type Answer struct {
	Text  string
	Calls []Call
	// Think adds signed reasoning, which the fake then wants back.
	Think bool
	// Truncated ends the reply at the output limit.
	Truncated bool
	// Status, if set, refuses the request, with Error as the reason. The fake asks for a retry at once.
	Status int
	// Error without Status is a failure in the middle of the stream.
	Error string
	// Cut ends the stream before its last events.
	Cut bool
}

// Say answers with text.
func Say(text string) Answer { return Answer{Text: text} }

// Use answers with one call. args is JSON text, or a value to encode.
func Use(name string, args any) Answer { return Answer{}.And(name, args) }

// And adds another call to the same reply.
func (a Answer) And(name string, args any) Answer {
	encoded, isText := args.(string)
	if !isText {
		encoded = encode(args)
	}
	a.Calls = append(slices.Clone(a.Calls), Call{Name: name, Args: encoded})
	return a
}

// Script gives the answers in order, and "done" from then on.
func Script(answers ...Answer) func(Request) Answer {
	var next atomic.Int64
	return func(Request) Answer {
		if i := int(next.Add(1)) - 1; i < len(answers) {
			return answers[i]
		}
		return Say("done")
	}
}

// Server is the fake.
type Server struct {
	URL string
	// Window, if set before use, is how many tokens a request may hold, at four bytes each.
	Window int

	tb     testing.TB
	answer func(Request) Answer
	serial atomic.Int64
	// signed holds the ids of calls that came with reasoning.
	signed sync.Map

	mu       sync.Mutex
	requests []Request
}

// New starts a fake that stops with the test. answer may be called concurrently.
// A request that the real service would refuse fails the test.
func New(tb testing.TB, answer func(Request) Answer) *Server {
	tb.Helper()
	s := &Server{tb: tb, answer: answer}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	tb.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	s.URL = server.URL
	return s
}

// Config returns the models member of a config, which makes fake/m the default model, over Chat Completions.
func (s *Server) Config() string {
	return "models: {providers: {fake: " + s.Provider("openai-completions") + "}}"
}

// Provider returns an entry for models.providers that speaks an API and lists the model m.
func (s *Server) Provider(api string) string {
	path := map[string]string{"openai-completions": "/v1", "openai-responses": "/v1", "google-generative-ai": "/v1beta"}[api]
	return fmt.Sprintf(`{baseUrl: %q, api: %q, apiKey: %q, models: [{id: "m", contextWindow: %d, cost: {input: 2, output: 10}}]}`,
		s.URL+path, api, Key, cmp.Or(s.Window, 1_000_000))
}

// Requests returns the valid requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Last returns the latest valid request.
func (s *Server) Last() Request {
	s.tb.Helper()
	all := s.Requests()
	if len(all) == 0 {
		s.tb.Fatal("the model has had no request")
	}
	return all[len(all)-1]
}

// api is one vendor's side of the wire.
type api struct {
	key string
	// parse panics with a refusal.
	parse    func(*Server, node) Request
	stream   func(answer Answer, inputTokens int) []any
	failure  func(message string) any
	overflow string
}

func apiOf(r *http.Request) (api, bool) {
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch path := r.URL.Path; {
	case path == "/v1/chat/completions":
		return api{bearer, parseCompletions, streamCompletions, openAIFailure, "This model's maximum context length is exceeded"}, true
	case path == "/v1/responses":
		return api{bearer, parseResponses, streamResponses, responsesFailure, "Your input exceeds the context window of this model"}, true
	case path == "/v1/messages" && r.Header.Get("Anthropic-Version") == "2023-06-01":
		return api{r.Header.Get("X-Api-Key"), parseAnthropic, streamAnthropic, anthropicFailure, "prompt is too long"}, true
	case strings.HasPrefix(path, "/v1beta/models/") && strings.HasSuffix(path, ":streamGenerateContent") && r.URL.RawQuery == "alt=sse":
		return api{r.Header.Get("X-Goog-Api-Key"), parseGemini, streamGemini, openAIFailure, "The input token count exceeds the maximum number of tokens allowed"}, true
	}
	return api{}, false
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	vendor, known := apiOf(r)
	body, err := io.ReadAll(r.Body)
	if !known || err != nil {
		http.NotFound(w, r)
		return
	}
	refuse := func(status int, message string) {
		w.Header().Set("Retry-After-Ms", "1")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, encode(vendor.failure(message))) // the client may have gone
	}
	request, err := s.check(vendor, body)
	switch {
	case vendor.key != Key:
		refuse(http.StatusUnauthorized, "Incorrect API key provided: "+vendor.key)
		return
	case err != nil:
		s.tb.Errorf("the model refused a request: %v\n%.3000s", err, body[max(0, len(body)-3000):])
		refuse(http.StatusBadRequest, err.Error())
		return
	case s.Window > 0 && len(body)/4 > s.Window:
		refuse(http.StatusBadRequest, vendor.overflow)
		return
	}
	request.Context, request.Body = r.Context(), body
	request.Model = cmp.Or(request.Model, strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/v1beta/models/"), ":streamGenerateContent"))
	s.mu.Lock()
	s.requests = append(s.requests, request)
	s.mu.Unlock()
	answer := s.number(s.answer(request))
	if answer.Status != 0 {
		refuse(answer.Status, answer.Error)
		return
	}
	events := vendor.stream(answer, len(body)/4)
	if answer.Cut || answer.Error != "" {
		events = events[:2]
	}
	if answer.Error != "" {
		events = append(events, vendor.failure(answer.Error))
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		data, isText := event.(string)
		if !isText {
			data = encode(event)
		}
		fmt.Fprintf(w, ": comment\r\ndata: %s\r\n\r\n", data)
	}
}

func (s *Server) number(answer Answer) Answer {
	answer.Calls = slices.Clone(answer.Calls)
	for i := range answer.Calls {
		answer.Calls[i].ID = cmp.Or(answer.Calls[i].ID, fmt.Sprintf("call_%p_%d", s, s.serial.Add(1)))
	}
	if answer.Think && len(answer.Calls) > 0 {
		s.signed.Store(answer.Calls[0].ID, true)
	}
	return answer
}

func encode(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}
