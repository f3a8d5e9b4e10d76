package devices

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chela/chela/internal/atomicfile"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/picture"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const (
	longestClip = 5 * time.Minute
	maxPhotos   = 20
)

// recordArgs are the arguments of the actions that answer with a picture or a clip.
type recordArgs struct {
	Facing       string  `json:"facing,omitempty" enum:"front,back,both"`
	DurationMs   float64 `json:"durationMs,omitempty"`
	Duration     string  `json:"duration,omitempty" arg:"hidden" jsonschema:"Such as 10s"`
	DeviceID     string  `json:"deviceId,omitempty" arg:"hidden" jsonschema:"A camera, from camera_list"`
	MaxWidth     int     `json:"maxWidth,omitempty" arg:"hidden"`
	Quality      float64 `json:"quality,omitempty" arg:"hidden" jsonschema:"From 0 to 1"`
	DelayMs      float64 `json:"delayMs,omitempty" arg:"hidden"`
	Limit        int     `json:"limit,omitempty" arg:"hidden" jsonschema:"photos_latest: how many, up to 20"`
	IncludeAudio *bool   `json:"includeAudio,omitempty" arg:"hidden"`
	FPS          float64 `json:"fps,omitempty" arg:"hidden"`
	ScreenIndex  int     `json:"screenIndex,omitempty" arg:"hidden"`
	OutPath      string  `json:"outPath,omitempty" arg:"hidden" jsonschema:"Where to save a clip"`
}

// recorded is a picture or a clip as a node sends it.
type recorded struct {
	Format     string  `json:"format"`
	Data       []byte  `json:"base64,omitempty"`
	Path       string  `json:"path"`
	Facing     string  `json:"facing,omitempty"`
	Width      int     `json:"width,omitempty"`
	Height     int     `json:"height,omitempty"`
	DurationMs float64 `json:"durationMs,omitempty"`
	FPS        float64 `json:"fps,omitempty"`
	Screen     int     `json:"screenIndex,omitempty"`
	HasAudio   bool    `json:"hasAudio"`
}

// MediaDir is where pictures and clips are kept: outside the workspace, so that none is committed by accident.
func MediaDir(cfg *config.Config) string { return filepath.Join(cfg.Home, "node-media") }

// recordingsIn decodes an answer, which is one recording or a list of photos.
func recordingsIn(n Node, payload json.RawMessage) ([]recorded, error) {
	var answer struct {
		recorded
		Photos []recorded
	}
	if err := json.Unmarshal(payload, &answer); err != nil {
		return nil, fmt.Errorf("the answer of %s is no picture or clip: %w", n.Label, err)
	}
	if answer.Photos == nil {
		answer.Photos = []recorded{answer.recorded}
	}
	for _, each := range answer.Photos {
		// The format becomes part of a file's name.
		if len(each.Data) == 0 || !slices.Contains([]string{"jpg", "jpeg", "png", "webp", "mp4", "mov", "webm"}, each.Format) {
			return nil, fmt.Errorf("the answer of %s is empty, or in the unknown format %q", n.Label, plain(each.Format))
		}
	}
	return answer.Photos[:min(len(answer.Photos), maxPhotos)], nil
}

// keep moves a recording's data to a new file.
func (t tools) keep(r *recorded, command string) error {
	name := fmt.Sprintf("%s-%s-%s.%s", strings.ReplaceAll(command, ".", "-"), time.Now().Format("20060102-150405"), strings.ToLower(rand.Text()[:6]), r.Format)
	data := r.Data
	r.Path, r.Data = filepath.Join(MediaDir(t.cfg), name), nil
	return atomicfile.Write(r.Path, data, 0o600)
}

// addPictures saves the pictures in an answer and adds them to a result. Anyone may have written what they show.
func (t tools) addPictures(result *tool.Result, command string, n Node, payload json.RawMessage) ([]recorded, error) {
	pictures, err := recordingsIn(n, payload)
	for i := range pictures {
		each := &pictures[i]
		fitted, err := picture.Fit(each.Data, picture.MaxSide)
		if err != nil {
			return nil, fmt.Errorf("the picture from %s cannot be read: %w", n.Label, err)
		}
		if err := t.keep(each, command); err != nil {
			return nil, err
		}
		result.Content = append(result.Content, tool.Text("FILE:"+each.Path).WithMedia(fitted.MIMEType, fitted.Data).Content...)
		result.Untrusted = true
	}
	return pictures, err
}

func (t tools) pictureOrder(command string, args recordArgs) order {
	params := given(object{"maxWidth": cmp.Or(args.MaxWidth, 1600), "quality": cmp.Or(args.Quality, 0.85), "screenIndex": args.ScreenIndex})
	if command == "photos.latest" {
		params["limit"] = min(max(args.Limit, 1), maxPhotos)
	}
	return order{command: command, params: params, present: t.pictures(command)}
}

func (t tools) pictures(command string) func(context.Context, Node, json.RawMessage) (tool.Result, error) {
	return func(_ context.Context, n Node, payload json.RawMessage) (result tool.Result, err error) {
		pictures, err := t.addPictures(&result, command, n, payload)
		switch {
		case err != nil:
			return result, err
		case len(pictures) == 0:
			return tool.Textf("%s has no photos.", n.Label).WithDetails(object{"photos": pictures}), nil
		case command == "photos.latest":
			return result.WithDetails(object{"photos": pictures}), nil
		}
		return result.WithDetails(pictures[0]), nil
	}
}

func (t tools) planSnap(args nodesArgs) (tool.Plan, error) {
	const command = "camera.snap"
	facings := []string{cmp.Or(args.Facing, "front")}
	if args.Facing == "both" {
		if facings = []string{"front", "back"}; args.DeviceID != "" {
			return tool.Plan{}, tool.Errorf(tool.Invalid, "deviceId names one camera, so facing cannot be both")
		}
	}
	n, err := t.hub.choose(args.Node, command)
	return tool.Plan{Run: func(ctx context.Context) (result tool.Result, _ error) {
		var snaps []recorded
		for _, facing := range facings {
			payload, err := t.hub.invoke(ctx, n.ID, command, given(object{
				"facing": facing, "format": "jpg", "maxWidth": cmp.Or(args.MaxWidth, 1600), "quality": cmp.Or(args.Quality, 0.95),
				"delayMs": args.DelayMs, "deviceId": args.DeviceID,
			}), cmp.Or(timeoutOf(args.TimeoutMs), defaultTimeout+timeoutOf(args.DelayMs)))
			if err != nil {
				return result, err
			}
			pictures, err := t.addPictures(&result, command, n, payload)
			if err != nil {
				return result, err
			}
			for _, each := range pictures {
				each.Facing = facing
				snaps = append(snaps, each)
			}
		}
		return result.WithDetails(object{"snaps": snaps}), nil
	}}, err
}

func (a recordArgs) length(usual time.Duration) (length time.Duration, err error) {
	if length = timeoutOf(a.DurationMs); length == 0 && a.Duration != "" {
		if ms, bare := strconv.ParseFloat(a.Duration, 64); bare == nil {
			length = timeoutOf(ms)
		} else if length, err = time.ParseDuration(a.Duration); err != nil || length < 0 {
			return 0, tool.Errorf(tool.Invalid, "duration %q is not a length like 10s", a.Duration)
		}
	}
	if length > longestClip {
		return 0, tool.Errorf(tool.TooLarge, "a clip may last at most %s", longestClip)
	}
	return cmp.Or(length, usual), nil
}

func (t tools) clipOrder(ctx context.Context, command string, args recordArgs) (o order, err error) {
	params, usual, facing := object{"fps": cmp.Or(args.FPS, 10), "screenIndex": args.ScreenIndex}, 10*time.Second, ""
	if command == "camera.clip" {
		if facing = cmp.Or(args.Facing, "front"); facing == "both" {
			return o, tool.Errorf(tool.Invalid, "a clip comes from one camera: facing is front or back")
		}
		params, usual = given(object{"facing": facing, "deviceId": args.DeviceID}), 3*time.Second
	}
	length, err := args.length(usual)
	if err != nil {
		return o, err
	}
	params["durationMs"], params["includeAudio"], params["format"] = length.Milliseconds(), config.Or(args.IncludeAudio, true), "mp4"
	o = order{command: command, params: params, timeout: length + defaultTimeout}
	var out workspace.Path
	if args.OutPath != "" {
		if out, err = workspace.Resolve(ctx, args.OutPath); err != nil {
			return o, err
		}
		o.acts = []tool.Act{out.Act(tool.WriteFile)}
	}
	o.present = func(ctx context.Context, n Node, payload json.RawMessage) (tool.Result, error) {
		clips, err := recordingsIn(n, payload)
		if err != nil || len(clips) != 1 {
			return tool.Result{}, cmp.Or(err, fmt.Errorf("the answer of %s is no clip", n.Label))
		}
		clip := clips[0]
		if clip.Facing = facing; args.OutPath == "" {
			err = t.keep(&clip, command)
		} else {
			err = t.write(ctx, out, clip.Data)
			clip.Path, clip.Data = out.Real, nil
		}
		return tool.Text("FILE:" + clip.Path).WithDetails(clip), err
	}
	return o, nil
}
