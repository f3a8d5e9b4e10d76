package docs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/config"
)

func manual(t *testing.T) map[string]string {
	top, _ := filepath.Glob(clitest.RepoPath("*.md"))
	pages, _ := filepath.Glob(clitest.RepoPath("docs/*.md"))
	all := map[string]string{}
	for _, path := range append(top, pages...) {
		content, err := os.ReadFile(path)
		Check(t, err)
		all[path] = string(content)
	}
	return all
}

func TestLinksLeadSomewhere(t *testing.T) {
	code, link := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`"), regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
	for path, content := range manual(t) {
		for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(content, ""), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), found[1])); err != nil {
				t.Errorf("%s links to %s, which does not exist", filepath.Base(path), found[1])
			}
		}
	}
}

func TestConfigExamplesLoad(t *testing.T) {
	example, variable := regexp.MustCompile("(?s)```json5\n(.*?)```"), regexp.MustCompile(`\$\{(\w+)\}`)
	dirs := NewDirs(t, "")
	for path, content := range manual(t) {
		for _, found := range example.FindAllStringSubmatch(content, -1) {
			var env []string
			for _, name := range variable.FindAllStringSubmatch(found[1], -1) {
				env = append(env, name[1]+"=a-value-for-the-example")
			}
			dirs.Put(dirs.Home+"/config.json", found[1])
			if cfg, err := config.Load(config.Origin{Environ: dirs.Environ(env...)}); err != nil {
				t.Errorf("%s: %v", filepath.Base(path), err)
			} else if len(cfg.Notices) > 0 {
				t.Errorf("%s: %v", filepath.Base(path), cfg.Notices)
			}
		}
	}
}

// Most commands in the manual need a key or a service, so this checks that the program knows their words and flags.
func TestCommandsExist(t *testing.T) {
	u, checked := clitest.New(t, ""), map[string]bool{}
	command := regexp.MustCompile("(?m)(?:^|`)chela ([a-z]+)((?: [^`#|<>&\n]*)?)")
	plainWords, flagWord := regexp.MustCompile(`^( [a-z_]+\b)*`), regexp.MustCompile(` (--[a-z-]+)`)
	shell := regexp.MustCompile("(?s)```sh\n.*?```|`chela [^`\n]*`")
	for path, content := range manual(t) {
		for _, found := range command.FindAllStringSubmatch(strings.Join(shell.FindAllString(content, -1), "\n"), -1) {
			words, flags := strings.Fields(found[1]+plainWords.FindString(found[2])), flagWord.FindAllStringSubmatch(found[2], -1)
			key := fmt.Sprint(words, flags)
			if checked[key] {
				continue
			}
			checked[key] = true
			if words[0] == "call" && len(words) > 1 && !strings.Contains(words[1], "__") { // a plugin's tool is not installed
				u.OK("tools", words[1])
			}
			help := u.OK(append(words, "--help")...)
			for _, flag := range flags {
				if !strings.Contains(help, flag[1]+" ") {
					t.Errorf("%s: chela %s has no flag %s", filepath.Base(path), strings.Join(words, " "), flag[1])
				}
			}
		}
	}
}

func TestFirstCommandOfTheReadme(t *testing.T) {
	readme := manual(t)[clitest.RepoPath("README.md")]
	u := clitest.New(t, "")
	u.Put("README.md", readme)
	words := strings.Fields(regexp.MustCompile(`go run ./cmd/chela (.*)`).FindStringSubmatch(readme)[1])
	Contains(t, u.OK(words...), "# chela")
}
