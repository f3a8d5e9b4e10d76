package media

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"mime/multipart"
	"net/textproto"
	"slices"
	"unicode/utf8"

	"github.com/chela/chela/internal/rest"
)

const openAISpeechLimit = 4096

func openAIImages(ctx context.Context, c candidate, o order) (made []file, err error) {
	body := object{"model": c.model, "prompt": o.prompt}
	for name, key := range map[string]string{
		"count": "n", "size": "size", "quality": "quality", "outputFormat": "output_format", "moderation": "moderation", "user": "user",
	} {
		o.pass(name, body, key)
	}
	if o.hints["background"] != "transparent" || body["output_format"] != "jpeg" {
		o.pass("background", body, "background")
	}
	if body["output_format"] == "jpeg" || body["output_format"] == "webp" {
		o.pass("outputCompression", body, "output_compression")
	}
	if size := openAISize(c.model, o); body["size"] == nil && size != "" {
		body["size"] = size
	}
	request := c.request("/images/generations", body)
	if len(o.images) > 0 {
		request = c.form("/images/edits", body, "image[]", o.images)
	}
	var reply struct {
		Data []struct {
			Image []byte `json:"b64_json"`
		}
	}
	err = c.decode(ctx, request, &reply)
	for _, each := range reply.Data {
		if len(each.Image) > 0 {
			made = append(made, fileOf(each.Image, ""))
		}
	}
	return made, err
}

// openAISize turns a shape into a size: one of three for the first models, any multiple of 16 within 3:1 for later ones.
func openAISize(model string, o order) string {
	ratio := ratioOf(o.hints["aspectRatio"])
	if _, sized := o.hints["size"]; sized || ratio < 1.0/3 || ratio > 3 {
		return ""
	}
	if model < "gpt-image-2" {
		shape, _ := o.take("aspectRatio", "1:1", "3:2", "2:3")
		return map[any]string{"1:1": "1024x1024", "3:2": "1536x1024", "2:3": "1024x1536"}[shape]
	}
	o.take("aspectRatio")
	side := 1024.0
	if resolution, _ := o.take("resolution", "1K", "2K"); resolution == "2K" {
		side = 2048
	}
	return fmt.Sprintf("%dx%d", int(side*math.Sqrt(ratio)/16)*16, int(math.Ceil(side/math.Sqrt(ratio)/16))*16)
}

// form builds a multipart request. The service goes by each part's content type and extension.
func (a account) form(path string, fields object, fileField string, files []file) rest.Request {
	var body bytes.Buffer // writing to it cannot fail
	form := multipart.NewWriter(&body)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		_ = form.WriteField(name, fmt.Sprint(fields[name]))
	}
	for _, each := range files {
		part, _ := form.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {multipart.FileContentDisposition(fileField, "input"+each.extension())}, "Content-Type": {each.mimeType},
		})
		_, _ = part.Write(each.data)
	}
	form.Close()
	request := a.request(path, nil)
	request.Body, request.ContentType = body.Bytes(), form.FormDataContentType()
	return request
}

func openAISpeech(ctx context.Context, c candidate, s speech) (file, error) {
	if utf8.RuneCountInString(s.text) > openAISpeechLimit {
		return file{}, errors.New("it takes at most 4096 characters")
	}
	format, label := "mp3", "audio/mpeg"
	if s.forChat {
		format, label = "opus", "audio/ogg"
	}
	reply, err := c.send(ctx, c.request("/audio/speech", object{
		"model": cmp.Or(c.model, "gpt-4o-mini-tts"), "input": s.text, "voice": cmp.Or(s.voice, "alloy"), "response_format": format,
	}))
	return fileOf(reply.Body, label), err
}
