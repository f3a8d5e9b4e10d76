package files

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chela/chela/internal/picture"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/files/textfile"
	"github.com/chela/chela/internal/tools/files/undo"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const (
	// smallFile is the size up to which a file is read whole. Of a larger one only the page is read.
	smallFile = 1 << 20
	sniffSize = 8 << 10
	maxPDF    = 200 << 20
)

type readArgs struct {
	Path     string `json:"path" alias:"file_path" jsonschema:"File or directory, relative to the workspace"`
	Offset   int    `json:"offset,omitempty" jsonschema:"First line, from 1; -N reads the last N"`
	Limit    int    `json:"limit,omitempty" jsonschema:"Most lines"`
	Cursor   int    `json:"cursor,omitempty" jsonschema:"Continues a cut line"`
	Encoding string `json:"encoding,omitempty" jsonschema:"If it is detected wrongly"`
	Optional bool   `json:"optional,omitempty" arg:"hidden" jsonschema:"A missing file is no error"`
}

func (f files) readTool() tool.Tool {
	spec := tool.Spec{
		Name: "read", Group: group, ReadOnly: true, MaxText: 4 * pageBytes, // decoding can treble a page
		Doc: fmt.Sprintf("Read a text file (%d lines or %s at a time), a PDF or an image, or list a directory.", pageLines, text.Size(pageBytes)),
	}
	return tool.Planned(spec, f.planRead)
}

func (f files) planRead(ctx context.Context, args readArgs) (tool.Plan, error) {
	if args.Limit < 0 || args.Cursor < 0 {
		return tool.Plan{}, tool.Errorf(tool.Invalid, "limit and cursor cannot be negative; a negative offset reads the end")
	}
	path, err := workspace.Resolve(ctx, args.Path)
	if err != nil {
		return tool.Plan{}, err
	}
	var notes []string
	if _, err := os.Lstat(path.Real); err != nil {
		switch matches := similar(ctx, path); {
		case len(matches) > 1:
			return tool.Plan{}, tool.Errorf(tool.Ambiguous, "%s does not exist. Did you mean %s?", path, strings.Join(matches, " or "))
		case len(matches) == 1:
			notes = append(notes, fmt.Sprintf("%s does not exist; this is %s.", path, matches[0]))
			if path, err = workspace.Resolve(ctx, "./"+matches[0]); err != nil {
				return tool.Plan{}, err
			}
		}
	}
	return tool.Plan{Acts: []tool.Act{path.Act(tool.ReadFile)}, Run: func(ctx context.Context) (tool.Result, error) {
		return (&reading{seen: f.seen, args: args, path: path, notes: notes}).run(ctx)
	}}, nil
}

// reading is one call of read.
type reading struct {
	seen  *seen
	args  readArgs
	path  workspace.Path
	notes []string
	file  *os.File
	info  fs.FileInfo
}

type readDetails struct {
	Path       string      `json:"path"`
	Size       int64       `json:"size"`
	Encoding   string      `json:"encoding,omitempty"`
	MIMEType   string      `json:"mimeType,omitempty"`
	Truncation *truncation `json:"truncation,omitempty"`
}

func (r *reading) run(ctx context.Context) (result tool.Result, err error) {
	r.file, r.info, err = r.path.Open(ctx)
	if tool.CodeOf(err) == tool.NotFound && r.args.Optional {
		return tool.Textf("%s does not exist.", r.path), nil
	}
	if err != nil {
		return result, err
	}
	defer r.file.Close()
	if r.info.IsDir() {
		return r.directory()
	}
	start, err := r.start()
	if err != nil {
		return result, r.path.Explain(err)
	}
	r.seen.note(ctx, r.path, stampOf(start, max(r.info.Size(), int64(len(start))), r.info.ModTime()))
	switch kind := mediaType(start); {
	case kind == "application/pdf":
		return r.pdf(ctx)
	case r.args.Encoding != "" || !isBinary(start):
		return r.text(start)
	case slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind):
		return r.image()
	default:
		r.notes = append(r.notes, fmt.Sprintf("%s is a binary file (%s, %s), which read cannot show. Use exec to unpack or convert it; if it is text, pass encoding.",
			r.path, kind, text.Size(r.info.Size())))
		return r.result("", readDetails{MIMEType: kind}), nil
	}
}

// start returns all of a small file, and the first bytes of a large one.
func (r *reading) start() ([]byte, error) {
	limit := int64(smallFile) // files under /proc have content but no size
	if r.info.Size() > smallFile {
		limit = sniffSize
	}
	buffer := bytes.NewBuffer(make([]byte, 0, min(r.info.Size(), limit)+bytes.MinRead))
	_, err := buffer.ReadFrom(io.LimitReader(r.file, limit))
	return buffer.Bytes(), err
}

func (r *reading) whole(limit int64) ([]byte, error) {
	return r.path.ReadAll(io.NewSectionReader(r.file, 0, r.info.Size()), r.info.Size(), limit)
}

func (r *reading) text(start []byte) (tool.Result, error) {
	encoding, err := text.Detect(start, r.args.Encoding)
	if err != nil {
		return tool.Result{}, tool.Errorf(tool.Invalid, "%w", err)
	}
	large := r.info.Size() > smallFile
	if large && !strings.HasPrefix(encoding.Name, "utf-16") && !strings.HasPrefix(encoding.Name, "utf-32") {
		return r.largeText(encoding)
	}
	if large { // in these encodings a line end cannot be found without decoding
		if start, err = r.whole(undo.MaxFile); err != nil {
			return tool.Result{}, err
		}
	}
	return r.page(textfile.FoldCR(encoding.Decode(start)), r.noteEncoding(encoding))
}

// largeText finds the page in the raw bytes, and decodes only that.
func (r *reading) largeText(encoding text.Encoding) (tool.Result, error) {
	mark := int64(len(encoding.BOM))
	found, err := findPage(io.NewSectionReader(r.file, mark, r.info.Size()-mark), r.args, false)
	if err != nil {
		return tool.Result{}, err
	}
	if mark == 0 {
		encoding, _ = text.Detect([]byte(found.text), r.args.Encoding) // the label has been checked
	}
	if encoding.Codec != nil {
		decoded := make([]byte, 3*len(found.text))
		size, used, _ := encoding.Codec.NewDecoder().Transform(decoded, []byte(found.text), !found.midLine) // it stops before a cut character
		found.cursor -= len(found.text) - used
		found.text = string(decoded[:size])
	}
	return r.pageResult(found, r.noteEncoding(encoding)), nil
}

func (r *reading) noteEncoding(encoding text.Encoding) readDetails {
	switch {
	case encoding.Guessed:
		r.notes = append(r.notes, fmt.Sprintf("The file is not valid UTF-8 and its encoding is ambiguous; it is shown as %s. If that looks wrong, pass encoding, such as gbk, shift_jis or windows-1252.", encoding.Name))
	case encoding.Codec != nil:
		r.notes = append(r.notes, "Encoding: "+encodingName(encoding)+".")
	}
	return readDetails{Encoding: encoding.Name}
}

func encodingName(encoding text.Encoding) string {
	if encoding.Name == "gb18030" {
		return "GB18030 (GBK)"
	}
	return strings.ToUpper(encoding.Name)
}

func (r *reading) directory() (tool.Result, error) {
	entries, err := r.file.ReadDir(0)
	if err != nil {
		return tool.Result{}, r.path.Explain(err)
	}
	if len(entries) == 0 {
		r.notes = append(r.notes, "The directory is empty.")
		return r.result("", readDetails{}), nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		if names[i] = strings.ReplaceAll(entry.Name(), "\n", `\n`); entry.IsDir() {
			names[i] += "/"
		}
	}
	slices.Sort(names)
	return r.page(strings.Join(names, "\n")+"\n", readDetails{})
}

func (r *reading) pdf(ctx context.Context) (tool.Result, error) {
	if r.info.Size() > maxPDF {
		return tool.Result{}, tool.Errorf(tool.TooLarge, "%s is a PDF of %s, over the limit of %s", r.path, text.Size(r.info.Size()), text.Size(maxPDF))
	}
	content, err := text.PDF(ctx, r.file, r.info.Size())
	if err != nil {
		return tool.Result{}, fmt.Errorf("%s: %w", r.path, err)
	}
	return r.page(content, readDetails{MIMEType: "application/pdf"})
}

func (r *reading) image() (tool.Result, error) {
	data, err := r.whole(picture.MaxFile)
	if err != nil {
		return tool.Result{}, err
	}
	fitted, err := picture.Fit(data, picture.MaxSide)
	if err != nil {
		return tool.Result{}, fmt.Errorf("%s (%s, %s): %w", r.path, mediaType(data), text.Size(r.info.Size()), err)
	}
	shown := ""
	if fitted.Scaled {
		shown = "scaled down to "
	}
	r.notes = append(r.notes, fmt.Sprintf("%s: %s, %s%dx%d.", r.path, fitted.MIMEType, shown, fitted.Width, fitted.Height))
	return r.result("", readDetails{MIMEType: fitted.MIMEType}).WithMedia(fitted.MIMEType, fitted.Data), nil
}

func (r *reading) page(content string, details readDetails) (tool.Result, error) {
	found, err := findPage(io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))), r.args, true)
	return r.pageResult(found, details), err
}

func (r *reading) pageResult(found page, details readDetails) tool.Result {
	if note := found.note(); note != "" {
		r.notes = append(r.notes, note)
	}
	details.Truncation = found.truncation()
	return r.result(found.text, details)
}

func (r *reading) result(content string, details readDetails) tool.Result {
	if len(r.notes) > 0 {
		if content != "" {
			content += "\n"
		}
		content += "[" + strings.Join(r.notes, " ") + "]"
	}
	details.Path, details.Size = r.path.String(), r.info.Size()
	return tool.Text(content).WithDetails(details)
}

func mediaType(start []byte) string {
	kind, _, _ := strings.Cut(http.DetectContentType(start), ";")
	return kind
}

// isBinary judges by content, never by name.
func isBinary(content []byte) bool {
	if _, marked := text.Marked(content); marked {
		return false
	}
	start := content[:min(len(content), sniffSize)]
	return bytes.IndexByte(start, 0) >= 0 ||
		!strings.HasPrefix(mediaType(start), "text/") && !utf8.ValidString(text.WholeRunes(string(start)))
}
