package text

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/gogs/chardet"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Encoding says how a file's bytes stand for text.
type Encoding struct {
	// Name is the encoding's usual label, such as "utf-8" or "gb18030".
	Name string
	// BOM is the byte order mark that the file starts with, if any.
	BOM string
	// Guessed says that the detector was unsure: the bytes could be another encoding.
	Guessed bool
	// Codec is nil for UTF-8, whose bytes are used as they are.
	Codec encoding.Encoding
}

// UTF8 is plain UTF-8 without a byte order mark.
func UTF8() Encoding { return Encoding{Name: "utf-8"} }

// Named returns the encoding that has this label.
func Named(label string) (Encoding, error) {
	codec, err := htmlindex.Get(label)
	if err != nil {
		codec, err = htmlindex.Get(strings.NewReplacer("-", "", "_", "").Replace(label)) // latin-1
	}
	if err != nil || codec == encoding.Replacement {
		return Encoding{}, fmt.Errorf("unknown encoding %q; use a name such as utf-8, utf-16le, gbk, big5, shift_jis, euc-kr or windows-1252", label)
	}
	if codec == unicode.UTF8 {
		return UTF8(), nil
	}
	name, err := htmlindex.Name(codec)
	return Encoding{Name: name, Codec: codec}, err
}

// Marked returns the encoding that a byte order mark at the start of data declares.
func Marked(data []byte) (Encoding, bool) {
	for _, marked := range []Encoding{
		{Name: "utf-8", BOM: "\xef\xbb\xbf"},
		{Name: "utf-32le", BOM: "\xff\xfe\x00\x00", Codec: utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
		{Name: "utf-32be", BOM: "\x00\x00\xfe\xff", Codec: utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
		{Name: "utf-16le", BOM: "\xff\xfe", Codec: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
		{Name: "utf-16be", BOM: "\xfe\xff", Codec: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
	} {
		if bytes.HasPrefix(data, []byte(marked.BOM)) {
			return marked, true
		}
	}
	return Encoding{}, false
}

const (
	detectorSample = 16 << 10
	sureConfidence = 80
)

// Detect finds the encoding of data: by its byte order mark, else by the caller's
// label if there is one, else by the bytes themselves.
func Detect(data []byte, label string) (Encoding, error) {
	if marked, ok := Marked(data); ok {
		return marked, nil
	}
	if label != "" {
		return Named(label)
	}
	if utf8.Valid(data) {
		return UTF8(), nil
	}
	// The detector learns nothing from a long ASCII start.
	start := max(0, bytes.IndexFunc(data, func(r rune) bool { return r >= utf8.RuneSelf })-detectorSample/8)
	found, err := chardet.NewTextDetector().DetectBest(data[start:min(len(data), start+detectorSample)])
	if err == nil {
		if detected, err := Named(found.Charset); err == nil {
			detected.Guessed = found.Confidence < sureConfidence
			return detected, nil
		}
	}
	return Encoding{Name: "utf-8", Guessed: true}, nil
}

// Decode returns the text of data, less its byte order mark. UTF-8 is not repaired.
func (e Encoding) Decode(data []byte) string {
	data = bytes.TrimPrefix(data, []byte(e.BOM))
	if e.Codec != nil {
		data, _ = e.Codec.NewDecoder().Bytes(data) // decoders replace what they cannot read
	}
	return string(data)
}

// Encode returns the bytes of s, with no byte order mark.
func (e Encoding) Encode(s string) (string, error) {
	if e.Codec == nil {
		return s, nil
	}
	encoded, err := e.Codec.NewEncoder().String(s)
	if err != nil {
		at := strings.IndexFunc(s, func(r rune) bool {
			_, err := e.Codec.NewEncoder().String(string(r))
			return err != nil
		})
		culprit, _ := utf8.DecodeRuneInString(s[max(at, 0):])
		return "", fmt.Errorf("%s cannot hold the character %q", e.Name, culprit)
	}
	return encoded, nil
}

// Decode returns the text of a file as people save it, whatever its encoding.
func Decode(data []byte) string {
	detected, _ := Detect(data, "") // only a label can be wrong
	return detected.Decode(data)
}
