package media

import (
	"cmp"
	"context"
	"slices"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/picture"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/tool"
)

const maxLookImages = 20

type lookArgs struct {
	ImageRefs
	Prompt     string  `json:"prompt,omitempty" jsonschema:"What to find out"`
	Model      string  `json:"model,omitempty" arg:"hidden" jsonschema:"provider/model"`
	MaxBytesMb float64 `json:"maxBytesMb,omitempty" arg:"hidden" jsonschema:"The largest file to take, up to 50"`
	MaxImages  int     `json:"maxImages,omitempty" arg:"hidden" jsonschema:"The most images to take, up to 20"`
}

func (s *Service) lookTool(cfg *config.Config) tool.Tool {
	spec := tool.Spec{Name: "image", Aliases: []string{"view_image"}, Group: group, ReadOnly: true, OpenWorld: true, Doc: "Ask a vision model about images."}
	if cfg.MediaModelsFor("", "vision") == nil && !s.HasModel(cfg) {
		spec.Unavailable = "it needs a model: set a provider's key, or agents.defaults.imageModel"
	}
	return tool.Planned(spec, func(ctx context.Context, args lookArgs) (tool.Plan, error) {
		references, acts, err := args.resolve(ctx, min(cmp.Or(args.MaxImages, maxLookImages), maxLookImages))
		if err == nil && len(references) == 0 {
			err = tool.Errorf(tool.Invalid, "images is missing")
		}
		return tool.Plan{Acts: acts, Run: func(ctx context.Context) (tool.Result, error) { return s.look(ctx, cfg, args, references) }}, err
	})
}

func (s *Service) look(ctx context.Context, cfg *config.Config, args lookArgs, references []reference) (tool.Result, error) {
	images, err := load(ctx, cfg, references, int64(min(cmp.Or(args.MaxBytesMb*(1<<20), picture.MaxFile), picture.MaxFile)), picture.MaxSide)
	if err != nil {
		return tool.Result{}, err
	}
	var blocks tool.Result
	for _, image := range images {
		blocks = blocks.WithMedia(image.mimeType, image.data)
	}
	agent := tool.CallerOf(ctx).Agent
	models := cfg.MediaModelsFor(agent, "vision")
	if args.Model != "" {
		models = []string{args.Model}
	}
	answer, model, err := s.Ask(ctx, agent, models, cmp.Or(args.Prompt, "Describe the image, with any text that it shows."), blocks.Content)
	result := tool.Text(answer)
	// The answer repeats what an image from the web says.
	if slices.ContainsFunc(references, func(r reference) bool { return r.url != "" && r.url[0] == 'h' }) {
		result = untrusted.Result("Web Fetch", answer)
	}
	return result.WithDetails(map[string]any{"model": model, "count": len(images)}), err
}
