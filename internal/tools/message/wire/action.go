package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chela/chela/channel"
)

// Run is what an action does.
type Run = func(context.Context, channel.Args) (any, error)

// Action makes an action, from its parameters' names with spaces between.
func Action(gate, needs, takes string, run Run) channel.Action {
	return channel.Action{Gate: gate, Needs: strings.Fields(needs), Takes: strings.Fields(takes), Run: run}
}

// Off keeps an action off until it is switched on.
func Off(action channel.Action) channel.Action {
	action.Off = true
	return action
}

// Limit is how many items to ask for.
func Limit(a channel.Args, most int) int { return min(cmp.Or(max(a.Limit, 0), 20), most) }

// Pick cuts an object, or each in a list, down to the named members that are not empty. "a.b" is member b of a.
func Pick(value any, names string) any {
	if list, ok := value.([]any); ok {
		picked := make([]any, len(list))
		for i, each := range list {
			picked[i] = Pick(each, names)
		}
		return picked
	}
	picked := Object{}
	for name := range strings.FieldsSeq(names) {
		picked[name] = At(value, name)
	}
	return Given(picked)
}

// At returns what decoded JSON holds at a path such as "a.b", or nil.
func At(value any, path string) any {
	for name := range strings.SplitSeq(path, ".") {
		object, _ := value.(Object)
		value = object[name]
	}
	return value
}

// Time reads a parameter that is a moment.
func Time(parameter, written string) (time.Time, error) {
	moment, err := time.Parse(time.RFC3339, written)
	if err != nil {
		return moment, fmt.Errorf("%s must be a time such as 2031-05-06T09:00:00Z", parameter)
	}
	return moment, nil
}

// Until returns when a ban or a timeout ends.
func Until(a channel.Args) (time.Time, error) {
	if a.Until != "" {
		return Time("until", a.Until)
	}
	return time.Now().Add(time.Duration(a.DurationMin) * time.Minute), nil
}

// Span returns when an event starts and ends. It lasts an hour unless told.
func Span(a channel.Args) (start, end time.Time, err error) {
	if start, err = Time("startTime", a.StartTime); err != nil {
		return start, end, err
	}
	if end = start.Add(time.Duration(cmp.Or(a.DurationMin, 60)) * time.Minute); a.EndTime != "" {
		end, err = Time("endTime", a.EndTime)
	}
	if err == nil && !end.After(start) {
		err = errors.New("the event must end after it starts")
	}
	return start, end, err
}

// Emoji is a reaction, with the names that services know it by.
type Emoji struct{ Character, Slack, Feishu string }

// CommonEmoji lists the reactions that may be given as characters to a service that takes names.
func CommonEmoji() []Emoji {
	return []Emoji{
		{"👍", "+1", "THUMBSUP"}, {"👎", "-1", "ThumbsDown"}, {"👌", "ok_hand", "OK"}, {"❤", "heart", "HEART"},
		{"✅", "white_check_mark", "DONE"}, {"✔", "heavy_check_mark", "CheckMark"}, {"❌", "x", "CrossMark"},
		{"👀", "eyes", "GLANCE"}, {"🎉", "tada", "PARTY"}, {"🔥", "fire", "Fire"}, {"🙏", "pray", "THANKS"},
		{"👏", "clap", "APPLAUSE"}, {"💪", "muscle", "MUSCLE"}, {"🤔", "thinking_face", "THINKING"},
		{"😊", "blush", "BLUSH"}, {"🙂", "slightly_smiling_face", "SMILE"}, {"😄", "smile", "LAUGH"}, {"😂", "joy", "LOL"},
		{"😢", "cry", "CRY"}, {"😭", "sob", "SOB"}, {"👋", "wave", "WAVE"}, {"💯", "100", "Hundred"},
	}
}

// EmojiName returns a service's name for an emoji that is given as a character or as a name.
func EmojiName(given string, nameOf func(Emoji) string) (string, error) {
	given = strings.Trim(given, ": \uFE0F")
	for _, emoji := range CommonEmoji() {
		if given == emoji.Character || given == emoji.Slack || strings.EqualFold(given, nameOf(emoji)) {
			return nameOf(emoji), nil
		}
	}
	if strings.ContainsFunc(given, func(r rune) bool { return r >= 0x1F000 || r >= 0x2000 && r < 0x2C00 }) {
		return "", fmt.Errorf("give %s by its name, as in %s", given, nameOf(CommonEmoji()[0]))
	}
	return given, nil
}
