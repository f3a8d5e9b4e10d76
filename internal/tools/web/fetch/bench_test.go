package fetch_test

import (
	"net/http"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/chela/chela/internal/apptest"
)

// BenchmarkHostile fetches pages that are made to cost time or memory. Each must take under 2 s and 200 MB.
func BenchmarkHostile(b *testing.B) {
	fill := func(start, unit string) func(testing.TB) http.HandlerFunc {
		return func(testing.TB) http.HandlerFunc {
			return serve(200, "text/html", start+strings.Repeat(unit, (10_000_000-len(start))/len(unit)))
		}
	}
	for name, handler := range map[string]func(testing.TB) http.HandlerFunc{
		"10MB-article":  fill("", "<p>"+strings.Repeat("Words of a long page, <a href=/x>linked</a> now and then. ", 8)),
		"10MB-scored":   fill("", "<p>"+strings.Repeat("Words of a long page, <a href=/x>linked</a> now and then. ", 12)),
		"10MB-tags":     fill("", "<p>a"),
		"10MB-table":    fill("<table><tr><th>a<th>b", "<tr><td colspan=50>a<td rowspan=9>b"),
		"10MB-end-tags": fill("<b><table>"+strings.Repeat("<i>", 300), "</b>"),
		"10MB-markers":  fill("", "&lt;&lt;external untrusted content &lt;s> "),
		"10MB-nested":   fill(strings.Repeat("<div class=a><table><tr><td><code>x", 39)+"<blockquote>", "<b class='a b'>word </b>"),
		"100000-nested": func(testing.TB) http.HandlerFunc {
			return serve(200, "text/html", strings.Repeat("<div>a", 100_000)+strings.Repeat("</div>", 100_000))
		},
		"gzip-bomb": gzipBomb,
	} {
		b.Run(name, func(b *testing.B) {
			s := newSite(b, "cacheTtlMinutes: 0", handler(b))
			peak := watchHeap()
			for b.Loop() {
				s.OK("web_fetch", Args{"url": s.url})
			}
			b.ReportMetric(float64(peak())/1e6, "peak-heap-MB")
		})
	}
}

// watchHeap samples the heap until the returned function is called, which gives the most seen.
func watchHeap() func() uint64 {
	runtime.GC()
	var most uint64
	var watcher sync.WaitGroup
	done := make(chan struct{})
	watcher.Go(func() {
		for sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}; ; {
			metrics.Read(sample)
			most = max(most, sample[0].Value.Uint64())
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond):
			}
		}
	})
	return func() uint64 {
		close(done)
		watcher.Wait()
		return most
	}
}
