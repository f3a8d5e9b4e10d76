package media

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

func falImages(ctx context.Context, c candidate, o order) (made []file, err error) {
	if strings.ContainsAny(c.model, "?#") || strings.Contains(c.model, "..") {
		return nil, errors.New("that is no model's name")
	}
	path, body := "/"+c.model, object{"prompt": o.prompt}
	o.pass("count", body, "num_images")
	o.pass("outputFormat", body, "output_format", "jpeg", "png")
	var width, height int
	if image, ok := o.firstImage(); ok { // an edit keeps its input's size
		path, body["image_url"] = strings.TrimSuffix(path, "/image-to-image")+"/image-to-image", image.dataURL()
	} else if _, err := fmt.Sscanf(fmt.Sprint(o.hints["size"]), "%dx%d", &width, &height); err == nil {
		o.take("size")
		body["image_size"] = object{"width": width, "height": height}
	} else if shape, ok := o.take("aspectRatio", "1:1", "4:3", "3:4", "16:9", "9:16"); ok {
		body["image_size"] = map[any]string{"1:1": "square_hd", "4:3": "landscape_4_3", "3:4": "portrait_4_3", "16:9": "landscape_16_9", "9:16": "portrait_16_9"}[shape]
	}
	var reply struct {
		Images  []struct{ URL string }
		Flagged []bool `json:"has_nsfw_concepts"`
	}
	if err := c.call(ctx, path, body, &reply); err != nil {
		return nil, err
	}
	for i, image := range reply.Images {
		if i < len(reply.Flagged) && reply.Flagged[i] { // it is sent, but blacked out
			continue
		}
		got, err := c.download(ctx, image.URL)
		if err != nil {
			return nil, err
		}
		made = append(made, got)
	}
	if len(made) < len(reply.Images) && len(made) == 0 {
		return nil, errors.New("its safety filter withheld the image")
	}
	return made, nil
}
