package devices

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"mime"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/net/html/charset"

	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const (
	// maxDocument bounds what is sent to a canvas.
	maxDocument  = 4 << 20
	copyPatience = 10 * time.Second
)

type canvasArgs struct {
	Action       string   `json:"action" enum:"present,hide,navigate,eval,snapshot,a2ui_push,a2ui_reset"`
	Node         string   `json:"node,omitempty"`
	URL          string   `json:"url,omitempty" jsonschema:"A web address, or an HTML or image file"`
	Target       string   `json:"target,omitempty" arg:"hidden" jsonschema:"The same as url"`
	HTML         string   `json:"html,omitempty" jsonschema:"A page to show instead"`
	JavaScript   string   `json:"javaScript,omitempty"`
	JSONL        string   `json:"jsonl,omitempty" jsonschema:"A2UI v0.8 messages"`
	JSONLPath    string   `json:"jsonlPath,omitempty" arg:"hidden"`
	X            *float64 `json:"x,omitempty" arg:"hidden"`
	Y            *float64 `json:"y,omitempty" arg:"hidden"`
	Width        float64  `json:"width,omitempty" arg:"hidden"`
	Height       float64  `json:"height,omitempty" arg:"hidden"`
	OutputFormat string   `json:"outputFormat,omitempty" enum:"png,jpg,jpeg" arg:"hidden"`
	MaxWidth     int      `json:"maxWidth,omitempty" arg:"hidden"`
	Quality      float64  `json:"quality,omitempty" arg:"hidden"`
	DelayMs      float64  `json:"delayMs,omitempty" arg:"hidden" jsonschema:"snapshot: wait this long first"`
	TimeoutMs    float64  `json:"timeoutMs,omitempty" arg:"hidden"`
}

func (t tools) canvasTool() tool.Tool {
	spec := tool.Spec{Name: "canvas", Group: "ui", Doc: "Show a page on a paired device's screen, run JavaScript in it, or take its picture."}
	return tool.Planned(spec, func(ctx context.Context, args canvasArgs) (tool.Plan, error) {
		o := order{command: "canvas." + args.Action, params: object{}, timeout: timeoutOf(args.TimeoutMs)}
		switch args.Action {
		case "present", "navigate":
			return t.planShow(ctx, o, args)
		case "a2ui_push":
			return t.planPush(ctx, o, args)
		case "a2ui_reset":
			o.command, o.present = "canvas.a2ui.reset", done("Cleared the canvas of")
		case "hide":
			o.present = done("Hid the canvas of")
		case "eval":
			if args.JavaScript == "" {
				return tool.Plan{}, needs(args.Action, "javaScript")
			}
			o.params, o.present = object{"javaScript": args.JavaScript}, evaluated
		case "snapshot":
			format := strings.Replace(cmp.Or(args.OutputFormat, "png"), "jpg", "jpeg", 1)
			o.params = given(object{"format": format, "maxWidth": args.MaxWidth, "quality": args.Quality, "delayMs": args.DelayMs})
			o.present, o.timeout = t.pictures(o.command), cmp.Or(o.timeout, defaultTimeout+timeoutOf(args.DelayMs))
		}
		return t.plan(args.Node, o)
	})
}

func evaluated(_ context.Context, _ Node, payload json.RawMessage) (tool.Result, error) {
	var answer struct{ Result json.RawMessage }
	if err := json.Unmarshal(payload, &answer); err != nil {
		return tool.Result{}, err
	}
	value := string(answer.Result)
	_ = json.Unmarshal(answer.Result, &value) // a string loses its quotes, and any other value stays JSON
	return untrusted.Result("Canvas", value).WithDetails(object{"result": value}), nil
}

// planShow sends a file as a data: URL, so that the gateway serves nothing of the workspace.
func (t tools) planShow(ctx context.Context, o order, args canvasArgs) (plan tool.Plan, err error) {
	target := cmp.Or(args.URL, args.Target)
	params := given(object{"url": target})
	if placement := given(object{"x": args.X, "y": args.Y, "width": args.Width, "height": args.Height}); len(placement) > 0 {
		params["placement"] = placement
	}
	o.params, o.present = params, done("Shown on")
	n, err := t.hub.choose(args.Node, o.command)
	if err != nil {
		return plan, err
	}
	scheme := ""
	if parsed, err := url.Parse(target); err == nil {
		scheme = parsed.Scheme
	}
	prepare := func(context.Context) error { return nil }
	switch {
	case args.HTML != "" && target != "":
		return plan, tool.Errorf(tool.Invalid, "give url or html, not both")
	case len(args.HTML)+len(target) > maxDocument:
		return plan, tool.Errorf(tool.TooLarge, "the page is over the limit of %s", text.Size(maxDocument))
	case args.HTML != "":
		params["url"] = dataURL("text/html;charset=utf-8", []byte(args.HTML))
	case target == "" && args.Action == "navigate":
		return plan, needs(args.Action, "url or html")
	case target == "" || target == "about:blank" || strings.HasPrefix(target, "data:"):
	case scheme == "http" || scheme == "https":
		if n.link.profile.Client.ID == pageClient {
			prepare = func(ctx context.Context) error {
				if page, from := t.copyOf(ctx, target); page != "" {
					params["html"], params["url"] = page, from
				} else {
					o.present = done("The gateway could not get a copy of the page, so eval and snapshot cannot reach it, and a site that forbids framing stays blank. Its address was opened on")
				}
				return nil
			}
		}
	case scheme != "" && scheme != "file":
		return plan, tool.Errorf(tool.Invalid, "a canvas shows http, https and data addresses and files, not %s:", scheme)
	default:
		path, err := workspace.Resolve(ctx, target)
		if err != nil {
			return plan, err
		}
		plan.Acts = []tool.Act{path.Act(tool.ReadFile)}
		prepare = func(ctx context.Context) (err error) {
			params["url"], err = t.fileURL(ctx, path)
			return err
		}
	}
	plan.Run = func(ctx context.Context) (tool.Result, error) {
		if err := prepare(ctx); err != nil {
			return tool.Result{}, err
		}
		return t.carryOut(ctx, n, o)
	}
	return plan, nil
}

func dataURL(mediaType string, data []byte) string {
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data)
}

func (t tools) fileURL(ctx context.Context, path workspace.Path) (string, error) {
	data, err := path.ReadFile(ctx, maxDocument)
	mediaType, _, _ := strings.Cut(mime.TypeByExtension(filepath.Ext(path.Real)), ";")
	if strings.HasPrefix(mediaType, "image/") {
		return dataURL(mediaType, data), err
	}
	if mediaType != "text/html" {
		mediaType = "text/plain"
	}
	return dataURL(mediaType+";charset=utf-8", []byte(t.cfg.Known.Mask(text.Decode(data)))), err
}

// copyOf fetches a web page for the node page, whose scripts cannot reach into another site's frame.
// It returns "" if there is no HTML to be had, and where redirects led.
func (t tools) copyOf(ctx context.Context, address string) (page, from string) {
	transport := t.cfg.Guard(t.cfg.Gateway.Nodes.SSRFPolicy, "gateway.nodes.ssrfPolicy").Transport()
	client := rest.Over(transport)
	defer client.HTTP.CloseIdleConnections()
	response, err := client.Stream(ctx, rest.Request{URL: address, Header: map[string]string{"Accept": "text/html"}, Timeout: copyPatience})
	if err != nil {
		return "", ""
	}
	defer response.Body.Close()
	contentType := response.Header.Get("Content-Type")
	decoded, err := charset.NewReader(response.Body, contentType)
	if err != nil || !strings.Contains(contentType, "html") {
		return "", ""
	}
	data, err := io.ReadAll(io.LimitReader(decoded, maxDocument+1))
	if err != nil || len(data) > maxDocument {
		return "", ""
	}
	return string(data), response.Request.URL.String()
}

func (t tools) planPush(ctx context.Context, o order, args canvasArgs) (plan tool.Plan, err error) {
	o.command, o.present = "canvas.a2ui.pushJSONL", done("Shown on")
	if (args.JSONL == "") == (args.JSONLPath == "") {
		return plan, needs(args.Action, "one of jsonl and jsonlPath")
	}
	n, err := t.hub.choose(args.Node, o.command)
	if err != nil {
		return plan, err
	}
	var path workspace.Path
	if args.JSONLPath != "" {
		if path, err = workspace.Resolve(ctx, args.JSONLPath); err != nil {
			return plan, err
		}
		plan.Acts = []tool.Act{path.Act(tool.ReadFile)}
	}
	plan.Run = func(ctx context.Context) (tool.Result, error) {
		if args.JSONLPath != "" {
			data, err := path.ReadFile(ctx, maxDocument)
			if err != nil {
				return tool.Result{}, err
			}
			args.JSONL = t.cfg.Known.Mask(text.Decode(data))
		}
		if err := checkA2UI(args.JSONL); err != nil {
			return tool.Result{}, err
		}
		o.params = object{"jsonl": args.JSONL}
		return t.carryOut(ctx, n, o)
	}
	return plan, nil
}

// checkA2UI refuses the whole of a stream that has a bad line, so that no half of it is shown.
func checkA2UI(jsonl string) error {
	for i, line := range strings.Split(jsonl, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		var message struct{ SurfaceUpdate, DataModelUpdate, BeginRendering, DeleteSurface *struct{} }
		if err := json.Unmarshal([]byte(line), &message); err != nil {
			return tool.Errorf(tool.Invalid, "nothing was shown: line %d is not one JSON object: %w", i+1, err)
		}
		if cmp.Or(message.SurfaceUpdate, message.DataModelUpdate, message.BeginRendering, message.DeleteSurface) == nil {
			return tool.Errorf(tool.Invalid, "nothing was shown: line %d is not A2UI v0.8, whose messages are surfaceUpdate, dataModelUpdate, beginRendering and deleteSurface", i+1)
		}
	}
	return nil
}
