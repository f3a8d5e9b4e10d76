// Package files holds the tools read, write, edit and apply_patch.
package files

import (
	"context"
	"fmt"
	"strings"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/tools/files/textfile"
	"github.com/chela/chela/internal/tools/files/undo"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const group = "fs"

type files struct {
	journal *undo.Journal
	seen    *seen
}

// Tools returns the file tools.
func Tools(db *store.Store, journal *undo.Journal) []tool.Tool {
	f := files{journal, &seen{db: db}}
	return []tool.Tool{f.readTool(), f.writeTool(), f.editTool(), f.patchTool()}
}

// planWrite declares a write to the one file that name leads to.
func planWrite(ctx context.Context, name string, run func(context.Context, workspace.Path) (tool.Result, error)) (tool.Plan, error) {
	if strings.HasSuffix(name, "/") {
		return tool.Plan{}, tool.Errorf(tool.Invalid, "%s names a directory, not a file", name)
	}
	path, err := workspace.Resolve(ctx, name)
	return tool.Plan{
		Acts: []tool.Act{path.Act(tool.WriteFile)},
		Run:  func(ctx context.Context) (tool.Result, error) { return run(ctx, path) },
	}, err
}

// openText loads a file that is to be changed in parts.
func openText(ctx context.Context, draft *undo.Draft, path workspace.Path, encoding string) (*textfile.File, []byte, error) {
	raw, err := draft.Read(ctx, path)
	if tool.CodeOf(err) == tool.NotFound {
		return nil, nil, fmt.Errorf("%w%s", err, suggestion(ctx, path))
	}
	if err != nil {
		return nil, nil, err
	}
	if encoding == "" && isBinary(raw) {
		return nil, nil, tool.Errorf(tool.Invalid, "%s is not a text file (%s); if it is, name its encoding with the encoding parameter", path, mediaType(raw))
	}
	file, err := textfile.Open(raw, encoding)
	return file, raw, err
}
