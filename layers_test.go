package chela_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/chela/chela"

// layers runs from the top down. A package may import only what stands on a later
// line, or in its own folder. Whatever is not listed is a leaf, on the last line.
var layers = [][]string{
	{"cmd", "internal/clitest", "internal/apptest", "internal/docs", "internal/bench", "internal/stress", "internal/scene"},
	{"internal/cli"},
	{"internal/gateway", "internal/migrate"},
	{"internal/mcpserver", "."},
	{"internal/app"},
	{"internal/agent"},
	{"internal/plugin"},
	{"internal/tools/*"},
	{"internal/dispatch"},
	{"internal/approval"},
	{"internal/policy", "internal/model", "internal/calllog", "internal/outbox", "internal/pairing"},
	{"internal/config", "internal/store"},
}

func placeOf(pkg string) (layer int, folder string) {
	if rest, ok := strings.CutPrefix(pkg, "internal/tools/"); ok {
		folder, _, _ = strings.Cut(rest, "/")
		pkg = "internal/tools/*"
	}
	for layer, folders := range layers {
		if i := slices.IndexFunc(folders, func(f string) bool { return pkg == f || strings.HasPrefix(pkg, f+"/") }); i >= 0 {
			return layer, folders[i] + folder
		}
	}
	return len(layers), "leaf"
}

func TestImportsPointDown(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	local := strings.NewReplacer(module+"/", "./", module, "./.")
	for line := range strings.Lines(local.Replace(string(listing))) {
		packages := strings.Fields(line)
		from := strings.TrimPrefix(packages[0], "./")
		fromLayer, fromFolder := placeOf(from)
		for _, imported := range packages[1:] {
			to, ours := strings.CutPrefix(imported, "./")
			toLayer, toFolder := placeOf(to)
			if ours && fromLayer > 0 && toLayer <= fromLayer && toFolder != fromFolder {
				t.Errorf("%s imports %s", from, to)
			}
		}
	}
}
