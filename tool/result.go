package tool

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Content is one block of a result: text, an image or audio.
type Content struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	Data     []byte `json:"data,omitempty"`
	MIMEType string `json:"mimeType,omitempty"`
}

// Result is what a call gives back.
type Result struct {
	// Content is for the model, and must be complete without Details.
	Content []Content `json:"content"`
	// Details is for programs. It encodes as a JSON object.
	Details any  `json:"details"`
	IsError bool `json:"isError"`
	// Code is set when the call ended in an error instead of a result of the tool's own.
	Code Code `json:"-"`
	// Untrusted says that Content holds text from outside, such as a web page.
	Untrusted bool `json:"-"`
}

// Text makes a result of one text block.
func Text(text string) Result {
	return Result{Content: []Content{{Type: "text", Text: text}}}
}

// Textf makes a result of one formatted text block.
func Textf(format string, args ...any) Result { return Text(fmt.Sprintf(format, args...)) }

// WithDetails returns the result with its details set.
func (r Result) WithDetails(details any) Result {
	r.Details = details
	return r
}

// WithMedia returns the result with an image or audio block added.
func (r Result) WithMedia(mimeType string, data []byte) Result {
	kind, _, _ := strings.Cut(mimeType, "/")
	r.Content = append(r.Content, Content{Type: kind, Data: data, MIMEType: mimeType})
	return r
}

// Text joins the result's text blocks.
func (r Result) Text() string {
	var blocks []string
	for _, block := range r.Content {
		if block.Type == "text" {
			blocks = append(blocks, block.Text)
		}
	}
	return strings.Join(blocks, "\n")
}

// Err returns a failed result as an *Error, and nil for any other.
func (r Result) Err() error {
	if !r.IsError {
		return nil
	}
	return &Error{Code: cmp.Or(r.Code, Failed), Err: errors.New(r.Text()), Untrusted: r.Untrusted}
}

// Code is a stable name for a kind of failure.
type Code string

// The kinds of failure.
const (
	BadArguments  Code = "bad_arguments"  // the arguments do not fit the schema
	Invalid       Code = "invalid"        // they fit, but ask for something impossible
	UnknownTool   Code = "unknown_tool"   // no tool has that name
	NotOffered    Code = "not_offered"    // policy or setup keeps the tool from this caller
	Denied        Code = "denied"         // the tool is offered, but this call is refused
	NeedsApproval Code = "needs_approval" // the call needs a yes that nobody gave
	NotFound      Code = "not_found"      // what the call names does not exist
	Ambiguous     Code = "ambiguous"      // the call could mean several things
	Conflict      Code = "conflict"       // the call would destroy something newer
	TooLarge      Code = "too_large"      // a stated limit was passed
	Unavailable   Code = "unavailable"    // something that the tool needs is missing or down
	Timeout       Code = "timeout"        // time ran out
	Canceled      Code = "canceled"       // the caller gave up
	Failed        Code = "failed"         // anything else
)

// Error is a failure with a code. Its text is the model's next prompt: it says
// what failed, what changed and what to try.
type Error struct {
	Code Code
	Err  error
	// Details adds fields to the result's details.
	Details map[string]any
	// Untrusted says that the text holds some from outside, such as an error page.
	Untrusted bool
}

// Errorf formats an error like fmt.Errorf and gives it a code.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// CodeOf returns the code of an error; one without a code is Failed.
func CodeOf(err error) Code {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return Failed
}
