package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/chela/chela/tool"
)

// ErrUnreachable says that a request never got to the gateway, so nothing has happened.
var ErrUnreachable = errors.New("the gateway does not answer")

// Ask sends a request to the gateway and waits for its result. The caller's
// Progress and Approve are called here, as if the tool ran in this process.
func (r Record) Ask(ctx context.Context, request Request) (tool.Result, error) {
	conn, err := atSocket(r.home, func(path string) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", path) })
	if err != nil {
		return tool.Result{}, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, stopAsking := context.WithCancel(ctx)
	defer stopAsking()

	caller, in, out := request.Caller, json.NewDecoder(conn), json.NewEncoder(conn)
	err = out.Encode(opening{request, r.Key, caller.Patience, caller.TextOnly, caller.Approve != nil})
	for err == nil {
		var next notice
		switch err = in.Decode(&next); {
		case next.Result != nil:
			got := next.Result
			return tool.Result{Content: got.Content, Details: got.Details, IsError: got.IsError, Code: got.Code, Untrusted: got.Untrusted}, err
		case next.Ask != nil:
			asking.Go(func() { relay(ctx, caller.Approve, *next.Ask, out) }) // the result may come first, if the question is settled elsewhere
		case next.Progress != "" && caller.Progress != nil:
			caller.Progress(next.Progress)
		}
	}
	if ctx.Err() != nil {
		return tool.Result{}, tool.Errorf(tool.Canceled, "the call was stopped: %w", context.Cause(ctx))
	}
	return tool.Result{}, tool.Errorf(tool.Unavailable, "the gateway went away during the call, which may or may not have taken effect: %w", err)
}

func relay(ctx context.Context, approve tool.Approver, question tool.Request, out *json.Encoder) {
	decision, err := approve(ctx, question)
	reply := answer{Decision: decision}
	if err != nil {
		reply.Error = err.Error()
	}
	_ = out.Encode(reply) // Ask hears of a broken connection
}
