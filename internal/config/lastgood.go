package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/chela/chela/internal/atomicfile"
)

func (o Origin) lastGoodPath() string { return filepath.Join(o.Home, "config.last-good.json") }

// lastGoodHeading ties the copy to its file, so that it never stands in for another.
func (o Origin) lastGoodHeading() string {
	return "// The last good copy of " + strconv.Quote(o.Path) + "\n"
}

// lastGood returns the copy that a resolved origin has, or "".
func (o Origin) lastGood() string {
	content, _ := readText(os.Open(o.lastGoodPath())) // then there is none
	if !strings.HasPrefix(content, o.lastGoodHeading()) {
		return ""
	}
	return content
}

// KeepAsLastGood saves a copy for LastGood: includes expanded, references left as they are.
func (c *Config) KeepAsLastGood() error {
	content := c.lastGoodHeading() + c.root.Indented() + "\n"
	if c.blank() || content == c.lastGood() {
		return nil
	}
	return atomicfile.Write(c.lastGoodPath(), []byte(content), 0o600)
}

// LastGood loads the copy that was kept of a resolved origin's file. It is nil if there is none that loads.
func LastGood(origin Origin) *Config {
	content := origin.lastGood()
	if content == "" {
		return nil
	}
	cfg, _ := FromText(origin, content) // the caller has the file's own error to report
	return cfg
}

// LoadIntact is Load, except that a file that has lost its content is an error: a failed save must not loosen policy.
func LoadIntact(origin Origin) (*Config, error) {
	cfg, err := Load(origin)
	if err == nil && cfg.blank() && cfg.lastGood() != "" {
		return nil, fmt.Errorf("%s is missing or empty; to go back to the defaults, put {} in it", cfg.Path)
	}
	return cfg, err
}

func (c *Config) blank() bool { return c.root.End == 0 }

// Stamp changes whenever a file that the config was built from does.
func (c *Config) Stamp() string {
	files := append([]string{c.Path}, c.Includes...)
	for _, name := range []string{".env", TokenFile, ConsoleKeyFile} {
		files = append(files, filepath.Join(c.Home, name))
	}
	for _, provider := range c.Secrets.Providers {
		if provider.Source == "file" {
			files = append(files, c.Abs(provider.Path))
		}
	}
	files = slices.AppendSeq(files, maps.Values(c.credentialFiles()))
	slices.Sort(files)
	return StampOf(files...)
}

// StampOf changes whenever one of the files does.
func StampOf(files ...string) string {
	var stamp strings.Builder
	for _, path := range files {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&stamp, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp.String()
}
