package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

// Save puts a new file into a directory of the workspace, under name or, if that
// is taken, a numbered one. The name may come from outside, so it cannot be hidden or lead anywhere.
func Save(ctx context.Context, dir, name string, content io.Reader) (Path, int64, error) {
	name = strings.TrimLeft(strings.Map(func(r rune) rune {
		if r == '/' || r == '\\' || !unicode.IsPrint(r) {
			return '_'
		}
		return r
	}, text.Tail(name, 150)), ".")
	name = cmp.Or(name, "file")
	extension := filepath.Ext(name)
	for attempt, unique := 2, name; ; attempt++ {
		path, err := ResolveEntry(ctx, filepath.Join(dir, unique))
		if err != nil {
			return path, 0, err
		}
		if size, err := path.Create(ctx, content); !errors.Is(err, fs.ErrExist) {
			return path, size, err
		}
		unique = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, extension), attempt, extension)
	}
}

// Create writes a file and its directories. If the file exists, it reads nothing and gives fs.ErrExist.
func (p Path) Create(ctx context.Context, content io.Reader) (int64, error) {
	if err := p.Permit(ctx, tool.WriteFile); err != nil {
		return 0, err
	}
	root, name, err := p.Root()
	if err != nil {
		return 0, p.Explain(err)
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return 0, errors.New("cannot make the directory of " + p.Explain(err).Error()) // not wrapped: ErrExist would mean the file
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return 0, p.Explain(err)
	}
	size, err := io.Copy(file, content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return 0, errors.Join(p.Explain(err), root.Remove(name))
	}
	return size, nil
}
