package patch

import (
	"testing"

	"github.com/chela/chela/internal/tools/files/textfile"
)

func FuzzParse(f *testing.F) {
	f.Add("*** Begin Patch\n*** Update File: f\n@@ a\n b\n-c\n+d\n\n@@\n+e\n*** End of File\n*** End Patch", "a\r\nb\nc")
	f.Add("<<'EOF'\n*** Begin Patch\n*** Add File: g\n+x\n*** Delete File: h\n*** End Patch\nEOF", "")
	f.Fuzz(func(t *testing.T, input, content string) {
		files, _ := Parse(input)
		target, _ := textfile.Open([]byte(content), "utf-8")
		for _, file := range files {
			splices, _ := Place(target, file.Hunks)
			end := 0
			for _, splice := range splices {
				if splice.Start < end || splice.End < splice.Start || splice.End > len(target.Text) {
					t.Fatalf("the splices are out of order: %+v", splices)
				}
				end = splice.End
			}
		}
	})
}
