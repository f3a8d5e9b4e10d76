package wire

import (
	"bytes"
	"encoding/binary"
	"time"
)

// Voice is what services want to be told of a voice note.
type Voice struct {
	Length time.Duration
	// Levels are at most 256 rough measures of loudness, taken from the packets' sizes.
	Levels []byte
}

// VoiceOf reads Opus in Ogg (RFC 7845), and reports false for anything else.
func VoiceOf(data []byte) (voice Voice, ok bool) {
	const pageHeader, sampleRate = 27, 48_000
	var sizes []byte
	for page := 0; len(data) >= pageHeader && bytes.HasPrefix(data, []byte("OggS")); page++ {
		start := min(len(data), pageHeader+int(data[pageHeader-1]))
		segments, end := data[pageHeader:start], start
		for _, size := range segments {
			end += int(size)
		}
		if page == 0 && !bytes.HasPrefix(data[start:], []byte("OpusHead")) {
			return voice, false
		}
		if samples := int64(binary.LittleEndian.Uint64(data[6:])); samples > 0 { // the header pages have none
			voice.Length, sizes = time.Duration(samples*1000/sampleRate)*time.Millisecond, append(sizes, segments...)
		}
		data = data[min(end, len(data)):]
	}
	voice.Levels = make([]byte, min(len(sizes), 256))
	for i := range voice.Levels {
		voice.Levels[i] = sizes[i*len(sizes)/len(voice.Levels)]
	}
	return voice, voice.Length > 0
}
