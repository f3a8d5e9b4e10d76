package media

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/picture"
	"github.com/chela/chela/tool"
)

const maxJobImages = 10

// JobArgs are what music_generate and video_generate share.
type JobArgs struct {
	Action string `json:"action,omitempty" enum:"generate,status,list"`
	Prompt string `json:"prompt,omitempty"`
	ImageRefs
	DurationSeconds int    `json:"durationSeconds,omitempty"`
	Filename        string `json:"filename,omitempty"`
	TaskID          string `json:"taskId,omitempty" arg:"hidden" jsonschema:"status: the job; default, the latest"`
	Model           string `json:"model,omitempty" arg:"hidden" jsonschema:"provider/model"`
	TimeoutMs       int    `json:"timeoutMs,omitempty" arg:"hidden" jsonschema:"How long this call waits for the job"`
}

type musicArgs struct {
	JobArgs
	Lyrics       string `json:"lyrics,omitempty"`
	Instrumental bool   `json:"instrumental,omitempty"`
	Format       string `json:"format,omitempty" arg:"hidden" enum:"mp3,wav"`
}

type videoArgs struct {
	JobArgs
	AspectRatio string `json:"aspectRatio,omitempty" jsonschema:"Such as 16:9"`
	Resolution  string `json:"resolution,omitempty" jsonschema:"Such as 720p"`
	// No provider here takes the rest; they are reported as not honoured.
	Size            string         `json:"size,omitempty" arg:"hidden"`
	Audio           *bool          `json:"audio,omitempty" arg:"hidden"`
	Watermark       bool           `json:"watermark,omitempty" arg:"hidden"`
	ImageRoles      []string       `json:"imageRoles,omitempty" arg:"hidden"`
	Videos          []string       `json:"videos,omitempty" alias:"video" arg:"hidden" jsonschema:"Refused: no provider here takes a video"`
	VideoRoles      []string       `json:"videoRoles,omitempty" arg:"hidden"`
	AudioRefs       []string       `json:"audioRefs,omitempty" alias:"audioRef" arg:"hidden" jsonschema:"Refused: no provider here takes audio"`
	AudioRoles      []string       `json:"audioRoles,omitempty" arg:"hidden"`
	ProviderOptions map[string]any `json:"providerOptions,omitempty" arg:"hidden"`
}

func jobModels(kind string) []string {
	if kind == "music" {
		return []string{"google/lyria-3-clip-preview"}
	}
	return []string{"google/gemini-omni-1.2-flash", "xai/grok-imagine-video", "minimax/MiniMax-Hailuo-2.3"}
}

func (s *Service) musicTool(cfg *config.Config) tool.Tool {
	spec := generatorSpec(cfg, "music", "Make music from a prompt, as a job that ends with the file's path.", jobModels("music"))
	return tool.Planned(spec, func(ctx context.Context, args musicArgs) (tool.Plan, error) {
		if args.Lyrics != "" && args.Instrumental {
			return tool.Plan{}, tool.Errorf(tool.Invalid, "give lyrics or instrumental, not both")
		}
		return s.planJob(ctx, cfg, "music", args.JobArgs, object{"lyrics": args.Lyrics, "instrumental": args.Instrumental, "format": args.Format})
	})
}

func (s *Service) videoTool(cfg *config.Config) tool.Tool {
	spec := generatorSpec(cfg, "video", "Make a video from a prompt, and from images if given, as a job that ends with the file's path.", jobModels("video"))
	return tool.Planned(spec, func(ctx context.Context, args videoArgs) (tool.Plan, error) {
		// Leaving a source out would pay for something else than what was asked.
		if len(args.Videos)+len(args.AudioRefs) > 0 {
			return tool.Plan{}, tool.Errorf(tool.Invalid, "nothing was made: only images can serve as references, not videos or audio")
		}
		hints := object{
			"aspectRatio": args.AspectRatio, "resolution": strings.ToLower(args.Resolution), "size": args.Size, "watermark": args.Watermark,
			"imageRoles": strings.Join(args.ImageRoles, "+"),
		}
		if args.Audio != nil {
			hints["audio"] = map[bool]string{true: "on", false: "off"}[*args.Audio]
		}
		if len(args.ProviderOptions) > 0 {
			hints["providerOptions"] = "(all)"
		}
		return s.planJob(ctx, cfg, "video", args.JobArgs, hints)
	})
}

func (s *Service) planJob(ctx context.Context, cfg *config.Config, kind string, args JobArgs, hints object) (tool.Plan, error) {
	references, acts, err := args.resolve(ctx, maxJobImages)
	hints["durationSeconds"] = args.DurationSeconds
	return tool.Plan{Acts: acts, Run: func(ctx context.Context) (tool.Result, error) {
		s.Resume()
		caller := tool.CallerOf(ctx)
		latest, err := s.latest(caller, kind, args.TaskID)
		request := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %v", []any{args.Prompt, args.Model, args.ImageRefs}, hints)))
		switch {
		case err != nil:
			return tool.Result{}, err
		case args.Action == "status" && latest == nil:
			return tool.Textf("There is no such %s job.", kind), nil
		case args.Action == "status":
			s.revive(ctx, latest.ID)
			return s.await(ctx, latest.ID, args.TimeoutMs)
		// A model that asks again while it waits must not pay twice.
		case args.Action != "list" && latest != nil && !latest.ended() && latest.Request == request:
			return s.await(ctx, latest.ID, args.TimeoutMs)
		}
		found, err := candidates(cfg, args.Model, cfg.MediaModelsFor(caller.Agent, kind), jobModels(kind))
		if err != nil || args.Action == "list" {
			return listModels(found), err
		}
		if args.Prompt == "" || args.DurationSeconds < 0 {
			return tool.Result{}, tool.Errorf(tool.Invalid, "it needs a prompt, and no negative duration")
		}
		images, err := load(ctx, cfg, references, picture.MaxFile, referenceSide)
		if err != nil {
			return tool.Result{}, err
		}
		started, err := s.start(&job{Kind: kind, Caller: caller, Prompt: args.Prompt, Request: request, Filename: cmp.Or(args.Filename, kind)}, found, images, hints)
		if err != nil {
			return tool.Result{}, err
		}
		return s.await(ctx, started, args.TimeoutMs)
	}}, err
}
