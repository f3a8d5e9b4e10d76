package gateway

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/files/undo"
	"github.com/chela/chela/tool"
)

const (
	// maxDiffed is the most text of which a diff is made, and maxDiff the most of it that is shown.
	maxDiffed = 1 << 20
	maxDiff   = 40_000
)

// fileDiff is what a change did to one file.
type fileDiff struct {
	Path string `json:"path"`
	// Note says what the diff does not.
	Note string `json:"note,omitempty"`
	Diff string `json:"diff,omitempty"`
}

// changeIn returns the change that a request names, among those that the page can still be showing.
func (g *gateway) changeIn(r *http.Request) (undo.Change, error) {
	changes, err := g.app.Journal.Latest(shownRows)
	if err != nil {
		return undo.Change{}, err
	}
	if i := slices.IndexFunc(changes, func(c undo.Change) bool { return c.ID == numberIn(r) }); i >= 0 {
		return changes[i], nil
	}
	return undo.Change{}, tool.Errorf(tool.NotFound, "that change is not among the latest; chela undo can reach older ones")
}

func (g *gateway) diffOf(r *http.Request) (any, error) {
	change, err := g.changeIn(r)
	if err != nil {
		return nil, err
	}
	steps, err := g.app.Journal.Steps(change.ID)
	short := func(path string) string { return strings.TrimPrefix(path, change.Workspace+string(filepath.Separator)) }
	files := []fileDiff{}
	for _, step := range steps[:min(len(steps), shownRows)] {
		file := fileDiff{Path: short(step.Path)}
		switch step.Kind {
		case undo.MakeDir, undo.RemoveDir:
			continue
		case undo.Rename:
			file.Note = "moved to " + short(step.To)
		case undo.Create:
			file.Note = "new"
		case undo.Remove:
			file.Note = "removed"
		}
		old, now, whole := contents(step)
		if len(old)+len(now) > 2*maxDiffed || bytes.IndexByte(old, 0) >= 0 || bytes.IndexByte(now, 0) >= 0 {
			file.Note = "not shown: " + text.Size(int64(len(step.Old))) + " became " + text.Size(int64(len(step.New)))
		} else {
			known := g.app.Config().Known
			file.Diff = unified(known.Mask(text.Decode(old)), known.Mask(text.Decode(now)), whole)
		}
		files = append(files, file)
	}
	return files, err
}

// contents returns a step's text before and after. The journal keeps only the lines that
// differ, so the file itself supplies the rest if it is still as the step left it.
func contents(step undo.Step) (old, now []byte, whole bool) {
	if info, err := os.Lstat(step.Path); step.Kind == undo.Replace && err == nil && info.Mode().IsRegular() && info.Size() <= maxDiffed {
		now, _ = os.ReadFile(step.Path) // then the sum differs
		if sum := sha256.Sum256(now); hex.EncodeToString(sum[:]) == step.Sum {
			return slices.Concat(now[:step.Offset], step.Old, now[int(step.Offset)+len(step.New):]), now, true
		}
	}
	return step.Old, step.New, step.Offset == 0
}

// unified returns a diff without its heading. Line numbers are only right for a whole file.
func unified(old, now string, numbered bool) string {
	var diff strings.Builder
	for line := range strings.Lines(udiff.Unified("", "", old, now)) {
		switch hunk := strings.HasPrefix(line, "@@"); {
		case diff.Len() > maxDiff:
			return diff.String() + "@@ the rest is not shown @@\n"
		case hunk && !numbered:
			diff.WriteString("@@\n")
		case hunk || diff.Len() > 0:
			diff.WriteString(text.Head(strings.TrimRight(line, "\r\n"), maxDiff) + "\n")
		}
	}
	return diff.String()
}
