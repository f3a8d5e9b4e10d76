package cli_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

const braveKey = "brave-key-$HOME-0123456789"

// braveUser has a config whose Brave is a fake that knows one key.
func braveUser(t *testing.T) *clitest.User {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Subscription-Token") != braveKey {
			http.Error(w, `{"error":{"detail":"invalid token"}}`, http.StatusUnprocessableEntity)
			return
		}
		fmt.Fprint(w, `{"web":{"results":[{"title":"Crab","url":"https://a.example/"}]}}`)
	}))
	t.Cleanup(server.Close)
	return clitest.New(t, `// my notes
{plugins: {entries: {brave: {config: {webSearch: {apiKey: "expired", baseUrl: "`+server.URL+`"}}}}}}`, "HTTPS_PROXY="+server.URL)
}

func TestConfigureWebByFlags(t *testing.T) {
	u := braveUser(t)
	dotenv, configFile := filepath.Join(u.Home, ".env"), filepath.Join(u.Home, "config.json")
	before := "# mine\r\nexport BRAVE_API_KEY=old\r\nOTHER=\"a\r\nb\""
	u.Put(dotenv, before)
	configure := func(key string) (string, error) {
		command := u.Command("configure", "--section", "web", "--provider", "brave", "--key-stdin")
		command.Stdin = strings.NewReader(key)
		out, err := command.CombinedOutput()
		return string(out), err
	}
	out, err := configure("mistyped-0123456789\n")
	if err == nil {
		t.Fatal(out)
	}
	Contains(t, out, "invalid token", "nothing was saved")
	u.Holds(dotenv, before)

	out, err = configure("\uFEFF" + braveKey + "\r\n")
	Contains(t, out, "It works: a search gave 1 result.")
	Check(t, err)
	u.Holds(dotenv, "# mine\r\nexport BRAVE_API_KEY='"+braveKey+"'\r\nOTHER=\"a\r\nb\"\r\n")
	if info, err := os.Stat(dotenv); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatal(info.Mode(), err)
	}
	Contains(t, u.Get(configFile), "// my notes")
	Lacks(t, u.Get(configFile)+out, braveKey)
	Contains(t, u.OK("call", "web_search", "query=crab"), "from brave", "Crab")
}

func TestConfigureNamesWhatIsMissing(t *testing.T) {
	u := braveUser(t)
	for flags, want := range map[string]string{
		"--section nope": "--section must be one of", "--section web": "--provider must be one of", "--section web --provider exa": "--key-stdin",
		"--section web --provider searxng": "--base-url", "--section web --provider searxng --base-url search.invalid": "http://",
	} {
		_, problems := u.Run(2, append([]string{"configure"}, strings.Fields(flags)...)...)
		Contains(t, problems, want)
	}
}

func TestConfigureWebOnATerminalHidesTheKey(t *testing.T) {
	u := braveUser(t)
	command := u.Command("configure", "--section", "web")
	terminal, err := pty.Start(command)
	Check(t, err)
	defer terminal.Close()
	var screen []byte
	for _, step := range [][2]string{{"Number or name: ", "99\r"}, {"not in the list", "1\r"}, {"as it is): ", braveKey + "\r"}, {"Saved the settings", ""}} {
		for buffer := make([]byte, 4096); !bytes.Contains(screen, []byte(step[0])); {
			n, err := terminal.Read(buffer)
			if screen = append(screen, buffer[:n]...); err != nil {
				t.Fatalf("%v, waiting for %q in:\n%s", err, step[0], screen)
			}
		}
		fmt.Fprint(terminal, step[1])
	}
	Check(t, command.Wait())
	Lacks(t, string(screen), braveKey)
	Contains(t, u.Get(filepath.Join(u.Home, ".env")), braveKey)
}

func TestDoctorSaysWhereQueriesGo(t *testing.T) {
	for configText, want := range map[string]string{
		`{tools: {web: {search: {provider: "exa", fallbacks: ["duckduckgo"]}}}}`: `"level":"warn","text":"exa cannot be used: it has no key: set EXA_API_KEY`,
		`{tools: {web: {search: {provider: "bing"}}}}`:                           `"level":"fail","text":"bing cannot be used`,
		`{env: {TAVILY_API_KEY: "t", BRAVE_API_KEY: "b"}}`:                       "Queries go to brave, then tavily.",
	} {
		out, _ := clitest.New(t, configText).Command("doctor", "--json").Output() // other findings decide the exit code too
		Contains(t, string(out), want)
	}
}
