package media

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/chela/chela/internal/rest"
)

// miniMaxReply holds the fields of all its replies. Under /v1 a failure arrives inside a 200.
type miniMaxReply struct {
	Outcome struct {
		Code    int    `json:"status_code"`
		Message string `json:"status_msg"`
	} `json:"base_resp"`
	TaskID json.RawMessage `json:"task_id"` // ids are strings, or numbers too long for a float
	FileID json.RawMessage `json:"file_id"`
	Status string
	File   struct {
		URL string `json:"download_url"`
	}
	Task struct {
		Status  string
		Content struct{ URL string }
		Error   struct{ Message string }
	}
	Data struct{ Audio string }
}

func (a account) miniMax(ctx context.Context, path string, body any) (reply miniMaxReply, err error) {
	if err = a.call(ctx, path, body, &reply); err != nil || reply.Outcome.Code == 0 {
		return reply, err
	}
	message := fmt.Sprintf("code %d: %s", reply.Outcome.Code, reply.Outcome.Message)
	if slices.Contains([]int{1000, 1001, 1002, 1024}, reply.Outcome.Code) { // these pass
		return reply, &rest.StatusError{Status: http.StatusServiceUnavailable, Body: []byte(message)}
	}
	return reply, errors.New(message)
}

func usesSecondVersion(model string) bool { return strings.HasPrefix(model, "MiniMax-H3") }

func submitMiniMax(ctx context.Context, c candidate, o order) (progress, error) {
	path, body := "/v1/video_generation", object{"model": c.model, "prompt": o.prompt}
	image, hasImage := o.firstImage()
	if usesSecondVersion(c.model) {
		content := []object{{"type": "text", "text": o.prompt}}
		if hasImage {
			content = append(content, object{"type": "image_url", "image_url": object{"url": image.dataURL()}, "role": "first_frame"})
		}
		path, body = "/v2/video_generation", object{"model": c.model, "content": content, "resolution": "2K", "duration": 5, "ratio": "16:9"}
		o.take("resolution", "2k")
		o.pass("aspectRatio", body, "ratio")
		if seconds, ok := o.seconds(4, 15); ok {
			body["duration"] = seconds
		}
	} else {
		o.pass("durationSeconds", body, "duration", "6", "10")
		if resolution, ok := o.take("resolution", "768p", "1080p"); ok {
			body["resolution"] = strings.ToUpper(fmt.Sprint(resolution))
		}
		if hasImage {
			body["first_frame_image"] = image.dataURL()
		}
	}
	reply, err := c.miniMax(ctx, path, body)
	return progress{remoteID: strings.Trim(string(reply.TaskID), `"`)}, err
}

func pollMiniMax(ctx context.Context, c candidate, id string) (progress, error) {
	path := "/v1/query/video_generation?task_id=" + url.QueryEscape(id)
	if usesSecondVersion(c.model) {
		path = "/v2/query/video_generation/" + url.PathEscape(id)
	}
	reply, err := c.miniMax(ctx, path, nil)
	switch state := strings.ToLower(cmp.Or(reply.Task.Status, reply.Status)); {
	case err != nil:
		return progress{}, err
	case state == "succeeded":
		return c.finished(ctx, reply.Task.Content.URL)
	case state == "success":
		if reply, err = c.miniMax(ctx, "/v1/files/retrieve?file_id="+url.QueryEscape(strings.Trim(string(reply.FileID), `"`)), nil); err != nil {
			return progress{}, err
		}
		return c.finished(ctx, reply.File.URL)
	case slices.Contains([]string{"fail", "failed", "cancelled", "expired"}, state):
		return progress{}, fmt.Errorf("it ended as %s: %s", state, cmp.Or(reply.Task.Error.Message, "no video was made"))
	default:
		return progress{state: state}, nil
	}
}

func miniMaxSpeech(ctx context.Context, c candidate, s speech) (file, error) {
	reply, err := c.miniMax(ctx, "/v1/t2a_v2", object{
		"model": cmp.Or(c.model, "speech-2.8-hd"), "text": s.text, "output_format": "hex",
		"voice_setting": object{"voice_id": cmp.Or(s.voice, "English_expressive_narrator")}, "audio_setting": object{"format": "mp3"},
	})
	if err != nil {
		return file{}, err
	}
	audio, err := hex.DecodeString(reply.Data.Audio)
	return fileOf(audio, "audio/mpeg"), err
}
