package agent_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chela/chela/internal/agent"
	"github.com/chela/chela/internal/apptest"
)

// BenchmarkStep is one round of the loop: a request, a call of read, and the records of both.
func BenchmarkStep(b *testing.B) {
	const steps = 50
	var served atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		delta := `{"content":"done"}`
		if n := served.Add(1) % steps; n != 0 {
			delta = fmt.Sprintf(`{"tool_calls":[{"id":"c%d","function":{"name":"read","arguments":"{\"path\":\"a\",\"offset\":%[1]d}"}}]}`, n)
		}
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s}]}\n\ndata: [DONE]\n\n", delta)
	}))
	defer server.Close()
	r := apptest.New(b, `{models: {providers: {p: {baseUrl: "`+server.URL+`", models: [{id: "m"}]}}}}`)
	r.Put("a", strings.Repeat("a line of a small source file\n", 80))
	b.ReportAllocs()
	for b.Loop() {
		_, err := r.App.Agent.Run(b.Context(), agent.Turn{Text: "go"})
		apptest.Check(b, err)
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(served.Load()), "µs/step")
}
