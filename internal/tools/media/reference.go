package media

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/picture"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

// ImageRefs are the images that a call refers to.
type ImageRefs struct {
	Images []string `json:"images,omitempty" alias:"paths" jsonschema:"Paths or URLs"`
	Image  string   `json:"image,omitempty" alias:"path" arg:"hidden" jsonschema:"One more"`
}

// reference is an image's URL, or else its path.
type reference struct {
	url  string
	path workspace.Path
}

// resolve declares the files among the references.
func (i ImageRefs) resolve(ctx context.Context, most int) (references []reference, acts []tool.Act, err error) {
	for _, given := range append([]string{i.Image}, i.Images...) {
		given = strings.TrimPrefix(strings.TrimSpace(given), "@")
		var found reference
		switch link, _ := url.Parse(given); {
		case given == "":
			continue
		case strings.HasPrefix(given, "data:") || strings.HasPrefix(given, "http://") || strings.HasPrefix(given, "https://"):
			found.url = given
		case link != nil && link.Scheme == "file":
			found.path, err = workspace.Resolve(ctx, link.Path)
		default:
			found.path, err = workspace.Resolve(ctx, given)
		}
		if err != nil {
			return nil, nil, err
		}
		if slices.Contains(references, found) {
			continue
		}
		if references = append(references, found); len(references) > most {
			return nil, nil, tool.Errorf(tool.TooLarge, "too many images: the limit is %d", most)
		}
		if found.url == "" {
			acts = append(acts, found.path.Act(tool.ReadFile))
		}
	}
	return references, acts, nil
}

// load reads the images, upright and with at most maxSide pixels a side.
func load(ctx context.Context, cfg *config.Config, references []reference, maxBytes int64, maxSide int) (images []file, err error) {
	for _, each := range references {
		var raw file
		name := text.Shorten(each.url, 80)
		if each.url != "" {
			raw, err = fetch(ctx, cfg, each.url, maxBytes)
		} else {
			name = each.path.String()
			raw.data, err = each.path.ReadFile(ctx, maxBytes)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		fitted, err := picture.Fit(raw.data, maxSide)
		if err != nil {
			return nil, tool.Errorf(tool.Invalid, "%s is no usable PNG, JPEG, GIF or WebP: %w", name, err)
		}
		images = append(images, file{fitted.MIMEType, fitted.Data})
	}
	return images, nil
}

// fetch reads a data URL, or a URL that passes web_fetch's address guard.
func fetch(ctx context.Context, cfg *config.Config, address string, maxBytes int64) (file, error) {
	if inline, ok := strings.CutPrefix(address, "data:"); ok {
		label, encoded, _ := strings.Cut(inline, ";base64,")
		data, err := base64.StdEncoding.DecodeString(encoded)
		return fileOf(data, label), err
	}
	client := rest.Over(cfg.Guard(cfg.Tools.Web.Fetch.SSRFPolicy, "tools.web.fetch.ssrfPolicy").Transport())
	defer client.HTTP.CloseIdleConnections()
	reply, err := client.Bytes(ctx, rest.Request{URL: address, MaxBytes: maxBytes, Timeout: requestTimeout, Retries: 1})
	if status, refused := errors.AsType[*rest.StatusError](err); refused { // its body is a stranger's text
		err = &rest.StatusError{Status: status.Status}
	}
	return fileOf(reply.Body, reply.Header.Get("Content-Type")), err
}

func (f file) dataURL() string {
	return "data:" + f.mimeType + ";base64," + base64.StdEncoding.EncodeToString(f.data)
}
