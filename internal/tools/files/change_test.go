package files_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/tool"
)

func patchOf(body string) string { return "*** Begin Patch\n" + body + "\n*** End Patch" }

func undo(r *Rig, id int64) error {
	_, err := r.App.Journal.Undo(r.TB.Context(), r.Workspace, id)
	return err
}

func TestChangesLeaveOtherBytesAlone(t *testing.T) {
	gbk := func(s string) string { return encoded(t, "gbk", s) }
	utf16 := func(s string) string { return "\xff\xfe" + encoded(t, "utf-16le", s) }
	edit := func(old, replaced string) Args { return Args{"old_string": old, "new_string": replaced} }
	patch := func(body string) Args { return Args{"input": patchOf("*** Update File: f\n" + body)} }
	for name, c := range map[string]struct {
		tool, before string
		args         Args
		after, says  string
	}{
		"gbk":             {"edit", gbk("# " + chinese + "\nn=1\n"), edit("n=1", "n=二"), gbk("# " + chinese + "\nn=二\n"), "line 2"},
		"latin-1":         {"edit", "# caf\xe9 \x81\nn=1\n", edit("n=1", "n=2"), "# caf\xe9 \x81\nn=2\n", ""},
		"stray byte":      {"edit", "a\xff\nn=1 汉字\n", edit("n=1", "n=2"), "a\xff\nn=2 汉字\n", ""},
		"utf-16":          {"edit", utf16("😀\r\nn=1\r\n"), edit("n=1\n", "n=2\n汉\n"), utf16("😀\r\nn=2\r\n汉\r\n"), ""},
		"bom and crlf":    {"edit", "\ufeffa\r\nb\r\nc", edit("a\nb", "a\nx\ny"), "\ufeffa\r\nx\r\ny\r\nc", ""},
		"lone cr":         {"edit", "a\rb\rc\r", edit("b\nc", "b\nx\nc"), "a\rb\rx\rc\r", "line 2"},
		"lone cr to lf":   {"edit", "a\rb\r", Args{"oldText": "\r", "newText": "\n", "replaceAll": true}, "a\nb\n", ""},
		"lone cr, patch":  {"apply_patch", utf16("a\rb\r"), patch("@@\n a\n+x\n b"), utf16("a\rx\rb\r"), ""},
		"lone cr, write":  {"write", "a\rb\r", Args{"content": "a\nx\n"}, "a\rx\r", ""},
		"lone cr, append": {"write", "a\rb\r", Args{"content": "x\n", "append": true}, "a\rb\rx\r", ""},
		"mixed ends":      {"edit", "a\r\nb\nc\r\n", edit("a\nb\nc", "a\nb\nC"), "a\r\nb\nC\r\n", ""},
		"asked for lf":    {"edit", "a\r\nb\r\n", Args{"oldText": "\r\n", "newText": "\n", "replaceAll": true}, "a\nb\n", "2 replacements"},
		"loose":           {"edit", "甲，乙 — \nsay “hi”\nend  \n", edit(`say "hi"`, `say "ho"`), "甲，乙 — \nsay \"ho\"\nend  \n", "loose"},
		"loose context":   {"edit", "“a”  \nb\n", edit("\"a\"\nb", "\"a\"\nc"), "“a”  \nc\n", "loose"},
		"delete":          {"edit", "a b", Args{"edits": `[{"oldText":" b","newText":""}]`}, "a", ""},
		"against before":  {"edit", "a b", Args{"edits": []Args{{"oldText": "b", "newText": "a"}, {"oldText": "a", "newText": "b"}}}, "b a", ""},
		"write crlf":      {"write", "\ufeffa\r\nb\nc\r\n", Args{"content": "a\nb\nc\nd\n"}, "\ufeffa\r\nb\nc\r\nd\r\n", ""},
		"write gbk":       {"write", gbk(chinese), Args{"content": "你好"}, gbk("你好"), ""},
		"write converts":  {"write", utf16("a"), Args{"content": "汉", "encoding": "utf-8"}, "汉", ""},
		"write empty":     {"write", "a", Args{"content": ""}, "", ""},
		"write json":      {"write", "a", Args{"content": `{"a": [1]}`}, `{"a": [1]}`, ""},
		"append":          {"write", "a\n", Args{"content": "b\n", "append": "true"}, "a\nb\n", "Appended"},
		"append utf-16":   {"write", utf16("a\r\n"), Args{"content": "汉\n", "append": true}, utf16("a\r\n汉\r\n"), ""},
		"patch crlf":      {"apply_patch", "  one \r\n“two”\r\nx\r\n", patch(" one\n \"two\"\n-x\n+y\n+z"), "  one \r\n“two”\r\ny\r\nz\r\n", "M f"},
		"patch anchor":    {"apply_patch", "a\nb\nc\n", patch("@@ a\n+new"), "a\nnew\nb\nc\n", ""},
		"patch anchors":   {"apply_patch", "A\nf\nx\nB\nf\nx\n", patch("@@ B\n@@ f\n-x\n+y"), "A\nf\nx\nB\nf\ny\n", ""},
		"patch at end":    {"apply_patch", "x\nx\n", patch("@@\n-x\n+y\n*** End of File"), "x\ny\n", ""},
		"patch open line": {"apply_patch", "a\nb", patch("@@ -1,2 +1,3 @@\n b\n+c\n"), "a\nb\nc", ""},
		"patch gbk":       {"apply_patch", gbk(chinese + "\nn=1\n"), patch(" " + chinese + "\n-n=1\n+n=2"), gbk(chinese + "\nn=2\n"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := New(t, "")
			r.Put("f", c.before)
			if c.tool != "apply_patch" {
				c.args["file_path"] = "f"
			}
			r.OK(c.tool, c.args, c.says)
			r.Holds("f", c.after)
			Check(t, undo(r, 0))
			r.Holds("f", c.before)
		})
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	r := New(t, "")
	r.Put("f", numbered(1000))
	r.Put("twice", "x\ny\nx\nz\nx\nletter aaa\n")
	r.Put("gbk", encoded(t, "gbk", chinese+"\nn=1\n"))
	r.Put("unsure", "caf\xe9\nn=1\n")
	r.Put("zip", "PK\x03\x04\x00n=1")
	before := fmt.Sprint(r.Tree())
	good := "*** Add File: new/dir/a\n+a\n*** Delete File: twice\n"
	for _, c := range []struct {
		tool  string
		args  Args
		wants []string
	}{
		{"edit", Args{"path": "f", "oldText": "line 800 of the file\nline 801 in the file", "newText": ""}, []string{"800| line 800 of", "801| line 801 of"}},
		{"edit", Args{"path": "twice", "oldText": "x", "newText": ""}, []string{"lines 1, 3, 5", "replaceAll"}},
		{"edit", Args{"path": "twice", "oldText": "aa", "newText": ""}, []string{"more than once"}},
		{"edit", Args{"path": "twice", "oldText": "let ", "newText": ""}, []string{"not found"}},
		{"edit", Args{"path": "twice", "oldText": "y"}, []string{"go together"}},
		{"edit", Args{"path": "twice", "oldText": "y", "newText": "y"}, []string{"same"}},
		{"edit", Args{"path": "twice", "edits": []Args{{"oldText": "y", "newText": "1"}, {"oldText": "q", "newText": "2"}}}, []string{"edits[1]"}},
		{"edit", Args{"path": "twice", "edits": []Args{{"oldText": "y\nx", "newText": "1"}, {"oldText": "x\nz", "newText": "2"}}}, []string{"overlap"}},
		{"edit", Args{"path": "gbk", "encoding": "gbk", "oldText": "n=1", "newText": "😀"}, []string{"cannot hold"}},
		{"edit", Args{"path": "unsure", "oldText": "n=1", "newText": "ü"}, []string{"ambiguous", "encoding"}},
		{"edit", Args{"path": "zip", "oldText": "n=1", "newText": ""}, []string{"not a text file"}},
		{"write", Args{"path": "f", "content": "x", "mode": "prepend"}, []string{"no parameter mode"}},
		{"write", Args{"path": "f", "content": nil}, []string{"content is missing"}},
		{"write", Args{"path": "f/under", "content": "x"}, []string{"is a file"}},
		{"apply_patch", Args{"input": patchOf(good + "*** Update File: f\n line 1 of the file\n+x\n@@\n-line 900 in the file")}, []string{"Update File f", "hunk 2", "900| "}},
		{"apply_patch", Args{"input": patchOf(good + "*** Add File: f\n+x")}, []string{"already exists"}},
		{"apply_patch", Args{"input": patchOf(good + "*** Update File: gbk\n*** Move to: f")}, []string{"already exists"}},
		{"apply_patch", Args{"input": patchOf(good + "*** Delete File: absent")}, []string{"does not exist"}},
		{"apply_patch", Args{"input": "*** Begin Patch\n" + good + "*** Update File: f\n-line 1 of the file\n+li"}, []string{"cut off"}},
	} {
		r.Fails(c.tool, c.args, c.wants...)
		if fmt.Sprint(r.Tree()) != before {
			t.Fatalf("%v changed the workspace", c.args)
		}
	}
}

func TestStaleOverwriteIsRefused(t *testing.T) {
	r := New(t, "")
	for _, start := range []string{"a\n", "a\n" + numbered(100_000)} {
		r.Put("f", start)
		r.OK("read", Args{"path": "f"})
		r.OK("edit", Args{"path": "f", "oldText": "a\n", "newText": "b\n"})
		r.OK("write", Args{"path": "f", "content": "c\n", "append": true})
		r.OK("write", Args{"path": "f", "content": start})
		r.Put("f", start+"theirs\n")
		r.Fails("write", Args{"path": "f", "content": "mine\n"}, "changed since")
		r.OK("edit", Args{"path": "f", "oldText": "a\n", "newText": "b\n"})
		r.Fails("write", Args{"path": "f", "content": "mine\n"}, "changed since")
		Contains(t, r.Get("f"), "theirs")
		r.OK("read", Args{"path": "f"})
		r.OK("write", Args{"path": "f", "content": "mine\n"})
	}
}

func TestParallelChangesAllLand(t *testing.T) {
	first := New(t, "")
	rigs := []*Rig{first, first.Open()}
	first.Put("f", numbered(50))
	var calls sync.WaitGroup
	for i := range 50 {
		calls.Go(func() {
			rigs[i%2].Call("write", Args{"path": "log", "content": fmt.Sprintln(i), "append": true})
			rigs[i%2].Call("edit", Args{"path": "f", "oldText": fmt.Sprintf("line %d of", i+1), "newText": "done"})
		})
	}
	calls.Wait()
	first.Holds("f", strings.Repeat("done the file\n", 50))
	if lines := strings.Count(first.Get("log"), "\n"); lines != 50 {
		t.Errorf("%d of 50 appends landed", lines)
	}
}

func TestIdentityIsKept(t *testing.T) {
	r := New(t, "")
	for _, name := range []string{"script", "linked", "tagged"} {
		r.Put(name, "old text\n")
	}
	Check(t, os.Chmod(r.Path("script"), 0o755))
	Check(t, os.Symlink(r.Path("script"), r.Path("link")))
	Check(t, os.Link(r.Path("linked"), r.Path("twin")))
	tagged := unix.Setxattr(r.Path("tagged"), "user.note", []byte("kept"), 0) == nil
	for _, name := range []string{"link", "linked", "tagged"} {
		r.OK("edit", Args{"path": name, "oldText": "old text", "newText": "new"})
	}
	r.Holds("script", "new\n")
	r.Holds("twin", "new\n")
	if _, err := unix.Getxattr(r.Path("tagged"), "user.note", nil); tagged && err != nil {
		t.Errorf("the attribute is gone: %v", err)
	}
	r.OK("apply_patch", Args{"input": patchOf("*** Delete File: link\n*** Update File: script\n*** Move to: bin/run\n-new\n+newer")})
	if info, err := os.Stat(r.Path("bin/run")); err != nil || info.Mode() != 0o755 {
		t.Errorf("the moved script: %v, %v", info, err)
	}
	for range 4 {
		Check(t, undo(r, 0))
	}
	r.Holds("link", "old text\n")
	r.Holds("twin", "old text\n")
	if target, _ := os.Readlink(r.Path("link")); target != r.Path("script") {
		t.Errorf("the link leads to %q", target)
	}
}

func TestUndoKeepsLaterChanges(t *testing.T) {
	r := New(t, "")
	r.OK("apply_patch", Args{"input": patchOf("*** Add File: dir/a\n+a\n*** Add File: b\n+b")})
	r.Put("dir/a", "mine\n")
	if err := undo(r, 1); tool.CodeOf(err) != tool.Conflict {
		t.Fatalf("undo gave %v", err)
	}
	r.Holds("b", "b\n")
	r.Put("dir/a", "a\n")
	r.Put("dir/mine", "")
	Check(t, undo(r, 1))
	if tree := r.Tree(); len(tree) != 2 {
		t.Errorf("after undo: %v", tree)
	}
	if undo(r, 1) == nil || undo(r, 0) == nil {
		t.Error("a change was undone twice")
	}
	Check(t, undo(r, 2))
	r.Holds("b", "b\n")
}

func TestMaskIsNeverWrittenBack(t *testing.T) {
	const key = "sk-test-0123456789abcdef"
	r := New(t, "", "OPENAI_API_KEY="+key)
	r.Put(".env", "KEY="+key+"\ntoken = token\n")
	shown := r.OK("read", Args{"path": ".env"}, "[secret:OPENAI_API_KEY]", "token = token").Text()
	Lacks(t, shown, key)
	r.Fails("write", Args{"path": ".env", "content": shown + "more\n"}, "stands for a secret")
	edited := r.OK("edit", Args{"path": ".env", "oldText": "token = token", "newText": "b"})
	Lacks(t, fmt.Sprint(Details(t, edited)), key)
	r.Holds(".env", "KEY="+key+"\nb\n")
}

func TestApprovalCoversOnlyWhatWasShown(t *testing.T) {
	r := New(t, "")
	outside := t.TempDir()
	r.Put(outside+"/other", "other")
	Check(t, os.Symlink(outside+"/new/f", r.Path("link")))
	r.Caller.Approve = func(_ context.Context, request tool.Request) (tool.Decision, error) {
		Contains(t, request.Summary, "/new/f")
		Check(t, os.Remove(r.Path("link")))
		return tool.AllowOnce, os.Symlink(outside+"/other", r.Path("link"))
	}
	r.OK("write", Args{"path": "link", "content": "x"})
	r.Holds(outside+"/new/f", "x")
	r.Holds(outside+"/other", "other")
}
