package shell

import (
	"bytes"
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/shell/output"
	"github.com/chela/chela/internal/tools/shell/terminal"
	"github.com/chela/chela/tool"
)

const (
	progressEvery = time.Second
	searchChunk   = 256 << 10
	searchOverlap = 4 << 10
	// recheckPause keeps a flood of output from turning a wait into a busy loop.
	recheckPause = 2 * time.Millisecond
)

// waiting says when a wait ends before the job does.
type waiting struct {
	// limit is the longest wait. A negative one has no end.
	limit time.Duration
	// until, if set, ends it when the output matches.
	until string
	// quiet, if set, ends it after that long without output.
	quiet time.Duration
	// firstOutput is how long the first output may take before quiet counts.
	firstOutput time.Duration
	// onlyForKeys lets quiet count only while the program waits for keys.
	onlyForKeys bool
}

// wait blocks as told, and reports whether the pattern matched.
func (j *job) wait(ctx context.Context, w waiting) (matched bool, err error) {
	var deadline <-chan time.Time
	if w.limit >= 0 {
		deadline = time.After(w.limit)
	}
	progress := time.NewTicker(progressEvery)
	defer progress.Stop()
	began, search := time.Now(), j.newSearch(w.until)
	for {
		s, changed := j.watch()
		if matched = search.found(); matched || s.exit != nil {
			return matched, nil
		}
		var calm <-chan time.Time
		if w.quiet > 0 {
			left := time.Until(began.Add(max(w.quiet, w.firstOutput)))
			if s.lastOutput.After(began) {
				left = time.Until(s.lastOutput.Add(w.quiet))
			}
			if left <= 0 && (!w.onlyForKeys || j.process.AwaitsKeys()) {
				return false, nil
			}
			calm = time.After(max(left, w.quiet/8))
		} else if w.until == "" {
			changed = nil
		}
		select {
		case <-j.done:
		case <-calm:
		case <-changed:
			time.Sleep(recheckPause)
		case <-progress.C:
			tool.CallerOf(ctx).Progress(j.lastLine())
		case <-deadline:
			return search.found(), nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}

func (j *job) lastLine() string {
	last := strings.TrimSpace(j.tail(200))
	if last = last[strings.LastIndexByte(last, '\n')+1:]; last == "" {
		return "running " + text.Shorten(j.command.Line, 80)
	}
	return last
}

// mark is a moment in a job's output. A pattern is sought in what came after the
// last input, so that an old prompt does not count but text printed before the wait does.
type mark struct {
	offset int64
	screen string
}

func (j *job) now() (at mark) {
	j.look(func(screen terminal.Screen) {
		at.offset, _ = j.log.Size()
		at.screen = screen.Text
	})
	return at
}

// search looks for a pattern in output as it comes.
type search struct {
	job     *job
	matches func(string) bool
	from    mark
}

func (j *job) newSearch(pattern string) *search {
	if pattern == "" {
		return nil
	}
	return &search{j, matcher(pattern), j.snapshot().mark}
}

// matcher takes a pattern both as a regular expression and as plain text, since
// prompts such as "$ " and "[y/N" are often given unescaped.
func matcher(pattern string) func(string) bool {
	expression, err := regexp.Compile("(?m)" + pattern)
	if err != nil || regexp.QuoteMeta(pattern) == pattern {
		return func(s string) bool { return strings.Contains(s, pattern) }
	}
	anchored := strings.Trim(pattern, "^$") == ""
	return func(s string) bool { return !anchored && expression.MatchString(s) || strings.Contains(s, pattern) }
}

func (s *search) found() (matched bool) {
	if s == nil {
		return false
	}
	s.job.look(func(screen terminal.Screen) {
		end, _ := s.job.log.Size()
		for more := true; more && !matched; {
			chunk, start := s.job.log.Read(s.from.offset, searchChunk)
			candidate := output.Clean(string(chunk))
			if more = len(chunk) > 0 && start+int64(len(chunk)) < end; !more {
				candidate += screen.Text
			}
			if !screen.Full {
				candidate = afterCommonStart(candidate, s.from.screen)
			}
			matched = s.matches(candidate)
			// What has been searched is passed, but for enough to catch a match that is still arriving.
			if passed := len(chunk) - searchOverlap; passed > len(s.from.screen) {
				s.from = mark{offset: start + int64(passed+bytes.IndexByte(chunk[passed:], '\n')+1)}
			} else if more {
				s.from = mark{offset: start + int64(len(chunk))}
			}
		}
	})
	return matched
}

func afterCommonStart(s, earlier string) string {
	shared := 0
	for shared < min(len(s), len(earlier)) && s[shared] == earlier[shared] {
		shared++
	}
	if shared < len(earlier) && earlier[shared] != ' ' { // that line was redrawn, so all of it is new
		shared = strings.LastIndexByte(s[:shared], '\n') + 1
	}
	return s[shared:]
}
