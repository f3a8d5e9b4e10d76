package model

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/chela/chela/internal/rest"
)

const longestPause = time.Minute

// brokenError is a stream that did not reach its end.
type brokenError string

func (e brokenError) Error() string { return string(e) }

// streamError is a failure that a server reports after its status of 200.
type streamError struct{ body json.RawMessage }

func (e streamError) Error() string { return (&rest.StatusError{Body: e.body}).Message() }

// failureIn returns the error that a field of an event holds, or nil.
func failureIn(field json.RawMessage) error {
	if len(field) == 0 || string(field) == "null" {
		return nil
	}
	return streamError{slices.Clone(field)}
}

// mentions reports whether the server's own account of a failure holds one of the phrases.
func mentions(err error, phrases ...string) bool {
	said := err.Error()
	if status, ok := errors.AsType[*rest.StatusError](err); ok {
		said = string(status.Body)
	} else if late, ok := errors.AsType[streamError](err); ok {
		said = string(late.body)
	}
	said = strings.ToLower(said)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(said, phrase) })
}

func statusOf(err error) int {
	if status, ok := errors.AsType[*rest.StatusError](err); ok {
		return status.Status
	}
	return 0
}

func temporary(err error) bool {
	_, broken := errors.AsType[brokenError](err)
	_, late := errors.AsType[streamError](err)
	return (broken || late || rest.Temporary(err)) && !Overflow(err) && !mentions(err, "insufficient_quota", "invalid_request", "invalid_prompt")
}

// Overflow reports whether a request failed because it was too long for the model.
func Overflow(err error) bool {
	return statusOf(err) == http.StatusRequestEntityTooLarge || statusOf(err) != http.StatusTooManyRequests && mentions(err,
		"context_length_exceeded", "context length", "context window", "context size", "prompt is too long",
		"maximum prompt length", "exceeds the maximum number of tokens", "exceeded model token limit")
}

func refusesImages(err error) bool {
	return statusOf(err) != 0 && statusOf(err) != http.StatusTooManyRequests && mentions(err, "image", "multimodal", "vision")
}

// pause waits before a retry, and reports false if the wait would be too long.
func pause(ctx context.Context, err error, attempt int) bool {
	wait := 500 * time.Millisecond << min(attempt, 5)
	wait -= rand.N(wait / 4)
	if status, ok := errors.AsType[*rest.StatusError](err); ok && status.RetryAfter > 0 {
		wait = status.RetryAfter
	}
	if wait > longestPause {
		return false
	}
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}
