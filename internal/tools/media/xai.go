package media

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

func submitGrok(ctx context.Context, c candidate, o order) (progress, error) {
	body := object{"model": c.model, "prompt": o.prompt}
	o.pass("aspectRatio", body, "aspect_ratio", strings.Fields("1:1 16:9 9:16 4:3 3:4 3:2 2:3")...)
	o.pass("resolution", body, "resolution", "480p", "720p")
	if seconds, ok := o.seconds(1, 15); ok {
		body["duration"] = seconds
	}
	if image, ok := o.firstImage(); ok {
		body["image"] = object{"url": image.dataURL()}
	}
	var reply struct {
		ID string `json:"request_id"`
	}
	err := c.call(ctx, "/videos/generations", body, &reply)
	return progress{remoteID: reply.ID}, err
}

func pollGrok(ctx context.Context, c candidate, id string) (progress, error) {
	answer, err := c.send(ctx, c.request("/videos/"+url.PathEscape(id), nil))
	if err != nil || answer.Status == http.StatusAccepted { // its body may be empty
		return progress{state: "running"}, err
	}
	var reply struct {
		Status string
		Error  struct{ Message string }
		Video  struct {
			URL    string
			Passed *bool `json:"respect_moderation"`
		}
	}
	switch err := json.Unmarshal(answer.Body, &reply); {
	case err != nil || reply.Status == "pending":
		return progress{state: reply.Status}, err
	case reply.Video.URL != "" && (reply.Video.Passed == nil || *reply.Video.Passed):
		return c.finished(ctx, reply.Video.URL)
	}
	return progress{}, fmt.Errorf("it ended as %s: %s", reply.Status, cmp.Or(reply.Error.Message, "the video was withheld or has expired"))
}
