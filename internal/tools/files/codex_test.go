//go:build peers

package files_test

import (
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
)

// TestBesideCodex counts where the two appliers differ. CODEX is the path of Codex's native binary.
func TestBesideCodex(t *testing.T) {
	r, peer, random := New(t, ""), NewDirs(t, ""), rand.New(rand.NewPCG(5, 6))
	kinds := []string{"plain", "plain", "plain", "crlf", "no final newline", "loose context", "anchored insertion", "add over a file", "last file fails", "unified header"}
	counts := map[string][2]int{}
	for i := range 1000 {
		kind, from, to := kinds[i%len(kinds)], randomTree(random), randomTree(random)
		patch := patchBetween(from, to)
		for _, dirs := range []Dirs{r.Dirs, peer} {
			from.put(dirs, map[bool]string{true: "\r\n", false: "\n"}[kind == "crlf"])
			for name := range from {
				if kind == "no final newline" {
					dirs.Put(name, strings.TrimSuffix(dirs.Get(name), "\n"))
				}
			}
			dirs.Put("taken", "mine\n")
		}
		switch kind {
		case "loose context":
			patch = strings.ReplaceAll(patch, "\n \t汉", "\n 汉")
		case "anchored insertion":
			patch = regexp.MustCompile(`@@\n (line \d+)\n\+`).ReplaceAllString(patch, "@@ $1\n+")
		case "add over a file":
			patch = strings.Replace(patch, "*** End Patch", "*** Add File: taken\n+new\n*** End Patch", 1)
		case "last file fails":
			patch = strings.Replace(patch, "*** End Patch", "*** Update File: taken\n-absent\n*** End Patch", 1)
		case "unified header":
			patch = strings.ReplaceAll(patch, "\n@@\n", "\n@@ -1,2 +1,2 @@\n")
		}
		codex := exec.CommandContext(t.Context(), os.Getenv("CODEX"), "--codex-run-as-apply-patch", patch)
		codex.Dir, codex.Env = peer.Workspace, peer.Environ()
		theyFailed, weFailed := codex.Run() != nil, r.Call("apply_patch", Args{"input": patch}).IsError
		count := counts[kind]
		count[0]++
		if theyFailed != weFailed || !maps.Equal(r.Tree(), peer.Tree()) {
			if count[1]++; kind == "plain" {
				t.Errorf("a plain patch gives %q, and in Codex %q:\n%s", r.Tree(), peer.Tree(), patch)
			}
		}
		counts[kind] = count
	}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%s: %d of %d differ", kind, counts[kind][1], counts[kind][0])
	}
}
