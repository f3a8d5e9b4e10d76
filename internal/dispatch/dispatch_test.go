package dispatch_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/dispatch"
	"github.com/chela/chela/tool"
)

type sample struct {
	Text     string            `json:"text"`
	MaxChars int               `json:"maxChars,omitempty"`
	Note     string            `json:"note,omitempty" alias:"remark"`
	Kind     string            `json:"kind,omitempty" enum:"send-keys,poll"`
	Tags     []string          `json:"tags,omitempty"`
	Loud     bool              `json:"loud,omitempty"`
	Env      map[string]string `json:"env,omitempty" arg:"private"`
}

func TestCoerce(t *testing.T) {
	for given, want := range map[string]string{
		`{"text":"","note":"","kind":"","tags":[],"loud":null,"other":""}`: `{"text":""}`,
		`{"text":"[1]","max_chars":" 5 ","loud":"TRUE"}`:                   `{"loud":true,"maxChars":5,"text":"[1]"}`,
		`{"text":12345678901234567890,"tags":"a","kind":"Send_Keys"}`:      `{"kind":"send-keys","tags":["a"],"text":"12345678901234567890"}`,
		`{"text":"a","tags":"[\"b\",1]","env":"{\"A\":1}","maxChars":5.0}`: `{"env":{"A":"1"},"maxChars":5,"tags":["b","1"],"text":"a"}`,
		`"{\"text\":\"a\"}"`:                   `{"text":"a"}`,
		`null`:                                 "text is missing",
		`{"text":"a","mode":"x"}`:              "it takes text, maxChars",
		`{"text":"a","maxChar":1}`:             "did you mean maxChars",
		`{"text":"a","maxChars":1.5}`:          "a whole number",
		`{"text":{"a":1}}`:                     "text must be a string",
		`{"text":"a","note":"b","remark":"c"}`: "the same parameter",
		`{"text":"a`:                           "cut off",
		strings.Repeat("[", 1_000_000):         "nested deeper",
	} {
		got, err := dispatch.Coerce(tool.SchemaOf[sample](), []byte(given))
		if err == nil && string(got) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gives %s, %v; want %s", given, got, err, want)
		}
	}
}

func TestTheRoad(t *testing.T) {
	const key = "sk-0123456789abcdef"
	r := New(t, `{tools:{deny:["exec"]}}`, "SOME_API_KEY="+key)
	echo := tool.New(tool.Spec{Name: "echo", MaxText: 1000}, func(_ context.Context, args sample) (tool.Result, error) {
		if args.Loud {
			panic("too loud")
		}
		return tool.Text(args.Text), nil
	})
	Check(t, r.App.Register(echo))
	if r.App.Register(echo) == nil {
		t.Error("a name was registered twice")
	}
	r.Fails("echo", Args{"text": "a", "loud": true}, "crashed: too loud")
	Lacks(t, r.OK("echo", Args{"text": strings.Repeat("汉😀", 1000)}, "of 7000 bytes are left out").Text(), "\uFFFD")
	r.OK("echo", Args{"text": key, "env": Args{"A": "private"}}, "[secret:SOME_API_KEY]")
	r.Fails("ecko", nil, "Did you mean echo")
	r.Fails("bash", Args{"command": "true"}, "denied by tools.deny")

	entries, err := r.App.Log.Last(10, 0)
	Check(t, err)
	log := ""
	for _, entry := range entries {
		log += fmt.Sprintf("%s %s %s %.60s\n", entry.Door, entry.Tool, entry.Decision, entry.Args)
	}
	Contains(t, log, "api echo allowed", "api ecko invalid", `api exec denied {"command":"true"}`, "[secret:SOME_API_KEY]")
	Lacks(t, log, key, "private")
}
