package files_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff/lcs"

	. "github.com/chela/chela/internal/apptest"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestRandomEditLeavesOtherBytesAlone(t *testing.T) {
	r, random := New(t, ""), rand.New(rand.NewPCG(1, 2))
	noise := func() (out string) {
		for range random.IntN(30) {
			out += pick(random, "a", "b ", "\n", "\r\n", "\r", "\t", "汉", "“", "，", "—", "  \n")
		}
		return out
	}
	for range 200 {
		label := pick(random, "utf-8", "gbk", "utf-16le", "utf-16be")
		junk := map[string]string{"utf-8": "\xff", "gbk": "\xff", "utf-16le": "\x00\xdc", "utf-16be": "\xdc\x00"}[label]
		head, tail := encoded(t, label, "."+noise())+junk+encoded(t, label, noise()), encoded(t, label, noise())+junk
		replaced := pick(random, "", "x", "字字", "<old>!", "$1")
		r.Put("f", head+encoded(t, label, "<old>")+tail)
		r.OK("edit", Args{"path": "f", "encoding": label, "oldText": "<old>", "newText": replaced})
		r.Holds("f", head+encoded(t, label, replaced)+tail)
	}
}

// tree maps names to lines. No line repeats within a file, so any context places a hunk.
type tree map[string][]string

func randomTree(random *rand.Rand) tree {
	files := tree{}
	for _, name := range []string{"a", "b.txt", "src/c", "src/deep/d", "文 档/e"} {
		if random.IntN(4) == 0 {
			continue
		}
		files[name] = []string{"top"}
		for i := range 14 {
			if random.IntN(4) > 0 {
				files[name] = append(files[name], fmt.Sprintf([]string{"line %d", "\t汉 %d", "+%d", "-%d ", "@@ %d", "*** %d"}[i%6], i))
			}
		}
	}
	return files
}

func (files tree) put(dirs Dirs, newline string) {
	Check(dirs.TB, os.RemoveAll(dirs.Workspace))
	Check(dirs.TB, os.Mkdir(dirs.Workspace, 0o755))
	for name, lines := range files {
		dirs.Put(name, strings.Join(lines, newline)+newline)
	}
}

func patchBetween(from, to tree) string {
	var out []string
	add := func(prefix string, lines []string) {
		for _, line := range lines {
			out = append(out, prefix+line)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(from)) {
		if to[name] == nil {
			add("*** Delete File: ", []string{name})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(to)) {
		if from[name] == nil {
			add("*** Add File: ", []string{name})
			add("+", to[name])
		} else if !slices.Equal(from[name], to[name]) {
			add("*** Update File: ", []string{name})
			for _, hunk := range lcs.DiffLines(from[name], to[name]) {
				add("@@\n ", from[name][hunk.Start-1:hunk.Start])
				add("-", from[name][hunk.Start:hunk.End])
				add("+", to[name][hunk.ReplStart:hunk.ReplEnd])
			}
		}
	}
	return patchOf(strings.Join(out, "\n"))
}

func TestRandomPatchAndItsUndo(t *testing.T) {
	r, random := New(t, ""), rand.New(rand.NewPCG(3, 4))
	for range 60 {
		from, to := randomTree(random), randomTree(random)
		from.put(r.Dirs, "\n")
		before := r.Tree()
		r.OK("apply_patch", Args{"input": patchBetween(from, to)})
		after := r.Tree()
		maps.DeleteFunc(after, func(_, content string) bool { return content == "/" })
		if !maps.EqualFunc(after, to, func(got string, lines []string) bool { return got == strings.Join(lines, "\n")+"\n" }) {
			t.Fatalf("the patch gave %q:\n%s", after, patchBetween(from, to))
		}
		Check(t, undo(r, 0))
		if !maps.Equal(r.Tree(), before) {
			t.Fatalf("undo gave %q, want %q", r.Tree(), before)
		}
	}
}
