package gateway_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chela/chela/internal/app"
	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/internal/gateway"
)

// BenchmarkInvoke makes uncached web_fetch calls from 16 clients, and reports what the calls left behind.
// The gateway runs in this process, so that it can be profiled; the time includes the clients' and the site's.
func BenchmarkInvoke(b *testing.B) {
	page := "<title>Page</title><article><h1>Page</h1>" + strings.Repeat("<p>This paragraph says a few things, at some length, about its subject.</p>", 10)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprint(w, page)
	}))
	defer site.Close()
	dirs := NewDirs(b, `{gateway: {auth: {token: "token"}}, tools: {web: {fetch: {ssrfPolicy: {allowedHostnames: ["127.0.0.1"]}}}}}`)
	ready := make(chan struct{})
	options := gateway.Options{Ready: func(*app.App, daemon.Record) { close(ready) }}
	options.Origin = config.Origin{Environ: dirs.Environ()}
	ctx, stop := context.WithCancel(b.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() {
		if _, err := gateway.Run(ctx, options); err != nil {
			panic(err)
		}
	})
	<-ready
	record, _ := daemon.Find(dirs.Home)

	client, visits := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}, atomic.Int64{}
	var clients sync.WaitGroup
	b.ResetTimer()
	for range 16 {
		clients.Go(func() {
			for visit := visits.Add(1); visit <= int64(b.N); visit = visits.Add(1) {
				body := fmt.Sprintf(`{"tool": "web_fetch", "args": {"url": "%s/?%d"}}`, site.URL, visit)
				request, _ := http.NewRequest(http.MethodPost, record.URL+"/tools/invoke", strings.NewReader(body))
				request.Header.Set("Authorization", "Bearer token")
				response, err := client.Do(request)
				if err != nil || response.StatusCode != http.StatusOK {
					b.Error(response, err)
					return
				}
				_, _ = io.Copy(io.Discard, response.Body) // so that the connection is used again
				response.Body.Close()
			}
		})
	}
	clients.Wait()
	b.StopTimer()
	status, err := record.Status(ctx, daemon.OpStatus)
	Check(b, err)
	b.ReportMetric(float64(status.HeapBytes)/1e6, "heap-MB")
	b.ReportMetric(float64(status.Goroutines), "goroutines")
	b.ReportMetric(float64(status.Descriptors), "descriptors")
}
