// Package wire holds what the channels' protocols have in common.
package wire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/rest"
)

// Object is a JSON object.
type Object = map[string]any

// Given returns the members that are not their type's zero value. A pointer to a zero stays.
func Given(all Object) Object {
	given := Object{}
	for name, value := range all {
		if value != nil && !reflect.ValueOf(value).IsZero() {
			given[name] = value
		}
	}
	return given
}

// Text returns a string as it is, and anything else as JSON.
func Text(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	encoded, _ := json.Marshal(value) // plain values always encode
	return string(encoded)
}

// Query encodes the members that are given. A list of strings repeats its name.
func Query(all Object) string {
	query := url.Values{}
	for name, value := range Given(all) {
		if list, ok := value.([]string); ok {
			query[name] = list
		} else {
			query.Set(name, Text(value))
		}
	}
	return query.Encode()
}

// Path fills each %s with an id, which stays one segment whatever it holds.
func Path(format string, ids ...string) string {
	segments := make([]any, len(ids))
	for i, id := range ids {
		if segments[i] = url.PathEscape(id); strings.Trim(id, ".") == "" {
			segments[i] = "-"
		}
	}
	return fmt.Sprintf(format, segments...)
}

// Form is the request that uploads a file with the fields that are given.
func Form(fields Object, fileField string, file *channel.File) rest.Request {
	var body bytes.Buffer // which no write fails on
	form := multipart.NewWriter(&body)
	for name, value := range Given(fields) {
		_ = form.WriteField(name, Text(value))
	}
	part, _ := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition(fileField, file.Name)},
		"Content-Type":        {cmp.Or(file.MIMEType, "application/octet-stream")},
	})
	_, _ = part.Write(file.Data)
	_ = form.Close()
	return rest.Request{Body: body.Bytes(), ContentType: form.FormDataContentType(), Timeout: TransferTime}
}

// Escape writes the three characters of tags and entities as entities.
func Escape(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;")
}

// EscapeText is Escape for a markdown.Style.
func EscapeText(text string, _ markdown.Mark) string { return Escape(text) }

// TransferTime is how long a file may take.
const TransferTime = 4 * time.Minute

// Preparing judges the failure of a request that comes before the send itself: whatever became of it, nothing was sent.
func Preparing(err error) error {
	_, lost := errors.AsType[*rest.TransportError](err)
	status, answered := errors.AsType[*rest.StatusError](err)
	switch {
	case answered && status.Status >= http.StatusInternalServerError:
		return &channel.Error{Outcome: channel.Later, Err: err, Wait: status.RetryAfter}
	case lost, channel.Is(err, channel.Unknown):
		return channel.Fail(channel.Later, err)
	}
	return err
}

// Hosted refuses a file's URL unless it is on the API's own origin, or by HTTPS under one of the domains.
func Hosted(link, apiRoot string, domains ...string) error {
	file, err := url.Parse(link)
	root, rootErr := url.Parse(apiRoot)
	if err == nil && rootErr == nil && file.Scheme == root.Scheme && file.Host == root.Host {
		return nil
	}
	for _, domain := range domains {
		if err == nil && file.Scheme == "https" && strings.HasSuffix(file.Host, "."+domain) {
			return nil
		}
	}
	return errors.New("the file is not kept by the chat service itself")
}

// Client returns a client that goes through a proxy or, without one, as the variables say.
func Client(getenv func(string) string, proxy string) *rest.Client {
	if proxy == "" {
		return rest.New(getenv)
	}
	variables := map[string]string{"HTTPS_PROXY": proxy, "HTTP_PROXY": proxy}
	return rest.New(func(name string) string { return variables[name] })
}

// Repeat calls do at once and then at each interval, until the context ends.
func Repeat(ctx context.Context, every time.Duration, do func()) {
	for ctx.Err() == nil {
		do()
		select {
		case <-time.After(every):
		case <-ctx.Done():
		}
	}
}

// Showing keeps a sign up until the context ends. A request that was cut short could
// leave the sign there for good, so neither step ends with the context.
func Showing(ctx context.Context, show func(context.Context) (hide func(context.Context))) {
	briefly := func(step func(context.Context)) {
		own, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		step(own)
	}
	var hide func(context.Context)
	if briefly(func(own context.Context) { hide = show(own) }); hide != nil {
		<-ctx.Done()
		briefly(hide)
	}
}
