package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/chela/chela/tool"
)

// A connection to the socket carries one request, as lines of JSON. The client sends a
// Request; the gateway sends progress and questions, to which the client sends answers,
// and at last a result. A client that hangs up cancels its request.

const (
	socketFile = "gateway.sock"
	// maxSocketPath is what every system's socket address can hold.
	maxSocketPath = 100
)

// Op is what a request asks for.
type Op string

// The requests.
const (
	OpCall    Op = "call"
	OpStatus  Op = "status"
	OpReload  Op = "reload"
	OpRestart Op = "restart"
	OpConsole Op = "console"
)

// Request is what another chela process asks of the gateway.
type Request struct {
	Op     Op
	Caller tool.Caller
	Tool   string
	// Args is not embedded as JSON: if it is malformed, the dispatcher says so.
	Args []byte
	// Setup, if set, has the call run under the caller's config and environment instead of the gateway's.
	Setup *Setup
}

// Setup is where a caller's config comes from.
type Setup struct {
	Path    string
	Environ []string
}

// opening is a client's first line. It adds what a Caller's JSON leaves out.
type opening struct {
	Request
	Key              string
	Patience         time.Duration
	TextOnly, CanAsk bool
}

// notice is a line from the gateway.
type notice struct {
	Progress string        `json:",omitempty"`
	Ask      *tool.Request `json:",omitempty"`
	Result   *outcome      `json:",omitempty"`
}

type answer struct {
	Decision tool.Decision
	Error    string
}

// outcome is a Result with nothing left out.
type outcome struct {
	Content            []tool.Content
	Details            json.RawMessage
	IsError, Untrusted bool
	Code               tool.Code
}

// atSocket calls use with a path to the socket that fits into a socket address.
func atSocket[T any](home string, use func(path string) (T, error)) (T, error) {
	path := filepath.Join(home, socketFile)
	if len(path) > maxSocketPath && runtime.GOOS == "linux" {
		if dir, err := os.Open(home); err == nil {
			defer dir.Close()
			return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketFile))
		}
	}
	return use(path)
}

// Listen opens the socket, in place of one that an earlier gateway left.
func (c *Claim) Listen() (net.Listener, error) {
	path := filepath.Join(c.home, socketFile)
	os.Remove(path)
	listener, err := atSocket(c.home, func(short string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: short})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // its short path is no longer valid by then
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}
