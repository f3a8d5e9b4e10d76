package files

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/files/textfile"
	"github.com/chela/chela/internal/tools/files/undo"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

type writeArgs struct {
	Path     string `json:"path" alias:"file_path"`
	Content  string `json:"content" arg:"private"`
	Append   bool   `json:"append,omitempty" jsonschema:"Add to the end instead"`
	Encoding string `json:"encoding,omitempty" jsonschema:"Default: the file's own, else UTF-8"`
}

type writeDetails struct {
	Path     string `json:"path"`
	Size     int64  `json:"size"`
	ChangeID int64  `json:"changeId,omitempty"`
}

func (f files) writeTool() tool.Tool {
	spec := tool.Spec{
		Name: "write", Group: group, Destructive: true,
		Doc: "Create or overwrite a file, with its directories. An existing file keeps its encoding and line ends.",
	}
	return tool.Planned(spec, func(ctx context.Context, args writeArgs) (tool.Plan, error) {
		return planWrite(ctx, args.Path, func(ctx context.Context, path workspace.Path) (tool.Result, error) {
			return (&writing{files: f, args: args, path: path}).run(ctx)
		})
	})
}

// writing is one call of write.
type writing struct {
	files
	args   writeArgs
	path   workspace.Path
	before undo.Stat
	stamp  string // of the file as it was
	after  []byte // the whole new content, unless a large file is appended to
	size   int64
	note   string
}

func (w *writing) run(ctx context.Context) (tool.Result, error) {
	id, err := w.journal.Change(ctx, "write", func(draft *undo.Draft) (err error) {
		switch w.before, err = draft.Stat(ctx, w.path); {
		case err != nil:
			return err
		case !w.before.Exists:
			return w.create(ctx, draft)
		case w.args.Append:
			return w.append(ctx, draft)
		}
		return w.overwrite(ctx, draft)
	})
	if err != nil {
		return tool.Result{}, fmt.Errorf("nothing was written: %w", err)
	}
	verb, stamp := "Wrote", stampAfter(w.path, w.after, w.size)
	switch {
	case !w.before.Exists:
		verb = "Created"
	case id == 0:
		verb = "No change to"
	case w.args.Append:
		verb = "Appended to"
	}
	if w.args.Append && w.before.Exists {
		w.seen.carry(ctx, w.path, w.stamp, stamp)
	} else {
		w.seen.note(ctx, w.path, stamp)
	}
	return tool.Textf("%s %s (%s).%s", verb, w.path, text.Size(w.size), w.note).WithDetails(writeDetails{w.path.String(), w.size, id}), nil
}

func (w *writing) create(ctx context.Context, draft *undo.Draft) error {
	// Only such names are retyped, and looking costs a listing of the directory.
	if strings.ContainsFunc(w.path.String(), func(r rune) bool { return r == ' ' || r == '@' || r >= utf8.RuneSelf }) {
		if matches := similar(ctx, w.path); len(matches) > 0 {
			w.note = " A file with a similar name exists and was not touched: " + strings.Join(matches, ", ")
		}
	}
	return w.writeAfresh(ctx, draft)
}

// writeAfresh writes the content as it is, with no regard for what the file held.
func (w *writing) writeAfresh(ctx context.Context, draft *undo.Draft) error {
	encoding, err := text.Detect(nil, w.args.Encoding)
	if err != nil {
		return err
	}
	content := w.args.Content
	if strings.HasPrefix(encoding.Name, "utf-16") && !strings.HasPrefix(content, "\ufeff") {
		content = "\ufeff" + content // without the mark, nothing could tell this encoding
	}
	encoded, err := encoding.Encode(content)
	if err != nil {
		return err
	}
	return w.put(ctx, draft, []byte(encoded))
}

func (w *writing) put(ctx context.Context, draft *undo.Draft, content []byte) error {
	w.after, w.size = content, int64(len(content))
	return draft.Write(ctx, w.path, content)
}

func (w *writing) overwrite(ctx context.Context, draft *undo.Draft) error {
	raw, err := draft.Read(ctx, w.path)
	if err != nil {
		return err
	}
	if err := w.seen.check(ctx, w.path, stampOf(raw, w.before.Size, w.before.Modified)); err != nil {
		return err
	}
	file, err := textfile.Open(raw, w.args.Encoding)
	if err != nil {
		return err
	}
	asked, _ := text.Detect(nil, w.args.Encoding) // the label has been checked, or will be
	loneCR := !strings.Contains(w.args.Content, "\r") && file.FoldCR()
	plain := !loneCR && file.Encoding.Codec == nil && file.Encoding.BOM == "" && !file.Encoding.Guessed && !strings.Contains(file.Text, "\r\n")
	if plain || w.args.Encoding != "" && asked.Name != file.Encoding.Name || w.args.Encoding == "" && isBinary(raw) {
		return w.writeAfresh(ctx, draft)
	}
	content := w.args.Content
	if file.Encoding.BOM != "" {
		content = strings.TrimPrefix(content, "\ufeff")
	}
	splices := []textfile.Splice{{End: len(file.Text), New: content}}
	if !strings.Contains(content, "\r\n") { // otherwise the caller has chosen the line ends
		splices = file.Rewrite(0, len(file.Text), textfile.LF(file.Text), content)
	}
	after, err := file.Apply(splices)
	if err != nil {
		return fmt.Errorf(`%s: %w. To convert the file, pass encoding "utf-8"`, w.path, err)
	}
	return w.put(ctx, draft, after)
}

func (w *writing) append(ctx context.Context, draft *undo.Draft) error {
	start, err := draft.ReadStart(ctx, w.path, smallFile)
	if err != nil {
		return err
	}
	w.stamp = stampOf(start, w.before.Size, w.before.Modified)
	if w.before.Size > smallFile {
		start = []byte(text.WholeRunes(string(start)))
	}
	if w.args.Encoding == "" && isBinary(start) {
		return tool.Errorf(tool.Invalid, "%s is not a text file (%s); if it is, name its encoding with the encoding parameter", w.path, mediaType(start))
	}
	file, err := textfile.Open(start, w.args.Encoding)
	if err != nil {
		return err
	}
	content := w.args.Content
	if !strings.Contains(content, "\r\n") {
		file.FoldCR()
		content = strings.ReplaceAll(content, "\n", file.Newline())
	}
	encoded, err := file.Encode(content)
	if err != nil {
		return fmt.Errorf("%s: %w", w.path, err)
	}
	w.after, w.size = slices.Concat(start, []byte(encoded)), w.before.Size+int64(len(encoded))
	return draft.Append(ctx, w.path, []byte(encoded))
}
