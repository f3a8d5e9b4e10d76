package cli_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

// reportPeak reports the most memory that chela mcp has held.
func reportPeak(b *testing.B, client *clitest.Client) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", client.Process.Pid))
	if found := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); found != nil {
		kilobytes, _ := strconv.Atoi(string(found[1]))
		b.ReportMetric(float64(kilobytes)/1024, "peak-MB")
	}
}

func BenchmarkMCP(b *testing.B) {
	source := strings.Repeat("a line of a small source file\n", 60)
	for _, c := range []struct {
		name, tool string
		args       func(i int) Args
	}{
		{"read", "read", func(int) Args { return Args{"path": "small"} }},
		{"write", "write", func(i int) Args { return Args{"path": "small", "content": source + strconv.Itoa(i)} }},
		{"exec", "exec", func(int) Args { return Args{"command": "wc -l small"} }},
		{"tail-of-1GB", "read", func(int) Args { return Args{"path": "huge", "offset": -20} }},
		{"print-500MB", "exec", func(int) Args { return Args{"command": "yes a line of output | head -c 500000000"} }},
	} {
		b.Run(c.name, func(b *testing.B) {
			u := clitest.New(b, "")
			u.Put("small", source)
			if c.name == "tail-of-1GB" {
				u.OK("call", "exec", "command=yes a line of a log | head -c 1000000000 > huge")
			}
			client := u.MCP(nil)
			for i := 0; b.Loop(); i++ {
				client.OK(c.tool, c.args(i))
			}
			reportPeak(b, client)
		})
	}
}
