package media

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

type geminiPart struct {
	Text       string      `json:"text,omitempty"`
	Thought    bool        `json:"thought,omitempty"`
	InlineData *geminiBlob `json:"inlineData,omitempty"`
}

type geminiBlob struct {
	MIMEType string `json:"mimeType"`
	Data     []byte `json:"data"`
}

// geminiGenerate returns the media in a reply. A refusal arrives as a reply without any.
func geminiGenerate(ctx context.Context, c candidate, prompt string, images []file, settings object) (made []file, words string, err error) {
	parts := []geminiPart{{Text: prompt}}
	for _, image := range images {
		parts = append(parts, geminiPart{InlineData: &geminiBlob{image.mimeType, image.data}})
	}
	var reply struct {
		PromptFeedback struct{ BlockReason string }
		Candidates     []struct {
			FinishReason string
			Content      struct{ Parts []geminiPart }
		}
	}
	body := object{"contents": []object{{"parts": parts}}, "generationConfig": settings}
	if err := c.call(ctx, "/models/"+url.PathEscape(c.model)+":generateContent", body, &reply); err != nil {
		return nil, "", err
	}
	reason := reply.PromptFeedback.BlockReason
	for _, answer := range reply.Candidates {
		reason = answer.FinishReason
		for _, part := range answer.Content.Parts {
			if part.Thought { // a draft
				continue
			}
			if words += part.Text; part.InlineData != nil {
				made = append(made, fileOf(part.InlineData.Data, part.InlineData.MIMEType))
			}
		}
	}
	if len(made) == 0 {
		return nil, "", errors.New(strings.TrimSpace("it made nothing: " + reason + " " + words))
	}
	return made, words, nil
}

func geminiImages(ctx context.Context, c candidate, o order) ([]file, error) {
	shape := object{}
	o.pass("aspectRatio", shape, "aspectRatio", strings.Fields("1:1 2:3 3:2 3:4 4:3 4:5 5:4 9:16 16:9 21:9")...)
	o.pass("resolution", shape, "imageSize")
	made, _, err := geminiGenerate(ctx, c, o.prompt, o.images, object{"responseModalities": []string{"TEXT", "IMAGE"}, "imageConfig": shape})
	return made, err
}

// lyria answers in the one request, and takes its wishes as words.
func lyria(ctx context.Context, c candidate, o order) (progress, error) {
	prompt := o.prompt
	if _, ok := o.take("instrumental"); ok {
		prompt += "\nInstrumental only, with no vocals."
	}
	if !strings.Contains(c.model, "clip") { // a clip always lasts 30 s
		if seconds, ok := o.take("durationSeconds"); ok {
			prompt += fmt.Sprintf("\nIt lasts about %v seconds.", seconds)
		}
	}
	o.take("durationSeconds", "30")
	o.take("format", "mp3")
	if lyrics, ok := o.take("lyrics"); ok {
		prompt += fmt.Sprintf("\nLyrics:\n%v", lyrics)
	}
	made, words, err := geminiGenerate(ctx, c, prompt, o.images, object{"responseModalities": []string{"AUDIO", "TEXT"}})
	return progress{files: made, words: words}, err
}

func submitOmni(ctx context.Context, c candidate, o order) (progress, error) {
	format := object{"type": "video"}
	o.pass("aspectRatio", format, "aspect_ratio", "16:9", "9:16")
	o.pass("resolution", format, "resolution", "720p", "1080p")
	if seconds, ok := o.seconds(3, 10); ok {
		format["duration"] = fmt.Sprint(seconds, "s")
	}
	var input any = o.prompt
	if len(o.images) > 0 {
		blocks := []object{{"type": "text", "text": o.prompt}}
		for _, image := range o.images {
			blocks = append(blocks, object{"type": "image", "mime_type": image.mimeType, "data": image.data})
		}
		input = blocks
	}
	var reply struct{ ID string }
	err := c.call(ctx, "/interactions", object{"model": c.model, "input": input, "background": true, "response_format": format}, &reply)
	return progress{remoteID: reply.ID}, err
}

func pollOmni(ctx context.Context, c candidate, id string) (progress, error) {
	var reply struct {
		Status string
		Error  struct{ Message string }
		Steps  []struct {
			Type    string
			Content []struct {
				Type, URI string
				MIMEType  string `json:"mime_type"`
				Data      []byte
			}
		}
	}
	if err := c.call(ctx, "/interactions/"+url.PathEscape(id), nil, &reply); err != nil || reply.Status == "queued" || reply.Status == "in_progress" {
		return progress{state: reply.Status}, err
	}
	for _, step := range reply.Steps {
		for _, block := range step.Content {
			if block.Type == "video" && block.URI != "" {
				return c.finished(ctx, block.URI)
			} else if block.Type == "video" {
				return progress{files: []file{fileOf(block.Data, block.MIMEType)}}, nil
			}
		}
	}
	return progress{}, fmt.Errorf("it ended as %s: %s", reply.Status, cmp.Or(reply.Error.Message, "no video was made"))
}
