package extract

import (
	"unicode"
	"unicode/utf8"
)

// Words and names are known to the model by their FNV-1a hashes.
const hashStart, hashPrime = 2166136261, 16777619

func mix(hash, value uint32) uint32 { return (hash ^ value) * hashPrime }

// appendNames appends the hashes of the words in class names: "postBody post_2" has post, body and post.
func appendNames(hashes []uint32, names []byte) []uint32 {
	hash, length, lower := uint32(hashStart), 0, false
	for i := 0; i <= len(names); i++ {
		var c byte
		if i < len(names) {
			c = names[i]
		}
		letter := c|0x20-'a' < 26
		if length > 0 && (!letter || lower && c < 'a') {
			if length > 1 {
				hashes = append(hashes, hash)
			}
			hash, length = hashStart, 0
		}
		if letter {
			hash, length, lower = mix(hash, uint32(c|0x20)), length+1, c >= 'a'
		}
	}
	return hashes
}

// tally counts what a stretch of text is made of.
type tally struct {
	words, capitals, digits, stops, commas, prices int32
	// last is its last character that is not a space.
	last rune
}

// count adds text to the tally, and appends its words' hashes. Case is ignored and all digits are alike.
func (t *tally) count(hashes []uint32, text []byte) []uint32 {
	hash, length := uint32(hashStart), 0
	for i := 0; i <= len(text); i++ {
		r := ' '
		if i < len(text) {
			r = rune(text[i])
		}
		if r >= 'a' && r <= 'z' { // most of any page
			hash, length, t.last = mix(hash, uint32(r)), length+1, r
			continue
		}
		if r >= utf8.RuneSelf {
			var size int
			r, size = utf8.DecodeRune(text[i:])
			i += size - 1
		}
		if r > ' ' {
			t.last = r
		}
		letter := t.classify(r, length == 0)
		if letter != 0 {
			hash, length = mix(hash, uint32(letter)), length+1
		}
		// In scripts that have no spaces, a word is about two characters.
		if length > 0 && (letter == 0 || length >= 2 && unspaced(letter)) {
			hashes, hash, length = append(hashes, hash), hashStart, 0
			t.words++
		}
	}
	return hashes
}

func unspaced(r rune) bool { return r >= 0x2e80 && r < 0xa000 || r >= 0xe00 && r < 0xf00 }

// classify counts one character, and returns its form in a word, or 0 if it ends words.
func (t *tally) classify(r rune, first bool) rune {
	switch {
	case r == ' ':
	case r >= '0' && r <= '9':
		t.digits++
		return '0'
	case isStop(r):
		t.stops++
	case r == ',' || r == '，' || r == '、' || r == '،':
		t.commas++
	case r == '$' || r == '€' || r == '£' || r == '¥' || r == '₹':
		t.prices++
	case unicode.IsLetter(r) || r > unicode.MaxLatin1 && unicode.IsMark(r):
		if first && unicode.IsUpper(r) {
			t.capitals++
		}
		return unicode.ToLower(r)
	}
	return 0
}

func isStop(r rune) bool {
	return r == '.' || r == '!' || r == '?' || r == '。' || r == '！' || r == '？' || r == '।'
}
