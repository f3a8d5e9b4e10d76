package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Escape is the Escape key, and the start of most other keys' sequences.
const Escape = "\x1b"

// The modifiers, as xterm adds them up.
const (
	shift = 1 << iota
	alt
	ctrl
)

// Key returns the bytes of one key press: a name such as "enter" or "f5", or a
// character, after any of the prefixes C-, M- and S-, or ^x. Any other token is typed as text.
func Key(token string, modes Modes) string {
	name := strings.TrimSpace(token)
	if len(name) == 2 && name[0] == '^' {
		name = "c-" + name[1:]
	}
	name, modifiers := cutModifiers(name)
	if bytes, ok := named(strings.ToLower(name), modifiers, modes); ok {
		return bytes
	}
	if utf8.RuneCountInString(name) != 1 {
		return token
	}
	if lower := name >= "a" && name <= "z"; lower && modifiers&shift != 0 {
		name = strings.ToUpper(name)
	}
	if modifiers&ctrl != 0 {
		name = control(name)
	}
	return withAlt(name, modifiers)
}

func cutModifiers(name string) (key string, modifiers int) {
	for {
		at := strings.IndexAny(name, "-+")
		if at < 0 || at == len(name)-1 {
			return name, modifiers
		}
		switch strings.ToLower(strings.Replace(name[:at+1], "+", "-", 1)) {
		case "c-", "ctrl-", "control-":
			modifiers |= ctrl
		case "m-", "alt-", "meta-":
			modifiers |= alt
		case "s-", "shift-":
			modifiers |= shift
		default:
			return name, modifiers
		}
		if at == 1 && name[at] == '+' { // "c++" and "s+1" are text
			return "", 0
		}
		name = name[at+1:]
	}
}

func control(character string) string {
	c := character[0]
	switch {
	case c == '?':
		return "\x7f"
	case c >= 'a' && c <= 'z', c >= '@' && c <= '_':
		return string(rune(c & 31))
	}
	return character
}

func withAlt(bytes string, modifiers int) string {
	if modifiers&alt != 0 {
		return Escape + bytes
	}
	return bytes
}

func named(name string, modifiers int, modes Modes) (string, bool) {
	if name == "tab" && modifiers&shift != 0 {
		name = "btab"
	}
	number, letter := navigation(name)
	switch {
	case letter != "" && modifiers != 0:
		return fmt.Sprintf("%s[1;%d%s", Escape, modifiers+1, letter), true
	case letter != "" && modes.ApplicationCursor:
		return Escape + "O" + letter, true
	case number != 0 && modifiers != 0:
		return fmt.Sprintf("%s[%d;%d~", Escape, number, modifiers+1), true
	case number != 0:
		return fmt.Sprintf("%s[%d~", Escape, number), true
	case letter != "":
		return Escape + "[" + letter, true
	}
	bytes := plainKey(name)
	return withAlt(bytes, modifiers), bytes != ""
}

// navigation returns the number and the final letter by which a movement key is spelled.
func navigation(name string) (number int, letter string) {
	switch strings.TrimPrefix(name, "arrow") {
	case "up":
		return 0, "A"
	case "down":
		return 0, "B"
	case "right":
		return 0, "C"
	case "left":
		return 0, "D"
	case "home":
		return 1, "H"
	case "insert", "ic":
		return 2, ""
	case "delete", "del", "dc":
		return 3, ""
	case "end":
		return 4, "F"
	case "pageup", "pgup", "ppage":
		return 5, ""
	case "pagedown", "pgdn", "npage":
		return 6, ""
	}
	return 0, ""
}

func plainKey(name string) string {
	switch name {
	case "enter", "return":
		return "\r"
	case "tab":
		return "\t"
	case "escape", "esc":
		return Escape
	case "space":
		return " "
	case "backspace", "bspace":
		return "\x7f"
	case "btab":
		return Escape + "[Z"
	case "kpenter":
		return Escape + "OM"
	}
	if key, ok := strings.CutPrefix(name, "kp"); ok && len(key) == 1 {
		if i := strings.Index("0123456789/*-+.", key); i >= 0 {
			return Escape + "O" + "pqrstuvwxyojmkn"[i:i+1]
		}
	}
	for i, code := range [...]string{"OP", "OQ", "OR", "OS", "[15~", "[17~", "[18~", "[19~", "[20~", "[21~", "[23~", "[24~"} {
		if name == "f"+strconv.Itoa(i+1) {
			return Escape + code
		}
	}
	return ""
}

// Hex returns the bytes that entries such as "1b" or "0x0d" stand for.
func Hex(entries []string) (string, error) {
	var bytes []byte
	for _, entry := range entries {
		digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(entry)), "0x")
		value, err := strconv.ParseUint(digits, 16, 8)
		if err != nil || len(digits) > 2 {
			return "", fmt.Errorf("%q is not one byte in hex, such as 1b", entry)
		}
		bytes = append(bytes, byte(value))
	}
	return string(bytes), nil
}
