package browser

import (
	"context"
	"runtime"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/chela/chela/internal/tools/browser/cdp"
	"github.com/chela/chela/tool"
)

// The modifiers, as the protocol adds them up.
const (
	alt = 1 << iota
	control
	meta
	shift
)

// namedKeys pairs each key's name with its legacy key code, which pages still read.
const namedKeys = "Backspace=8 Tab=9 Enter=13 Shift=16 Control=17 Alt=18 Escape=27 Space=32 PageUp=33 PageDown=34 End=35 Home=36 " +
	"ArrowLeft=37 ArrowUp=38 ArrowRight=39 ArrowDown=40 Insert=45 Delete=46 Meta=91 ContextMenu=93 " +
	"F1=112 F2=113 F3=114 F4=115 F5=116 F6=117 F7=118 F8=119 F9=120 F10=121 F11=122 F12=123"

func modifierBit(name string) int {
	switch strings.ToLower(name) {
	case "alt", "option":
		return alt
	case "control", "ctrl":
		return control
	case "meta", "cmd", "command":
		return meta
	case "shift":
		return shift
	case "controlormeta":
		if runtime.GOOS == "darwin" {
			return meta
		}
		return control
	}
	return 0
}

// keyEvent spells a press such as "Enter", "a" or "Control+Shift+ArrowLeft".
func keyEvent(press string) (cdp.Params, bool) {
	modifiers := 0
	for name, rest, ok := strings.Cut(press, "+"); ok && rest != "" && modifierBit(name) != 0; name, rest, ok = strings.Cut(press, "+") {
		modifiers, press = modifiers|modifierBit(name), rest
	}
	if usual, ok := map[string]string{"\n": "Enter", "return": "Enter", "esc": "Escape", " ": "Space", "\t": "Tab"}[strings.ToLower(press)]; ok {
		press = usual
	}
	event, typed := cdp.Params{"modifiers": modifiers}, ""
	for entry := range strings.FieldsSeq(namedKeys) {
		if name, digits, _ := strings.Cut(entry, "="); strings.EqualFold(name, press) || strings.EqualFold(name, "Arrow"+press) {
			event["windowsVirtualKeyCode"], _ = strconv.Atoi(digits)
			event["key"], event["code"], typed = strings.Replace(name, "Space", " ", 1), name, map[string]string{"Enter": "\r", "Space": " "}[name]
		}
	}
	if character, size := utf8.DecodeRuneInString(press); size == len(press) && size > 0 {
		upper := unicode.ToUpper(character)
		if typed = press; modifiers&shift != 0 {
			typed = string(upper)
		}
		if event["key"] = typed; upper >= 'A' && upper <= 'Z' {
			event["code"], event["windowsVirtualKeyCode"] = "Key"+string(upper), upper
		} else if upper >= '0' && upper <= '9' {
			event["code"], event["windowsVirtualKeyCode"] = "Digit"+press, upper
		}
	}
	if event["type"] = "rawKeyDown"; typed != "" && modifiers&^shift == 0 {
		event["type"], event["text"] = "keyDown", typed
	}
	return event, event["key"] != nil
}

func (c *call) press(ctx context.Context, key string, hold time.Duration) error {
	event, known := keyEvent(key)
	if !known {
		return tool.Errorf(tool.Invalid, "%q is not a key; use one character or a name such as Enter, Tab, Escape or ArrowDown, after any of Control+, Shift+, Alt+ and Meta+", key)
	}
	if err := c.tab.call(ctx, "Input.dispatchKeyEvent", event, nil); err != nil {
		return err
	}
	time.Sleep(hold)
	event["type"], event["text"] = "keyUp", ""
	return c.tab.call(ctx, "Input.dispatchKeyEvent", event, nil)
}
