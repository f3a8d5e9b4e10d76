package memory_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/chela/chela/internal/agent"
	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/model/modeltest"
	"github.com/chela/chela/tool"
)

func TestMain(m *testing.M) { Main(m) }

// paths searches, and lists the notes found, best first.
func paths(r *Rig, query string) (found []string) {
	r.TB.Helper()
	for _, result := range Details(r.TB, r.OK("memory_search", Args{"query": query}))["results"].([]any) {
		found = append(found, result.(map[string]any)["path"].(string))
	}
	return found
}

func finds(r *Rig, query string, want ...string) {
	r.TB.Helper()
	if got := paths(r, query); !slices.Equal(got, want) {
		r.TB.Errorf("%s finds %v, not %v", query, got, want)
	}
}

func TestEveryScriptIsFoundWithoutAKey(t *testing.T) {
	r := New(t, "")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Встреча\r\nв среду")
	Check(t, err)
	for name, content := range map[string]string{
		"zh": "周五下午讨论数据库迁移", "mixed": "redis 的缓存经常超时", "ja": "来週サーバーを再起動します。猫が好き", "ko": "내일 회의는 취소되었습니다",
		"en": "We deployed the C++ services at the café", "ru": wide, "2031-05-06": "nothing much",
	} {
		r.Put("memory/"+name+".md", content)
	}
	r.Put("README.md", "迁移")
	r.Put("memory/other.txt", "迁移")
	for query, name := range map[string]string{
		"迁移": "zh", "库": "zh", "数据库什么时候迁移": "zh", "Redis缓存超时": "mixed", "ｻｰﾊﾞｰ": "ja", "猫はどこ": "ja", "회의": "ko",
		`c++ "a`: "en", "when is the deploy of a service?": "en", "CAFE": "en", "встреча": "ru", "2031-05-06": "2031-05-06",
	} {
		finds(r, query, "memory/"+name+".md")
	}
	finds(r, `NEAR(" * AND`)
	finds(r, "the zebra")
	finds(r, "???")
	r.Fails("memory_search", Args{"query": " "}, "query is empty")
}

func TestAChangeShowsAtOnce(t *testing.T) {
	for _, oneShot := range []bool{false, true} {
		r := New(t, "")
		r.Caller.OneShot = oneShot
		finds(r, "apple")
		r.Put("memory/a.md", "apple")
		finds(r, "apple", "memory/a.md")
		r.Put("memory/a.md", "melon")
		finds(r, "apple")
		r.Put("MEMORY.md", "grape")
		finds(r, "grape", "MEMORY.md")
		r.Put("memory/deep/er/b.md", "lemon")
		finds(r, "lemon", "memory/deep/er/b.md")
		Check(t, os.Rename(r.Path("memory/deep"), r.Path("memory/moved")))
		finds(r, "lemon", "memory/moved/er/b.md")
		r.OK("write", Args{"path": "memory/moved/er/c.md", "content": "peach"})
		finds(r.Open(), "peach", "memory/moved/er/c.md")
		finds(r, "peach", "memory/moved/er/c.md")
		Check(t, os.Remove(r.Path("memory/a.md")))
		Check(t, os.Remove(r.Path("MEMORY.md")))
		finds(r, "melon grape")
		Check(t, os.RemoveAll(r.Path("memory")))
		r.Put("memory/new.md", "lemon")
		finds(r, "lemon", "memory/new.md")
	}
}

func TestSnippetsPointAtTheirLines(t *testing.T) {
	r := New(t, "")
	lines := slices.Repeat([]string{"an ordinary line of filler text"}, 900)
	lines[799] = "the vault code is kumquat"
	r.Put("MEMORY.md", strings.Join(lines, "\n"))
	r.Put("memory/long.md", strings.Repeat("很长的句子", 4000)+"藏着榴莲"+strings.Repeat("很长的句子", 4000))
	results := Details(t, r.OK("memory_search", Args{"query": "kumquat"}, "MEMORY.md#L7"))["results"].([]any)
	hit := results[0].(map[string]any)
	if want := strings.Join(lines[int(hit["startLine"].(float64))-1:int(hit["endLine"].(float64))], "\n"); len(results) != 1 || hit["snippet"] != want {
		t.Errorf("results: %v", results)
	}
	Lacks(t, r.OK("memory_search", Args{"query": "榴莲"}, "藏着榴莲").Text(), "\uFFFD")
	r.OK("memory_get", Args{"path": "MEMORY.md", "from": 800, "lines": 1}, "kumquat\n\n[100 lines left. Continue with from=801.]")
	r.OK("memory_get", Args{"path": "MEMORY.md", "from": 999}, "has 900 lines")
	r.OK("memory_get", Args{"path": "memory/long.md"}, "from=1 skip=12000")
	r.OK("memory_get", Args{"path": "memory/long.md", "skip": 60000}, "藏着榴莲")
}

func TestAnOldNoteIsFoundAmongCommonWords(t *testing.T) {
	r := New(t, "")
	r.Put("memory/0.md", "meeting budget")
	for i := range 2200 {
		r.Put(fmt.Sprintf("memory/n%d.md", i), []string{"meeting room", "budget plan"}[i%2])
	}
	if got := paths(r, "budget meeting"); len(got) != 6 || got[0] != "memory/0.md" {
		t.Errorf("found %v", got)
	}
}

func TestOnlyNotesAreRead(t *testing.T) {
	outside, extra := t.TempDir(), t.TempDir()
	Check(t, os.WriteFile(outside+"/a.md", []byte("hidden"), 0o600))
	Check(t, os.WriteFile(extra+"/b.md", []byte("shared"), 0o600))
	r := New(t, fmt.Sprintf(`{agents: {defaults: {memorySearch: {extraPaths: [%q]}}}}`, extra))
	r.Put("memory/own.md", "own")
	r.Put("README.md", "hidden")
	Check(t, os.Symlink(outside, r.Path("memory/out")))
	Check(t, os.Symlink(outside+"/a.md", r.Path("MEMORY.md")))
	r.OK("memory_search", Args{"query": "hidden"}, "No matches", "MEMORY.md is a link out of the workspace")
	for _, path := range []string{"MEMORY.md", "memory/out/a.md", "memory/../README.md", outside + "/a.md"} {
		r.Fails("memory_get", Args{"path": path}, "is not a note")
	}
	r.OK("memory_get", Args{"path": paths(r, "shared")[0]}, "shared")
	r.OK("memory_get", Args{"path": "memory/today.md"}, "does not exist")
	r.Caller.Workspace = t.TempDir()
	finds(r, "own")
}

func TestANoteFromAMarkedSessionIsOutsideContent(t *testing.T) {
	r := New(t, "")
	r.Put("memory/own.md", "apple")
	r.Put("memory/web.md", "melon")
	Check(t, r.App.Marks.MarkFiles(r.Path("memory/web.md")))
	if r.OK("memory_search", Args{"query": "apple"}).Untrusted ||
		!r.OK("memory_search", Args{"query": "melon"}, "EXTERNAL_UNTRUSTED").Untrusted ||
		!r.OK("memory_get", Args{"path": "memory/web.md"}, "EXTERNAL_UNTRUSTED").Untrusted {
		t.Error("the marks are wrong")
	}
}

func TestConversationsAreFoundByThoseWhoMaySeeThem(t *testing.T) {
	fake := modeltest.New(t, modeltest.Script(modeltest.Say("好的"), modeltest.Say("noted"), modeltest.Say("noted")))
	r := New(t, "{"+fake.Config()+"}")
	say := func(session, words string) {
		_, err := r.App.Agent.Run(t.Context(), agent.Turn{Caller: tool.Caller{Agent: "main", Session: session}, Text: words})
		Check(t, err)
	}
	search := func(door tool.Door, session string) string {
		r.Caller.Door, r.Caller.Session = door, session
		return r.OK("memory_search", Args{"query": "数据库什么时候迁移", "corpus": "sessions"}).Text()
	}
	say("one", "周五下午讨论数据库迁移")
	say("two", "hello")
	Contains(t, search(tool.DoorCLI, ""), "session agent:main:one", "user: 周五下午", "assistant: 好的")
	Contains(t, search(tool.DoorAgent, "agent:main:one"), "周五下午")
	Contains(t, search(tool.DoorAgent, "agent:main:two"), "No matches")
	say("two", "迁移完成了")
	Contains(t, search(tool.DoorAgent, "agent:main:two"), "迁移完成了")
	finds(r, "迁移")
	Check(t, r.App.Agent.Reset(t.Context(), "agent:main:one"))
	Lacks(t, search(tool.DoorCLI, ""), "周五下午")
}

func TestHybridSearchAndItsFallback(t *testing.T) {
	var down atomic.Bool
	var embedded atomic.Int64
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var asked struct {
			Model string
			Input []string
		}
		if json.NewDecoder(request.Body).Decode(&asked) != nil || request.URL.Path != "/v1/embeddings" || asked.Model != "tiny" ||
			slices.Contains(asked.Input, "") || request.Header.Get("Authorization") != "Bearer own-key-0123456789" || down.Load() {
			http.Error(w, `{"error": {"message": "no quota"}}`, http.StatusBadRequest)
			return
		}
		var data []Args
		for i, input := range slices.Backward(asked.Input) {
			Lacks(t, input, "sk-0123456789abcdef")
			vector := []float64{0.01, -0.9}
			if strings.Contains(input, "puppy") || strings.Contains(input, "dog") {
				vector = []float64{0.9, 0.01}
			}
			data = append(data, Args{"index": i, "embedding": vector})
			embedded.Add(1)
		}
		Check(t, json.NewEncoder(w).Encode(Args{"data": data}))
	}))
	defer endpoint.Close()
	r := New(t, fmt.Sprintf(`{memory: {search: {model: "tiny", remote: {baseUrl: %q, apiKey: "own-key-0123456789"}}}}`, endpoint.URL+"/v1"), "OPENAI_API_KEY=sk-0123456789abcdef")
	r.Put("memory/pet.md", "Our puppy is Rex")
	r.Put("memory/tax.md", "Taxes are due; the key is sk-0123456789abcdef")
	finds(r, "dog", "memory/pet.md")
	finds(r, "dog taxes", "memory/pet.md", "memory/tax.md")
	if embedded.Load() != 4 {
		t.Errorf("%d texts were embedded, not two notes and two queries", embedded.Load())
	}
	down.Store(true)
	r.OK("memory_search", Args{"query": "Rex"}, "Our puppy", "Keyword results only", "no quota")
}

// BenchmarkSearch writes a note and searches 10,000, whose words have the frequencies of natural text.
func BenchmarkSearch(b *testing.B) {
	r := New(b, "")
	random := rand.New(rand.NewPCG(1, 2))
	words := rand.NewZipf(random, 1.1, 2, 20_000)
	for i := range 10_000 {
		var note strings.Builder
		for range 80 {
			fmt.Fprintf(&note, "w%d ", words.Uint64())
		}
		r.Put(fmt.Sprintf("memory/%d.md", i), note.String()+"\n周五下午讨论数据库迁移")
	}
	paths(r, "w1")
	for _, test := range []struct {
		name, query string
		oneShot     bool
	}{{"rare", "w900 w5000", false}, {"common", "w0 w1 w2 w3 w40", false}, {"chinese", "数据库什么时候迁移", false}, {"unwatched", "w900 w5000", true}} {
		b.Run(test.name, func(b *testing.B) {
			searcher := r.Open()
			searcher.TB, searcher.Caller.OneShot = b, test.oneShot
			paths(searcher, "w1")
			for b.Loop() {
				r.Put("memory/fresh.md", strings.Repeat(test.query+"\n", 9))
				searcher.OK("memory_search", Args{"query": test.query}, "memory/fresh.md")
			}
		})
	}
}
