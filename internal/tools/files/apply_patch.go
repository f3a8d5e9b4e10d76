package files

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chela/chela/internal/tools/files/patch"
	"github.com/chela/chela/internal/tools/files/undo"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const (
	maxPatchFiles = 10_000
	patchDoc      = `Change several files at once; all changes land or none does. Format:
*** Begin Patch
*** Add File: path
+line
*** Delete File: path
*** Update File: path
*** Move to: optional new path
@@ optional line above the change
 context
-old
+new
*** End Patch`
)

type patchArgs struct {
	Input string `json:"input" alias:"patch" arg:"private" jsonschema:"The whole patch"`
}

type patchSummary struct {
	Added    []string `json:"added"`
	Modified []string `json:"modified"`
	Deleted  []string `json:"deleted"`
}

// section is one file's part of a patch, with its paths resolved.
type section struct {
	patch.File
	path, destination workspace.Path
	stamp             string // of the file as it was
	after             []byte
}

func (f files) patchTool() tool.Tool {
	spec := tool.Spec{Name: "apply_patch", Aliases: []string{"apply-patch"}, Group: group, Destructive: true, Doc: patchDoc}
	return tool.Planned(spec, func(ctx context.Context, args patchArgs) (plan tool.Plan, err error) {
		parsed, err := patch.Parse(args.Input)
		if err != nil {
			return plan, tool.Errorf(tool.Invalid, "no file was changed: %w", err)
		}
		if len(parsed) > maxPatchFiles {
			return plan, tool.Errorf(tool.TooLarge, "no file was changed: the patch names %d files, over the limit of %d", len(parsed), maxPatchFiles)
		}
		sections := make([]section, len(parsed))
		for i, file := range parsed {
			if sections[i], err = resolveSection(ctx, file); err != nil {
				return plan, err
			}
			plan.Acts = append(plan.Acts, sections[i].path.Act(tool.WriteFile), sections[i].destination.Act(tool.WriteFile))
		}
		plan.Acts = slices.Compact(plan.Acts)
		plan.Run = func(ctx context.Context) (tool.Result, error) { return f.applyPatch(ctx, sections) }
		return plan, nil
	})
}

func resolveSection(ctx context.Context, file patch.File) (s section, err error) {
	// An update goes through a link. Adding, deleting and moving concern the name itself.
	resolve := workspace.ResolveEntry
	if file.Kind == patch.Update && file.MoveTo == "" {
		resolve = workspace.Resolve
	}
	s.File = file
	s.path, err = resolve(ctx, file.Path)
	if s.destination = s.path; err == nil && file.MoveTo != "" {
		s.destination, err = resolve(ctx, file.MoveTo)
	}
	return s, err
}

func (f files) applyPatch(ctx context.Context, sections []section) (tool.Result, error) {
	id, err := f.journal.Change(ctx, "apply_patch", func(draft *undo.Draft) error {
		for i := range sections {
			if err := sections[i].draft(ctx, draft); err != nil {
				return fmt.Errorf("%s File %s: %w", sections[i].Kind, sections[i].Path, err)
			}
		}
		return nil
	})
	if err != nil {
		return tool.Result{}, fmt.Errorf("no file was changed: %w", err)
	}
	summary := patchSummary{[]string{}, []string{}, []string{}}
	for _, s := range sections {
		stamp := stampAfter(s.destination, s.after, int64(len(s.after)))
		switch s.Kind {
		case patch.Add:
			summary.Added = append(summary.Added, s.path.String())
			f.seen.note(ctx, s.path, stamp)
		case patch.Update:
			summary.Modified = append(summary.Modified, s.destination.String())
			f.seen.carry(ctx, s.destination, s.stamp, stamp)
		case patch.Delete:
			summary.Deleted = append(summary.Deleted, s.path.String())
		}
	}
	var out strings.Builder
	out.WriteString("Success. Updated the following files:")
	for i, paths := range [][]string{summary.Added, summary.Modified, summary.Deleted} {
		for _, path := range paths {
			fmt.Fprintf(&out, "\n%c %s", "AMD"[i], path)
		}
	}
	return tool.Text(out.String()).WithDetails(map[string]any{"summary": summary, "changeId": id}), nil
}

func (s *section) draft(ctx context.Context, draft *undo.Draft) error {
	stat, err := draft.Stat(ctx, s.path)
	switch {
	case err != nil:
		return err
	case s.Kind == patch.Delete:
		return draft.Remove(ctx, s.path)
	case s.Kind == patch.Add && stat.Exists:
		return tool.Errorf(tool.Conflict, "it already exists; use Update File, or Delete File first")
	case s.Kind == patch.Add:
		s.after = []byte(s.Content)
		return draft.Write(ctx, s.path, s.after)
	}
	if s.destination != s.path {
		if err := draft.Rename(ctx, s.path, s.destination); err != nil || len(s.Hunks) == 0 {
			return err
		}
	}
	file, raw, err := openText(ctx, draft, s.destination, "")
	if err != nil {
		return err
	}
	s.stamp = stampOf(raw, stat.Size, stat.Modified)
	file.FoldCR()
	splices, err := patch.Place(file, s.Hunks)
	if err != nil {
		return tool.Errorf(tool.NotFound, "%w", err)
	}
	if s.after, err = file.Apply(splices); err != nil {
		return err
	}
	return draft.Write(ctx, s.destination, s.after)
}
