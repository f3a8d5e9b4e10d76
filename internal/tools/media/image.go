package media

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/picture"
	"github.com/chela/chela/tool"
)

const (
	maxImageCount      = 4
	maxImageReferences = 16
)

type imageArgs struct {
	Prompt string `json:"prompt,omitempty"`
	ImageRefs
	AspectRatio  string `json:"aspectRatio,omitempty" jsonschema:"Such as 16:9"`
	Resolution   string `json:"resolution,omitempty" enum:"1K,2K,4K"`
	Background   string `json:"background,omitempty" enum:"transparent,opaque,auto"`
	Count        int    `json:"count,omitempty" jsonschema:"Up to 4"`
	Filename     string `json:"filename,omitempty"`
	Action       string `json:"action,omitempty" arg:"hidden" enum:"generate,list"`
	Model        string `json:"model,omitempty" arg:"hidden" jsonschema:"provider/model"`
	Size         string `json:"size,omitempty" arg:"hidden" jsonschema:"Such as 1536x1024"`
	Quality      string `json:"quality,omitempty" arg:"hidden" enum:"low,medium,high,auto"`
	OutputFormat string `json:"outputFormat,omitempty" arg:"hidden" enum:"png,jpeg,webp"`
	OpenAI       struct {
		Background        string `json:"background,omitempty" enum:"transparent,opaque,auto"`
		Moderation        string `json:"moderation,omitempty" enum:"low,auto"`
		OutputCompression int    `json:"outputCompression,omitempty"`
		User              string `json:"user,omitempty"`
	} `json:"openai,omitzero" arg:"hidden"`
	TimeoutMs int `json:"timeoutMs,omitempty" arg:"hidden"`
}

func imageModels() []string {
	return []string{"openai/gpt-image-2", "google/gemini-3.1-flash-image", "fal/fal-ai/flux/dev"}
}

func imageTool(cfg *config.Config) tool.Tool {
	spec := generatorSpec(cfg, "image", "Make images from a prompt, or edit the given ones. Returns their paths.", imageModels())
	return tool.Planned(spec, func(ctx context.Context, args imageArgs) (tool.Plan, error) {
		references, acts, err := args.resolve(ctx, maxImageReferences)
		return tool.Plan{Acts: acts, Run: func(ctx context.Context) (tool.Result, error) {
			found, err := candidates(cfg, args.Model, cfg.MediaModelsFor(tool.CallerOf(ctx).Agent, "image"), imageModels())
			switch {
			case err != nil || args.Action == "list":
				return listModels(found), err
			case args.Prompt == "" || args.Count < 0 || args.Count > maxImageCount:
				return tool.Result{}, tool.Errorf(tool.Invalid, "it needs a prompt, and a count of 1 to %d", maxImageCount)
			}
			images, err := load(ctx, cfg, references, picture.MaxFile, referenceSide)
			if err != nil {
				return tool.Result{}, err
			}
			return generateImages(ctx, found, args, images)
		}}, err
	})
}

func (a imageArgs) hints() map[string]any {
	return map[string]any{
		"aspectRatio": a.AspectRatio, "resolution": a.Resolution, "size": a.Size, "quality": a.Quality, "outputFormat": a.OutputFormat,
		"background": cmp.Or(a.OpenAI.Background, a.Background), "moderation": a.OpenAI.Moderation,
		"outputCompression": a.OpenAI.OutputCompression, "user": a.OpenAI.User, "count": map[bool]int{true: a.Count}[a.Count > 1],
	}
}

// withTimeout bounds a call by its timeoutMs, if it gave one.
func withTimeout(ctx context.Context, milliseconds int) (context.Context, context.CancelFunc) {
	if milliseconds <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Duration(min(milliseconds, 1<<31))*time.Millisecond)
}

func generateImages(ctx context.Context, found []candidate, args imageArgs, images []file) (tool.Result, error) {
	asking, cancel := withTimeout(ctx, args.TimeoutMs)
	defer cancel()
	var made []file
	var asked order
	winner, attempts, err := firstOf(asking, found, func(c candidate) (err error) {
		asked = newOrder(args.Prompt, images, args.hints())
		draw := map[string]func(context.Context, candidate, order) ([]file, error){"openai": openAIImages, "google": geminiImages, "fal": falImages}[c.name]
		if made, err = draw(asking, c, asked); err == nil && len(made) == 0 {
			err = errors.New("the reply held no image")
		}
		return err
	})
	if err != nil {
		return tool.Result{}, fmt.Errorf("no image was made:\n%w", err)
	}
	saved, err := save(ctx, "image", args.Filename, made)
	if err != nil {
		return tool.Result{}, err
	}
	var names, paths []string
	for _, path := range saved {
		names, paths = append(names, path.String()), append(paths, path.Real)
	}
	result := tool.Textf("%s made %s.%s%s", winner, strings.Join(names, ", "), notHonoured(asked.ignored()), afterFailures(attempts))
	for _, image := range made {
		if fitted, err := picture.Fit(image.data, picture.MaxSide); err == nil {
			result = result.WithMedia(fitted.MIMEType, fitted.Data)
		}
	}
	return result.WithDetails(object{
		"provider": winner.name, "model": winner.model, "count": len(paths), "paths": paths, "media": object{"mediaUrls": paths},
		"attempts": attempts, "ignoredOverrides": asked.ignored(),
	}), nil
}
