package files_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/htmlindex"

	. "github.com/chela/chela/internal/apptest"
)

const chinese = "这是一个配置文件，请不要随意修改"

func encoded(t testing.TB, label, content string) string {
	codec, err := htmlindex.Get(label)
	Check(t, err)
	raw, err := codec.NewEncoder().String(content)
	Check(t, err)
	return raw
}

func numbered(count int) string {
	var out strings.Builder
	for i := 1; i <= count; i++ {
		fmt.Fprintf(&out, "line %d of the file\n", i)
	}
	return out.String()
}

// readAll follows the notes to the end of a file.
func readAll(r *Rig, args Args) string {
	note := regexp.MustCompile(`\n\[[^\n]*\]$`)
	next := regexp.MustCompile(`Continue with offset=(-?\d+)(?: cursor=(\d+))?`)
	var all strings.Builder
	for {
		content := r.OK("read", args).Text()
		all.WriteString(note.ReplaceAllString(content, ""))
		found := next.FindStringSubmatch(note.FindString(content))
		if found == nil {
			return all.String()
		}
		args["offset"], args["cursor"] = found[1], found[2]
	}
}

func TestReadContinuesToTheLastByte(t *testing.T) {
	r := New(t, "")
	for name, content := range map[string]string{
		"many lines":      numbered(5000),
		"one huge line":   `{"a":"` + strings.Repeat("汉😀x", 40_000) + `"}`,
		"huge in between": "first\n" + strings.Repeat("é", 60_000) + "\nlast\n",
		"large":           numbered(60_000) + strings.Repeat("😀", 40_000) + "\nend",
		"exactly a page":  strings.Repeat("x", 50<<10) + "\n",
	} {
		r.Put("f", content)
		if readAll(r, Args{"path": "f"}) != content {
			t.Errorf("%s: the pages do not add up to the file", name)
		}
	}
	content := strings.Repeat(chinese+"x", 40_000) + "\n" + chinese
	r.Put("gbk", encoded(t, "gbk", content))
	if readAll(r, Args{"path": "gbk", "encoding": "gbk"}) != content {
		t.Error("a large GBK file was split inside a character")
	}
}

func TestReadWindows(t *testing.T) {
	r := New(t, "")
	for _, count := range []int{3000, 100_000} {
		r.Put("f", numbered(count))
		r.OK("read", Args{"path": "f"}, "line 2000 of", "offset=2001")
		Lacks(t, r.OK("read", Args{"path": "f", "offset": 7, "limit": "2"}, "line 7 of the file\nline 8 of", "offset=9").Text(), "line 6 ", "line 9 ")
		if got, want := r.OK("read", Args{"path": "f", "offset": -2}).Text(), fmt.Sprintf("line %d of the file\nline %d of the file\n", count-1, count); got != want {
			t.Errorf("the end is %q", got)
		}
		if got := readAll(r, Args{"path": "f", "offset": -2500}); strings.Count(got, "\n") != 2500 {
			t.Errorf("a long tail has %d lines", strings.Count(got, "\n"))
		}
		r.OK("read", Args{"path": "f", "offset": count + 96}, fmt.Sprintf("there are %d lines", count))
	}
	r.Put("empty", "")
	r.OK("read", Args{"path": "empty", "offset": -3}, "empty")
	r.Fails("read", Args{"path": "f", "cursor": 500}, "past the end")
}

func TestReadNamesEncodings(t *testing.T) {
	r := New(t, "")
	r.Put("gbk", encoded(t, "gbk", chinese))
	r.OK("read", Args{"path": "gbk"}, chinese, "GBK")
	r.Put("le", "\xff\xfe"+encoded(t, "utf-16le", "汉😀\r\n"))
	r.OK("read", Args{"path": "le"}, "汉😀", "UTF-16LE")
	r.Put("be", "\xfe\xff"+encoded(t, "utf-16be", "汉😀"))
	r.OK("read", Args{"path": "be"}, "汉😀", "UTF-16BE")
	r.Put("short", encoded(t, "gbk", "你好"))
	r.OK("read", Args{"path": "short"}, "ambiguous", "pass encoding")
	r.OK("read", Args{"path": "short", "encoding": "gbk"}, "你好")
	r.Fails("read", Args{"path": "short", "encoding": "klingon"}, "unknown encoding")
}

func TestReadJudgesByContent(t *testing.T) {
	r := New(t, "")
	r.Put("a.txt", "PK\x03\x04\x14\x00\x00\x00binary")
	r.OK("read", Args{"path": "a.txt"}, "application/zip", "14 bytes")
	r.Put("a.pdf", "plain words")
	r.OK("read", Args{"path": "a.pdf"}, "plain words")
	r.Put("bmw.txt", "BMW makes cars")
	r.OK("read", Args{"path": "bmw.txt"}, "makes cars")
	r.Put("report", PDF("Quarterly report"))
	r.OK("read", Args{"path": "report"}, "Quarterly report\nsecond line")
	r.Put("broken", PDF("x")[:90])
	r.Fails("read", Args{"path": "broken"}, "PDF")

	var picture bytes.Buffer
	Check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2400, 600))))
	r.Put("shot", picture.String())
	block := r.OK("read", Args{"path": "shot"}, "1200x300").Content[1]
	if size, err := png.DecodeConfig(bytes.NewReader(block.Data)); err != nil || size.Width != 1200 || block.Type != "image" {
		t.Errorf("the image block is %s, %v, %v", block.Type, size, err)
	}
	r.Put("sub/x", "")
	r.OK("read", Args{"path": "."}, "a.pdf\na.txt\n", "sub/\n")
	Check(t, syscall.Mkfifo(r.Path("pipe"), 0o600))
	r.Fails("read", Args{"path": "pipe"}, "not a regular file")
	r.Fails("write", Args{"path": "pipe", "content": "x"}, "not a regular file")
}

func TestRespacedName(t *testing.T) {
	r := New(t, "")
	r.Put("我的文档/周报3月.md", "march")
	r.OK("read", Args{"path": "我的 文档/周报 3 月.md"}, "march", "this is 我的文档/周报3月.md")
	r.Fails("edit", Args{"path": "我的文档/周报 3 月.md", "oldText": "march", "newText": "x"}, "Did you mean 我的文档/周报3月.md")
	r.OK("write", Args{"path": "我的文档/周报 3月.md", "content": "other"}, "similar name")
	r.Holds("我的文档/周报3月.md", "march")
	r.Fails("read", Args{"path": "我的文档/周报 3 月.md"}, "周报3月.md", "周报 3月.md")
}

func TestOneFileBoundary(t *testing.T) {
	r := New(t, "")
	outside := t.TempDir()
	r.Put(outside+"/secret", "hidden")
	r.Put("real/f", "inside")
	Check(t, os.Symlink(outside, r.Path("out")))
	Check(t, os.Symlink(outside+"/new", r.Path("dangling")))
	Check(t, os.Symlink(r.Path("real"), r.Path("absolute")))
	Check(t, os.Symlink("loop", r.Path("loop")))
	for _, path := range []string{"../x", "out/secret", "dangling", outside + "/secret", "absolute/../../x"} {
		Lacks(t, r.Fails("read", Args{"path": path}, "outside the workspace").Text(), "hidden")
		r.Fails("write", Args{"path": path, "content": "x"}, "outside the workspace")
		r.Fails("edit", Args{"path": path, "oldText": "hidden", "newText": "x"}, "outside the workspace")
		r.Fails("apply_patch", Args{"input": patchOf("*** Update File: " + path + "\n-hidden\n+x")}, "outside the workspace")
	}
	r.Fails("apply_patch", Args{"input": patchOf("*** Update File: real/f\n*** Move to: out/moved")}, "outside the workspace")
	r.Holds(outside+"/secret", "hidden")
	r.OK("read", Args{"path": "absolute/f"}, "inside")
	r.OK("read", Args{"path": r.Path("real/f")}, "inside")
	r.Fails("read", Args{"path": "loop"}, "loop")
}

func TestLoneCRsEndLines(t *testing.T) {
	r := New(t, "")
	r.Put("f", "a\rb\rc\r")
	r.OK("read", Args{"path": "f", "offset": 2, "limit": 1}, "b\n", "Lines 2-2 of 3")
}
