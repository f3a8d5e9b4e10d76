package sandbox

import (
	"slices"
	"strings"
	"testing"
)

func TestSeatbeltKeepsPathsOutOfTheProfile(t *testing.T) {
	const odd = `/work/")) (allow default`
	args := seatbelt(&grants{read: []string{"/usr"}, write: []string{odd}}, "public", []uint16{18789}, "")
	profile := args[len(args)-1]
	if !slices.Contains(args, "P1="+odd) || strings.Contains(profile, "allow default") || strings.Count(profile, "(") != strings.Count(profile, ")") {
		t.Errorf("got %q", args)
	}
	if strings.Contains(profile, `"*:*"`) || !strings.HasSuffix(profile, `(deny network-outbound (remote ip "localhost:18789"))`) {
		t.Errorf("the network is not closed:\n%s", profile)
	}
}
