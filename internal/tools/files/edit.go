package files

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/files/textfile"
	"github.com/chela/chela/internal/tools/files/undo"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const (
	diffContext = 4
	maxDiff     = 100 << 10
)

type editArgs struct {
	Path       string        `json:"path" alias:"file_path"`
	Edits      []replacement `json:"edits,omitempty" arg:"private" jsonschema:"Each is matched against the original file"`
	ReplaceAll bool          `json:"replaceAll,omitempty" jsonschema:"Replace every match"`
	Encoding   string        `json:"encoding,omitempty" jsonschema:"If it is detected wrongly"`
	OldText    string        `json:"oldText,omitempty" alias:"old_string,old_str" arg:"hidden,private" jsonschema:"One edit, without the list"`
	NewText    *string       `json:"newText,omitempty" alias:"new_string,new_str" arg:"hidden,private"`
}

type replacement struct {
	OldText    string `json:"oldText" alias:"old_string,old_str" jsonschema:"Must match exactly once"`
	NewText    string `json:"newText" alias:"new_string,new_str"`
	ReplaceAll bool   `json:"replaceAll,omitempty" arg:"hidden"`
}

type editDetails struct {
	Diff             string `json:"diff"`
	FirstChangedLine int    `json:"firstChangedLine"`
	Replacements     int    `json:"replacements"`
	ChangeID         int64  `json:"changeId"`
}

func (f files) editTool() tool.Tool {
	spec := tool.Spec{
		Name: "edit", Group: group, Destructive: true,
		Doc:    "Replace text in a file. All edits land or none does, and no other byte changes.",
		Narrow: func(schema *tool.Schema) { schema.Property("edits").Required = true },
	}
	return tool.Planned(spec, func(ctx context.Context, args editArgs) (tool.Plan, error) {
		edits, err := args.replacements()
		if err != nil {
			return tool.Plan{}, err
		}
		return planWrite(ctx, args.Path, func(ctx context.Context, path workspace.Path) (tool.Result, error) {
			return f.edit(ctx, path, edits, args.Encoding)
		})
	})
}

func (a editArgs) replacements() ([]replacement, error) {
	edits := a.Edits
	if a.OldText != "" && a.NewText == nil || a.OldText == "" && a.NewText != nil && *a.NewText != "" {
		return nil, tool.Errorf(tool.Invalid, `oldText and newText go together; newText "" deletes, and write creates a file`)
	}
	if a.OldText != "" {
		if single := (replacement{OldText: a.OldText, NewText: *a.NewText}); !slices.Contains(edits, single) {
			edits = append(edits, single)
		}
	}
	if len(edits) == 0 {
		return nil, tool.Errorf(tool.Invalid, "edits is missing: give at least one {oldText, newText}")
	}
	for i := range edits {
		if edits[i].OldText == "" {
			return nil, tool.Errorf(tool.Invalid, "edits[%d].oldText is empty; to add to the end, use write with append", i)
		}
		edits[i].ReplaceAll = edits[i].ReplaceAll || a.ReplaceAll
	}
	return edits, nil
}

func (f files) edit(ctx context.Context, path workspace.Path, edits []replacement, encoding string) (tool.Result, error) {
	var found matches
	var stamp string
	var after []byte
	id, err := f.journal.Change(ctx, "edit", func(draft *undo.Draft) error {
		file, raw, err := openText(ctx, draft, path, encoding)
		if err != nil {
			return err
		}
		stat, _ := draft.Stat(ctx, path) // it has just been read
		stamp = stampOf(raw, stat.Size, stat.Modified)
		if !slices.ContainsFunc(edits, func(e replacement) bool { return strings.Contains(e.OldText+e.NewText, "\r") }) {
			file.FoldCR()
		}
		if found, err = match(file, edits); err != nil {
			return err
		}
		if after, err = file.Apply(found.splices); err != nil {
			return err
		}
		return draft.Write(ctx, path, after)
	})
	if err == nil && id == 0 {
		err = tool.Errorf(tool.Invalid, "newText is the same as the text that it replaces")
	}
	if err != nil {
		return tool.Result{}, fmt.Errorf("%s is unchanged: %w", path, err)
	}
	f.seen.carry(ctx, path, stamp, stampAfter(path, after, int64(len(after))))

	summary := fmt.Sprintf("Edited %s: %s at %s.", path, text.Count(len(found.starts), "replacement"), lineList(found.file.Text, found.starts))
	if found.loose {
		summary += " The match was loose: the file differs from oldText in quotes, dashes or spaces."
	}
	details := editDetails{Replacements: len(found.starts), ChangeID: id}
	if !tool.CallerOf(ctx).TextOnly {
		details.Diff = numberedDiff(found.file.Text, found.splices)
		details.FirstChangedLine = 1 + strings.Count(found.file.Text[:found.splices[0].Start], "\n")
	}
	return tool.Text(summary).WithDetails(details), nil
}

// numberedDiff shows a change as OpenClaw does: a sign, a line number, the text.
func numberedDiff(before string, splices []textfile.Splice) string {
	edits := make([]udiff.Edit, len(splices))
	for i, splice := range splices {
		edits[i] = udiff.Edit(splice)
	}
	diff, _ := udiff.ToUnifiedDiff("", "", before, edits, diffContext) // the splices have been applied, so they are valid
	width := len(fmt.Sprint(strings.Count(before, "\n") + 1))
	var out strings.Builder
	for i, hunk := range diff.Hunks {
		if i > 0 {
			fmt.Fprintf(&out, " %*s ...\n", width, "")
		}
		oldLine, newLine := hunk.FromLine, hunk.ToLine
		for _, line := range hunk.Lines {
			sign, number := ' ', oldLine
			switch line.Kind {
			case udiff.Insert:
				sign, number, newLine = '+', newLine, newLine+1
			case udiff.Delete:
				sign, oldLine = '-', oldLine+1
			default:
				oldLine, newLine = oldLine+1, newLine+1
			}
			fmt.Fprintf(&out, "%c%*d %s\n", sign, width, number, strings.TrimRight(line.Content, "\r\n"))
		}
	}
	return text.Shorten(strings.TrimSuffix(out.String(), "\n"), maxDiff)
}
