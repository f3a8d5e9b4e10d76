package plugin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/secret"
)

// placeholder matches ${NAME}, Claude's ${NAME:-default} and Cursor's ${env:NAME}.
var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{(?:env:)?([A-Za-z_]\w*)(:-[^}"]*)?\}`) })

// dataDir is where a plugin keeps what should outlast an update.
func dataDir(cfg *config.Config, id string) string { return filepath.Join(cfg.Home, "plugin-data", id) }

// variables are those that tell a plugin where it is, under each format's names.
func (p *Plugin) variables(cfg *config.Config) map[string]config.Secret {
	root, data := config.Secret(p.Dir), config.Secret(dataDir(cfg, p.ID))
	return map[string]config.Secret{
		"PLUGIN_ROOT": root, "CLAUDE_PLUGIN_ROOT": root, "CURSOR_PLUGIN_ROOT": root, "PLUGIN_DATA": data, "CLAUDE_PLUGIN_DATA": data,
	}
}

// expand fills in the placeholders in a manifest's strings, and notes which of the user's variables they name.
func (p *Plugin) expand(cfg *config.Config, entry json.RawMessage) (_ json.RawMessage, err error) {
	if !strings.Contains(string(entry), "${") {
		return entry, nil
	}
	own := p.variables(cfg)
	expanded := placeholder().ReplaceAllStringFunc(string(entry), func(found string) string {
		parts := placeholder().FindStringSubmatch(found)
		name, usual := parts[1], parts[2]
		if own[name] == "" && !slices.Contains(p.Variables, name) {
			p.Variables = append(p.Variables, name)
		}
		value := cmp.Or(string(own[name]), string(cfg.Plugins.Entries[p.ID].Env[name]), cfg.Getenv(name))
		if value == "" && usual == "" {
			err = fmt.Errorf("the variable %s is not set; plugins.entries.%s.env can give it", name, p.ID)
		}
		if value == "" {
			return strings.TrimPrefix(usual, ":-")
		}
		quoted, _ := json.Marshal(value) // a string always encodes
		return string(quoted[1 : len(quoted)-1])
	})
	return json.RawMessage(expanded), err
}

// environment gives a server its own variables, and of chela's only those that any program needs.
func environment(cfg *config.Config, own map[string]config.Secret) (env []string) {
	needed := strings.Fields(`PATH HOME USER LOGNAME SHELL LANG LANGUAGE TZ TMPDIR DISPLAY WAYLAND_DISPLAY
		HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE`)
	for _, entry := range cfg.Environ {
		name, value, _ := strings.Cut(entry, "=")
		wanted := slices.Contains(needed, strings.ToUpper(name)) || strings.HasPrefix(name, "LC_") || strings.HasPrefix(name, "XDG_")
		if _, replaced := own[name]; wanted && !replaced && !secret.IsName(name) && cfg.Known.Find(value) == "" {
			env = append(env, entry)
		}
	}
	for _, name := range sortedKeys(own) {
		env = append(env, name+"="+string(own[name]))
	}
	return env
}
