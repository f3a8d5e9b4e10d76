package media

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

const maxSpeech = 10_000

type speechArgs struct {
	Text      string `json:"text"`
	Channel   string `json:"channel,omitempty" arg:"hidden" jsonschema:"The channel that it is for; any makes it a voice note's format"`
	TimeoutMs int    `json:"timeoutMs,omitempty" arg:"hidden"`
}

// speech is what a provider is asked to say.
type speech struct {
	text, voice string
	// forChat asks for Opus, which chat services show as a voice note.
	forChat bool
}

func speechTool(cfg *config.Config) tool.Tool {
	spec := tool.Spec{Name: "tts", Group: group, OpenWorld: true, Doc: "Speak text into an audio file. message sends that with asVoice."}
	found := speakers(cfg)
	if len(found) == 0 {
		spec.Unavailable = "it needs espeak-ng, or a key for openai, minimax or elevenlabs (with a voice)"
	}
	return tool.New(spec, func(ctx context.Context, args speechArgs) (tool.Result, error) {
		if strings.TrimSpace(args.Text) == "" || utf8.RuneCountInString(args.Text) > maxSpeech {
			return tool.Result{}, tool.Errorf(tool.Invalid, "text must have 1 to %d characters", maxSpeech)
		}
		return speak(ctx, cfg, found, args)
	})
}

// speakers lists the providers that are set up, the chosen one first.
func speakers(cfg *config.Config) (found []candidate) {
	settings := cfg.Messages.TTS
	for _, name := range []string{settings.Provider, "openai", "elevenlabs", "minimax", "system"} {
		a, usable := accountOf(cfg, name)
		own := settings.Providers[name]
		if own.BaseURL != "" && strings.TrimRight(own.BaseURL, "/") != a.base { // the usual key is not for another server
			a.base, a.key, usable = strings.TrimRight(own.BaseURL, "/"), "", true
		}
		a.key, usable = cmp.Or(string(own.APIKey), a.key), usable || own.APIKey != ""
		switch name {
		case "openai", "minimax":
		case "elevenlabs":
			usable = usable && own.Voice != ""
		default:
			usable = name == "system" && cfg.LookPath("espeak-ng", "say") != ""
		}
		if usable && !slices.ContainsFunc(found, func(c candidate) bool { return c.name == name }) {
			found = append(found, candidate{a, own.Model})
		}
	}
	return found
}

func speak(ctx context.Context, cfg *config.Config, found []candidate, args speechArgs) (tool.Result, error) {
	asking, cancel := withTimeout(ctx, args.TimeoutMs)
	defer cancel()
	caller := tool.CallerOf(ctx)
	forChat := args.Channel != "" || caller.Chat != nil || caller.Offered("message")
	var audio file
	winner, attempts, err := firstOf(asking, found, func(c candidate) (err error) {
		say := map[string]func(context.Context, candidate, speech) (file, error){
			"openai": openAISpeech, "elevenlabs": elevenLabsSpeech, "minimax": miniMaxSpeech, "system": systemSpeech,
		}[c.name]
		if audio, err = say(asking, c, speech{args.Text, cfg.Messages.TTS.Providers[c.name].Voice, forChat}); err == nil && len(audio.data) == 0 {
			err = errors.New("the reply held no audio")
		}
		return err
	})
	if err != nil {
		return tool.Result{}, fmt.Errorf("nothing was spoken:\n%w", err)
	}
	saved, err := save(ctx, "speech", "", []file{audio})
	if err != nil {
		return tool.Result{}, err
	}
	asVoice, note := audio.mimeType != "audio/wav", ""
	if forChat && !asVoice {
		note = "\nChats will show it as a file: a voice note needs opusenc or ffmpeg on this machine."
	}
	result := tool.Textf("%s spoke it into %s (%s).%s%s", winner, saved[0], text.Size(int64(len(audio.data))), note, afterFailures(attempts))
	if caller.Door != tool.DoorAgent && len(audio.data) <= maxInlineAudio {
		result = result.WithMedia(audio.mimeType, audio.data)
	}
	return result.WithDetails(object{
		"audioPath": saved[0].Real, "provider": winner.name, "attempts": attempts,
		"media": object{"mediaUrl": saved[0].Real, "trustedLocalMedia": true, "audioAsVoice": forChat && asVoice},
	}), nil
}

// maxInlineAudio is the largest audio that a result carries besides its path.
const maxInlineAudio = 1 << 20

func elevenLabsSpeech(ctx context.Context, c candidate, s speech) (file, error) {
	format, label := "mp3_44100_128", "audio/mpeg"
	if s.forChat {
		format, label = "opus_48000_64", "audio/ogg"
	}
	path := "/v1/text-to-speech/" + url.PathEscape(s.voice) + "?output_format=" + format
	reply, err := c.send(ctx, c.request(path, object{"text": s.text, "model_id": cmp.Or(c.model, "eleven_multilingual_v2")}))
	return fileOf(reply.Body, label), err
}

// systemSpeech uses the machine's own voice. The text goes in on standard input, so it is never an option.
func systemSpeech(ctx context.Context, c candidate, s speech) (file, error) {
	dir, err := os.MkdirTemp("", "chela-speech-")
	if err != nil {
		return file{}, err
	}
	defer os.RemoveAll(dir)
	speaker, wav := c.cfg.LookPath("espeak-ng", "say"), filepath.Join(dir, "speech.wav")
	options := []string{"--stdin", "-b", "1", "-w", wav, "-v", cmp.Or(s.voice, espeakLanguage(s.text))}
	if filepath.Base(speaker) == "say" {
		if options = []string{"-o", wav, "--data-format=LEI16@22050"}; s.voice != "" {
			options = append(options, "-v", s.voice)
		}
	}
	// Both programs read what stands in double brackets as commands.
	if _, err := run(ctx, strings.ReplaceAll(s.text, "[[", "[ ["), speaker, options...); err != nil {
		return file{}, err
	}
	var data []byte
	switch encoder := c.cfg.LookPath("opusenc", "ffmpeg"); {
	case !s.forChat || encoder == "":
		data, err = os.ReadFile(wav)
	case filepath.Base(encoder) == "opusenc":
		data, err = run(ctx, "", encoder, "--quiet", "--bitrate", "32", wav, "-")
	default:
		data, err = run(ctx, "", encoder, "-v", "error", "-i", wav, "-c:a", "libopus", "-b:a", "32k", "-f", "ogg", "-")
	}
	return fileOf(data, ""), err
}

// espeakLanguage goes by script: the English voice would only name each foreign letter.
func espeakLanguage(words string) string {
	for _, known := range []struct {
		script   *unicode.RangeTable
		language string
	}{{unicode.Hiragana, "ja"}, {unicode.Hangul, "ko"}, {unicode.Han, "cmn"}, {unicode.Cyrillic, "ru"}} {
		if strings.ContainsFunc(words, func(r rune) bool { return unicode.Is(known.script, r) }) {
			return known.language
		}
	}
	return "en"
}

func run(ctx context.Context, input, program string, options ...string) ([]byte, error) {
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, program, options...)
	command.Stdin, command.Stderr, command.Env = strings.NewReader(input), &complaint, []string{"LANG=C.UTF-8"}
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", filepath.Base(program), err, text.Shorten(strings.TrimSpace(complaint.String()), 300))
	}
	return output, nil
}
