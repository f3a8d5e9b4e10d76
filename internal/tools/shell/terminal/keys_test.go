package terminal

import (
	"strings"
	"testing"
)

func TestKeys(t *testing.T) {
	table := `enter=\r Return=\r tab=\t esc=E bspace=\x7f btab=E[Z S-Tab=E[Z up=E[A down=E[B right=E[C left=E[D home=E[1~ end=E[4~
		pgup=E[5~ npage=E[6~ ic=E[2~ del=E[3~ f1=EOP f4=EOS f5=E[15~ f6=E[17~ f11=E[23~ F12=E[24~ kp0=EOp kp9=EOy kp/=EOo kp*=EOj
		kp-=EOm kp+=EOk kp.=EOn kpenter=EOM ^c=\x03 C-c=\x03 ctrl+C=\x03 c-[=E c-?=\x7f s-a=A m-x=Ex c-m-c=E\x03 m-c-c=E\x03
		c-up=E[1;5A s-m-c-left=E[1;8D s-home=E[1;2H m-delete=E[3;3~ m-enter=E\r c-f5=E[15~ m--=E- hello=hello c++=c++ 汉=汉 -=-`
	spell := strings.NewReplacer("E", "\x1b", `\r`, "\r", `\t`, "\t", `\x7f`, "\x7f", `\x03`, "\x03")
	for entry := range strings.FieldsSeq(table) {
		token, want, _ := strings.Cut(entry, "=")
		if got := Key(token, Modes{}); got != spell.Replace(want) {
			t.Errorf("%s gives %q, want %s", token, got, want)
		}
	}
	for token, want := range map[string]string{"up": "\x1bOA", "home": "\x1bOH", "end": "\x1bOF", "c-up": "\x1b[1;5A", "space": " ", " ": " "} {
		if got := Key(token, Modes{ApplicationCursor: true}); got != want {
			t.Errorf("%s gives %q in application mode", token, got)
		}
	}
}

func FuzzKey(f *testing.F) {
	f.Add("C-M-up")
	f.Add("^?")
	f.Fuzz(func(t *testing.T, token string) {
		if got := Key(token, Modes{}); got != token && (got == "" || len(got) > 8) {
			t.Fatalf("%q gives %q, which is neither a key nor the text", token, got)
		}
	})
}
