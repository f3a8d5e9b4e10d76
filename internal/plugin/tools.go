package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/picture"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/tool"
)

// maxText leaves room for the markers, which a cut by the dispatcher could lose.
const maxText = tool.DefaultMaxText - 4000

type callDetails struct {
	Server     string `json:"mcpServer"`
	Tool       string `json:"mcpTool"`
	Structured any    `json:"structuredContent,omitempty"`
}

// toolOf makes a tool of one of the server's.
func (s *server) toolOf(name string, remote *mcp.Tool) tool.Tool {
	hints := cmp.Or(remote.Annotations, &mcp.ToolAnnotations{})
	spec := tool.Spec{
		Name: name, Plugin: s.plugin, Doc: untrusted.Defuse(text.Shorten(cmp.Or(remote.Description, remote.Name), maxDescription)),
		ReadOnly: hints.ReadOnlyHint, Destructive: !hints.ReadOnlyHint && config.Or(hints.DestructiveHint, true), OpenWorld: config.Or(hints.OpenWorldHint, true),
		Narrow: func(offered *tool.Schema) { offered.Values = nil }, // vendors want properties at the root, even if there are none
	}
	reduced := reduce(remote.InputSchema)
	return tool.Dynamic(spec, reduced.schema, func(_ context.Context, args json.RawMessage) (tool.Plan, error) {
		return tool.Plan{Run: func(ctx context.Context) (tool.Result, error) {
			answer, err := s.call(ctx, remote.Name, reduced.restore(reduced.schema, args))
			if err != nil {
				return tool.Result{}, err
			}
			content, media := contentOf(answer)
			if len(content) > maxText {
				content = fmt.Sprintf("%s\n[%s more were cut; ask for less.]", text.Head(content, maxText), text.Size(int64(len(content)-maxText)))
			}
			result := untrusted.Result("Plugin "+s.plugin, content).WithDetails(callDetails{s.name, remote.Name, answer.StructuredContent})
			result.Content, result.IsError = append(result.Content, media.Content...), answer.IsError
			return result, nil
		}}, nil
	})
}

// contentOf splits an answer into its text and its media.
func contentOf(answer *mcp.CallToolResult) (content string, media tool.Result) {
	var blocks []string
	addData := func(name, mimeType string, data []byte) {
		if strings.HasPrefix(mimeType, "audio/") {
			media = media.WithMedia(mimeType, data)
		} else if fitted, err := picture.Fit(data, picture.MaxSide); err == nil {
			media = media.WithMedia(fitted.MIMEType, fitted.Data)
		} else {
			blocks = append(blocks, fmt.Sprintf("[%s: %s of %s, which cannot be shown]", name, text.Size(int64(len(data))), cmp.Or(mimeType, "data")))
		}
	}
	for _, block := range answer.Content {
		switch block := block.(type) {
		case *mcp.TextContent:
			blocks = append(blocks, block.Text)
		case *mcp.ImageContent:
			addData("image", block.MIMEType, block.Data)
		case *mcp.AudioContent:
			addData("audio", block.MIMEType, block.Data)
		case *mcp.ResourceLink:
			blocks = append(blocks, strings.TrimSpace(block.Name+" "+block.URI+" "+block.Description))
		case *mcp.EmbeddedResource:
			if resource := cmp.Or(block.Resource, &mcp.ResourceContents{}); len(resource.Blob) > 0 {
				addData(resource.URI, resource.MIMEType, resource.Blob)
			} else {
				blocks = append(blocks, resource.URI+"\n"+resource.Text)
			}
		}
	}
	if len(blocks) == 0 && answer.StructuredContent != nil {
		blocks = append(blocks, string(encode(answer.StructuredContent)))
	}
	return cmp.Or(strings.Join(blocks, "\n"), "(no text)"), media
}
