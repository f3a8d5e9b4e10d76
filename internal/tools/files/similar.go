package files

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela/chela/internal/tools/files/textfile"
	"github.com/chela/chela/internal/workspace"
)

// similar lists the files in the workspace that a missing path may be a retyping of.
// Models add or drop spaces around Chinese, straighten quotes, and keep the @ of a mention.
func similar(ctx context.Context, path workspace.Path) (matches []string) {
	if !path.Inside() || path.Real == path.Base {
		return nil
	}
	dirs := []string{path.Dir().String()}
	if _, err := path.Dir().Stat(); err != nil {
		dirs = similar(ctx, path.Dir())
	}
	wanted := bareName(filepath.Base(path.Real))
	for _, dir := range dirs {
		opened, _, err := workspace.Path{Real: filepath.Join(path.Base, dir), Base: path.Base}.Open(ctx)
		if err != nil {
			continue
		}
		names, _ := opened.Readdirnames(0) // what cannot be listed has no matches
		opened.Close()
		for _, name := range names {
			if bareName(name) == wanted {
				matches = append(matches, filepath.Join(dir, name))
			}
		}
	}
	slices.Sort(matches)
	return matches
}

func bareName(name string) string {
	return strings.TrimPrefix(strings.ReplaceAll(textfile.Loose(name).Text, " ", ""), "@")
}

// suggestion words the similar names of a missing path, or is "".
func suggestion(ctx context.Context, path workspace.Path) string {
	if matches := similar(ctx, path); len(matches) > 0 {
		return ". Did you mean " + strings.Join(matches, " or ") + "?"
	}
	return ""
}
