package config

import (
	"path/filepath"

	"golang.org/x/sys/unix"
)

// LookPath returns the first of some programs that is in an absolute directory of PATH, or "".
func (c *Config) LookPath(names ...string) string {
	for _, name := range names {
		for _, dir := range filepath.SplitList(c.Getenv("PATH")) {
			if path := filepath.Join(dir, name); filepath.IsAbs(dir) && unix.Access(path, unix.X_OK) == nil {
				return path
			}
		}
	}
	return ""
}
