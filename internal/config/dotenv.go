package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/chela/chela/internal/atomicfile"
)

// SaveVars puts variables in the .env file of a state directory, with mode 0600.
// Lines that set other variables, and comments, stay as they are.
func SaveVars(home string, vars map[string]string) error {
	lock, err := lockEdits(home)
	if err != nil {
		return err
	}
	defer lock.Close()
	path := filepath.Join(home, ".env")
	content, err := readText(os.Open(path))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if content, err = withVar(content, name, vars[name]); err != nil {
			return fmt.Errorf("%s is unchanged: %w", path, err)
		}
	}
	return atomicfile.Write(path, []byte(content), 0o600)
}

// withVar replaces the lines that set a variable, or adds one. The result is
// read back, so that no value that spans lines, and no odd character, is damaged.
func withVar(content, name, value string) (string, error) {
	want, err := godotenv.Unmarshal(content)
	if err != nil {
		return "", errors.New("expected lines of NAME=value, with every quote closed")
	}
	want[name] = value
	ending := "\n"
	if strings.Contains(content, "\r\n") {
		ending = "\r\n"
	}
	setting := name + "='" + value + "'" + ending
	var changed string
	replaced := false
	for line := range strings.Lines(content) {
		if sets, _ := godotenv.Unmarshal(line); len(sets) == 1 { // a line that does not parse alone is kept
			if _, ours := sets[name]; ours {
				export, _, _ := strings.Cut(line, name)
				line, replaced = export+setting, true
			}
		}
		if changed += line; !strings.HasSuffix(line, "\n") {
			changed += ending
		}
	}
	if !replaced {
		changed += setting
	}
	if got, err := godotenv.Unmarshal(changed); err != nil || got[name] != value || len(got) != len(want) {
		return "", fmt.Errorf("%s cannot be set safely; edit the file by hand", name)
	}
	return changed, nil
}
