package model

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/chela/chela/internal/text"
)

// maxReply bounds one reply on the wire.
const maxReply = 64 << 20

// readEvents gives the data of each server-sent event to handle. A server that
// ignored the wish for a stream has its JSON body taken as the only event.
func readEvents(response *http.Response, handle func([]byte) error, alive func(last bool)) error {
	body := &io.LimitedReader{R: response.Body, N: maxReply}
	kind := response.Header.Get("Content-Type")
	if strings.HasPrefix(kind, "text/html") {
		return fmt.Errorf("%s answered with a web page: check the provider's baseUrl", response.Request.URL.Host)
	}
	var data []byte
	dispatch := func() (err error) {
		if trimmed := bytes.TrimSpace(data); string(trimmed) == "[DONE]" {
			alive(true)
			err = handle(nil)
		} else if len(trimmed) > 0 {
			err = handle(trimmed)
		}
		data = data[:0]
		return err
	}
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxReply)
	for plain := strings.HasPrefix(kind, "application/json"); lines.Scan(); {
		alive(false)
		line, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		plain = plain && !isData
		if isData || plain {
			data = append(append(data, line...), '\n')
		} else if len(line) == 0 {
			if err := dispatch(); err != nil {
				return err
			}
		}
	}
	if body.N == 0 {
		return fmt.Errorf("the reply is over the limit of %s", text.Size(maxReply))
	}
	if err := lines.Err(); err != nil {
		return brokenError("the reply broke off: " + err.Error())
	}
	return dispatch()
}

// parse decodes an event. The nil event, which stands for [DONE], leaves the value as it is.
func parse(data []byte, into any) error {
	if data != nil && json.Unmarshal(data, into) != nil {
		return brokenError("the reply holds an event that makes no sense: " + text.Shorten(string(data), 200))
	}
	return nil
}
