package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/chela/chela/internal/secret"
)

// Origin says where a config comes from. The zero Origin means the usual places.
type Origin struct {
	// Home is chela's state directory: by default CHELA_HOME, else ~/.chela.
	Home string
	// Path is the config file: by default config.json in Home, which may be absent.
	Path string
	// Environ is the process's environment: by default the real one.
	Environ []string
	// UserHome is what ~ stands for: by default HOME.
	UserHome string
}

// Resolved fills in the defaults and makes the paths absolute.
func (o Origin) Resolved() (_ Origin, err error) {
	if o.Environ == nil {
		o.Environ = os.Environ()
	}
	getenv := func(name string) string {
		if i := slices.IndexFunc(o.Environ, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }); i >= 0 {
			return o.Environ[i][len(name)+1:]
		}
		return ""
	}
	o.UserHome = cmp.Or(o.UserHome, getenv("HOME"))
	o.Home = cmp.Or(o.Home, getenv("CHELA_HOME"), "~/.chela")
	if o.UserHome == "" && strings.HasPrefix(o.Home, "~") {
		return o, errors.New("neither HOME nor CHELA_HOME is set, so chela has nowhere to keep its state")
	}
	if o.Home, err = filepath.Abs(ExpandHome(o.Home, o.UserHome)); err != nil {
		return o, err
	}
	o.Path, err = filepath.Abs(ExpandHome(cmp.Or(o.Path, o.usualPath()), o.UserHome))
	return o, err
}

func (o Origin) usualPath() string { return filepath.Join(o.Home, "config.json") }

// Load reads the config. With no file in the usual place it gives the defaults.
func Load(origin Origin) (*Config, error) {
	origin, err := origin.Resolved()
	if err != nil {
		return nil, err
	}
	content, err := readText(os.Open(origin.Path))
	if absent := errors.Is(err, fs.ErrNotExist) && origin.Path == origin.usualPath(); err != nil && !absent {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	return FromText(origin, content)
}

// FromText builds the config that content would give if it stood at a resolved origin's path.
func FromText(origin Origin, content string) (*Config, error) {
	root, includes, err := parseWhole(origin.Path, content)
	if err != nil {
		return nil, err
	}
	c := &Config{Origin: origin, Includes: includes, root: root, secrets: map[string]string{}}
	if err := c.loadEnv(root); err != nil {
		return nil, err
	}
	c.loadGatewayKeys()
	// References in any section need the secrets section first.
	members := root.Members()
	if i := slices.IndexFunc(members, func(m Member) bool { return m.Key == "secrets" }); i > 0 {
		members[0], members[i] = members[i], members[0]
	}
	d := decoder{config: c}
	if err := d.decode(root, reflect.ValueOf(c).Elem(), place{}); err != nil {
		return nil, err
	}
	if len(d.ignored) > 0 {
		c.Notices = append(c.Notices, fmt.Sprintf("%s: ignoring keys that chela does not have: %s", c.Path, strings.Join(d.ignored, ", ")))
	}
	for key, path := range c.credentialFiles() {
		c.secrets[key] = readKey(path) // its channel reports a file that cannot be read
	}
	c.Known = secret.NewSet(c.secrets)
	return c, nil
}

// parseWhole reads a config's text and the files that it includes, which it also lists.
func parseWhole(path, content string) (*Node, []string, error) {
	root, err := Parse(path, content)
	if err != nil {
		return nil, nil, err
	}
	includes := includer{dir: filepath.Dir(path)}
	if err := includes.expand(root, []string{path}); err != nil {
		return nil, nil, err
	}
	if !root.isObject() {
		return nil, nil, fmt.Errorf("%s: expected an object, found %s", root.Where(), kindOf(root))
	}
	return root, includes.files, nil
}

// Abs turns a path from the config into an absolute one. A relative path starts at the config's directory.
func (c *Config) Abs(path string) string {
	if path = ExpandHome(path, c.UserHome); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(c.Path), path)
}

// ExpandHome replaces a leading ~ by the home directory.
func ExpandHome(path, home string) string {
	if home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}
