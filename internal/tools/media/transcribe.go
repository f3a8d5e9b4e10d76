package media

import (
	"context"
	"errors"
	"strings"

	"github.com/chela/chela/internal/config"
)

// maxVoiceNote is what OpenAI's endpoint takes.
const maxVoiceNote = 25 << 20

// Transcribe returns the words of a recording, through an OpenAI-compatible endpoint.
func Transcribe(ctx context.Context, cfg *config.Config, mimeType string, audio []byte) (string, error) {
	settings := cfg.Tools.Media.Audio
	if !config.Or(settings.Enabled, true) {
		return "", errors.New("tools.media.audio.enabled is false")
	}
	if len(audio) > maxVoiceNote {
		return "", errors.New("the recording is over the limit of 25 MB")
	}
	usual := []string{"openai/gpt-4o-mini-transcribe", "groq/whisper-large-v3-turbo"}
	var configured []string
	for _, entry := range settings.Models {
		configured, usual = append(configured, entry.Provider+"/"+entry.Model), append(usual, entry.Provider+"/whisper-1")
	}
	found, err := candidates(cfg, "", configured, usual)
	if err != nil {
		return "", err
	}
	var reply struct{ Text string }
	_, _, err = firstOf(ctx, found, func(c candidate) error {
		fields := object{"model": c.model}
		if settings.Language != "" {
			fields["language"] = settings.Language
		}
		request := c.form("/audio/transcriptions", fields, "file", []file{fileOf(audio, mimeType)})
		request.Retries = 1
		return c.decode(ctx, request, &reply)
	})
	return strings.TrimSpace(reply.Text), err
}
