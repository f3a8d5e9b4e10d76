package output

import (
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/chela/chela/internal/text"
)

// Decoding returns a writer that passes UTF-8 on and decodes other lines from a
// legacy encoding. One command often mixes programs that print either.
func Decoding(to io.Writer, legacy encoding.Encoding) io.Writer {
	return &decoder{to: to, legacy: legacy.NewDecoder()}
}

type decoder struct {
	to     io.Writer
	legacy *encoding.Decoder
	held   []byte // the start of a character whose rest has not come yet
	inLine bool   // the unfinished line is known to be legacy
}

func (d *decoder) Write(p []byte) (int, error) {
	var out []byte
	input := append(d.held, p...) //nolint:gocritic // held is replaced below
	d.held = nil
	for line := range bytes.Lines(input) {
		ended := line[len(line)-1] == '\n'
		whole := line[:len(text.WholeRunes(string(line)))]
		used := len(whole)
		if d.inLine = d.inLine || !utf8.Valid(whole); d.inLine {
			decoded := make([]byte, 3*len(line))
			var size int
			size, used, _ = d.legacy.Transform(decoded, line, ended) // it stops before a cut character
			whole = decoded[:size]
		}
		out, d.held, d.inLine = append(out, whole...), bytes.Clone(line[used:]), d.inLine && !ended
	}
	_, err := d.to.Write(out)
	return len(p), err
}
