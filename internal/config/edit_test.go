package config_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/config"
)

func patch(dirs Dirs, text string) error {
	_, err := config.Edit(config.Origin{Environ: dirs.Environ("KEY=value")}, func(d *config.Draft) error { return d.Patch(text) })
	return err
}

func TestEditChangesOnlyWhatItMust(t *testing.T) {
	for _, each := range []struct{ before, patch, after string }{
		{"", `{tools: {deny: ["a"]}}`, "{\n  \"tools\": {\n    \"deny\": [\"a\"]\n  }\n}\n"},
		{"// mine", `{tools: {}}`, "// mine\n{\n  \"tools\": {}\n}\n"},
		{"{\n\t// why\n\ttools: {profile: 'coding' /* c */, exec: {node: '${KEY}'}}, // t\n}", `{tools: {profile: "full"}, env: {A: "<b>"}}`,
			"{\n\t// why\n\ttools: {profile: \"full\" /* c */, exec: {node: '${KEY}'}}, // t\n\tenv: {\n\t\tA: \"<b>\"\n\t},\n}"},
		{"{\r\n  \"env\": {\r\n    \"A\": 1,\r\n    \"B\": 2\r\n  }\r\n}", `{env: {B: null}}`, "{\r\n  \"env\": {\r\n    \"A\": 1\r\n  }\r\n}"},
		{"{tools: {deny: [\n  'a', // one\n  'b' // two\n]}}", `{tools: {deny: ["a", "b", "c"]}}`, "{tools: {deny: [\n  'a', // one\n  'b', // two\n  \"c\"\n]}}"},
		{"{agents: {list: [{id: 'a'}, /* b */ {id: 'b'}]}}", `{agents: {list: [{id: "b", name: "B"}]}}`, `{agents: {list: [{id: 'a'}, /* b */ {id: 'b', name: "B"}]}}`},
		{"{agents: {defaults: {model: 'a/b'}}}", `{agents: {defaults: {model: {timeoutMs: 1}}}}`, "{agents: {defaults: {model: {\n  primary: \"a/b\",\n  timeoutMs: 1\n}}}}"},
		{"{wizard: 1}", `{env: {N: 123456789012345678901}}`, `{wizard: 1, env: {N: 123456789012345678901}}`},
	} {
		dirs := NewDirs(t, each.before)
		Check(t, patch(dirs, each.patch))
		dirs.Holds(dirs.Home+"/config.json", each.after)
		if info, _ := os.Stat(dirs.Home + "/config.json"); info.Mode() != 0o600 {
			t.Errorf("the mode is %v", info.Mode())
		}
	}
}

func TestABadEditChangesNothing(t *testing.T) {
	const before = `{tools: {$include: "tools.json"}}`
	for text, want := range map[string]string{
		`{tools: {profile: 1}}`:                "expected a string",
		`{wizard: {a: 1}}`:                     "wizard: chela has no such key",
		`{tools: {exec: {node: "${UNSET_}"}}}`: "UNSET_ is not set",
		`{tools: {deny: []}}`:                  "included file",
		`{tools: {deny: null}}`:                "included file",
		`[]`:                                   "must be an object",
		`{a:`:                                  "the patch:1",
	} {
		dirs := NewDirs(t, before)
		dirs.Put(dirs.Home+"/tools.json", `{deny: ["exec"]}`)
		Contains(t, fmt.Sprint(patch(dirs, text)), want)
		dirs.Holds(dirs.Home+"/config.json", before)
	}
}

func TestEditKeepsEncodingAndLink(t *testing.T) {
	encode := func(s string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		return encoded
	}
	dirs := NewDirs(t, "")
	dirs.Put("dotfile", encode("{env: {A: 1}} // 注"))
	Check(t, os.Symlink(dirs.Path("dotfile"), dirs.Home+"/config.json"))
	Check(t, patch(dirs, "{env: {A: 2}}"))
	dirs.Holds("dotfile", encode("{env: {A: 2}} // 注"))
}

func TestParallelEditsAllLand(t *testing.T) {
	dirs := NewDirs(t, "")
	var edits sync.WaitGroup
	for i := range 8 {
		edits.Go(func() {
			if err := patch(dirs, fmt.Sprintf("{env: {V%d: 'x'}}", i)); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	if got := strings.Count(dirs.Get(dirs.Home+"/config.json"), `"x"`); got != 8 {
		t.Errorf("%d of 8 edits landed", got)
	}
}

func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(4); {
	case depth == 0 || kind == 0:
		return random.IntN(3)
	case kind == 1:
		list := []any{}
		for range random.IntN(4) {
			list = append(list, randomValue(random, depth-1))
		}
		return list
	}
	object := map[string]any{}
	for range random.IntN(4) {
		object[string(rune('a'+random.IntN(4)))] = randomValue(random, depth-1)
	}
	return object
}

func TestAnyValueCanBecomeAnyOther(t *testing.T) {
	random, dirs := rand.New(rand.NewPCG(1, 2)), NewDirs(t, "")
	for round := range 900 {
		before, _ := json.MarshalIndent(map[string]any{"env": randomValue(random, 3)}, "", " ")
		layout := []*strings.Replacer{strings.NewReplacer(), strings.NewReplacer("\n", ""), strings.NewReplacer("\n", " // c\n", ",", "/* , */,")}[round%3]
		dirs.Put(dirs.Home+"/config.json", layout.Replace(string(before)))
		d, err := config.NewDraft(config.Origin{Environ: dirs.Environ()})
		Check(t, err)
		value := randomValue(random, 3)
		Check(t, d.Set(config.Path{"env"}, value))
		got, _ := json.Marshal(d.Get(config.Path{"env"}))
		var decoded any
		Check(t, json.Unmarshal(got, &decoded))
		if fmt.Sprint(decoded) != fmt.Sprint(value) || round%3 < 2 && !json.Valid([]byte(d.Text())) {
			t.Fatalf("%s\nbecame\n%s\nwant %v", before, d.Text(), value)
		}
	}
}
