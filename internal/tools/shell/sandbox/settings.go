package sandbox

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/chela/chela/internal/workspace"
)

// credential matches what may be one: a word for it, a URL with a user or a query, or a long run such as a token in a path.
var credential = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)token|secret|passw|credential|key|auth([^o]|$)|authoriz|://\S*[@?]|[a-z0-9]{20}|/[a-z0-9]{16}`)
})

// allowSettings opens the user's settings for package managers, unless they may hold a credential.
// Without them Cargo and Yarn do not start, and the others pass over the user's mirrors and private modules.
func (g *grants) allowSettings(policy Policy) {
	config := cmp.Or(policy.Environ["XDG_CONFIG_HOME"], filepath.Join(policy.UserHome, ".config"))
	for dir, names := range map[string]string{
		policy.UserHome + "/": ".cargo/config.toml .cargo/config .npmrc .yarnrc .yarnrc.yml .pip/pip.conf",
		config:                "go/env pip/pip.conf uv/uv.toml",
	} {
		for name := range strings.FieldsSeq(names) {
			path := filepath.Join(dir, name)
			g.watch(path, true)
			if content := workspace.ReadSmall(path); content != "" && !credential().MatchString(content) {
				g.allowRead(path)
			}
		}
	}
}
