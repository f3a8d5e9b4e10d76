package gitconfig

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

// What the parser takes, git must take too and read alike, or a key could hide from it.
func TestReadsAsGitDoes(t *testing.T) {
	pieces := []string{"[core]", `[A "b\"c"]`, "[a.B]", "\n", "\n", "\r\n", " ", "\nkey = ", "\nKey=", "x", `"`, "\\\n", `\n`, `\\`, "#", ";", "]"}
	random := rand.New(rand.NewPCG(1, 2))
	for compared := 0; compared < 150; {
		text := "[s]\nk="
		for range 9 {
			text += pieces[random.IntN(len(pieces))]
		}
		entries, err := Parse(text)
		if err != nil {
			continue
		}
		compared++
		var ours, respelled string
		for _, entry := range entries {
			ours, respelled = ours+entry.Key()+"\n"+entry.Value+"\x00", respelled+entry.Text()
		}
		for _, input := range []string{text, respelled} {
			git := exec.CommandContext(t.Context(), "git", "config", "--file", "-", "--list", "-z")
			git.Stdin, git.Dir = strings.NewReader(input), "/"
			listed, err := git.Output()
			var theirs string
			for entry := range strings.SplitSeq(strings.TrimSuffix(string(listed), "\x00"), "\x00") {
				if !strings.Contains(entry, "\n") {
					entry += "\ntrue"
				}
				theirs += entry + "\x00"
			}
			if err != nil || theirs != ours {
				t.Fatalf("%q reads as %q, but in git as %q (%v)", input, ours, theirs, err)
			}
		}
	}
}

func TestRuns(t *testing.T) {
	for text, want := range map[string]bool{
		"[core]sshCommand=x": true, "[core]fsmonitor=x": true, "[alias]a=!x": true, `[includeIf "a"]path=x`: true, `[filter "lfs"]clean=x`: true,
		`[submodule "a"]update=!x`: true, "[credential]helper=x": true, `[diff "a"]textconv=x`: true, "[gpg]program=x": true,
		"[core]fsmonitor=true": false, "[user]name=x": false, `[remote "a"]url=x`: false, `[submodule "a"]path=x`: false, `[filter "lfs"]process=git-lfs filter-process`: false,
	} {
		if entries, err := Parse(text); err != nil || entries[0].Runs() != want {
			t.Errorf("%s: got %v, %v", text, entries, err)
		}
	}
}
