// Package dispatch is the one road that every call takes: coerce, validate, policy,
// approval, run, bound, record.
package dispatch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"time"

	"github.com/chela/chela/internal/calllog"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

// MaxArgs is the most that one call's arguments may hold, in bytes of JSON.
const MaxArgs = 32 << 20

// Gate decides on the acts that a call declares, asking a person if it must.
type Gate interface {
	Clear(ctx context.Context, spec tool.Spec, args []byte, acts []tool.Act) (approved bool, err error)
	// Settle sees every result before the caller does, and notes the outside content in it.
	Settle(caller tool.Caller, acts []tool.Act, result tool.Result) (tool.Result, error)
}

// Dispatcher runs calls under one config. It is safe for concurrent use.
type Dispatcher struct {
	Config *config.Config
	Gate   Gate
	// Workspace returns the directory of an agent whose caller names none.
	Workspace func(config.Agent) (string, error)
	// Prepare runs before each permitted call.
	Prepare func(context.Context) error
	Record  func(calllog.Entry)
	Warn    func(string)
	// Discover, if set, may register more tools: before all are listed (name is ""), or when a name is not found.
	Discover func(d *Dispatcher, name string)

	tools registry
}

// passage is what is learned about a call on its way.
type passage struct {
	caller   tool.Caller
	tool     tool.Tool
	args     json.RawMessage
	decision string
	// acts are those that the gate cleared.
	acts []tool.Act
}

// Call runs a tool. Every failure comes back as a result, so a turn can go on.
func (d *Dispatcher) Call(ctx context.Context, caller tool.Caller, name string, args json.RawMessage) tool.Result {
	started := time.Now()
	call := &passage{caller: caller, args: args, decision: "invalid"}
	call.tool.Name = text.Shorten(name, 64)
	result, err := d.run(ctx, call, name)
	if err != nil {
		result = failure(ctx, call.tool.Name, err)
	}
	if result, err = d.Gate.Settle(call.caller, call.acts, result); err != nil {
		result = failure(ctx, call.tool.Name, err)
	}
	result = d.bound(result, call)
	entry := calllog.Entry{
		At: started, Door: caller.Door, Agent: call.caller.Agent, Session: caller.Session, Tool: call.tool.Name,
		Args: d.redact(call), Decision: call.decision, DurationMs: time.Since(started).Seconds() * 1000,
	}
	if result.IsError {
		entry.Error = text.Shorten(result.Text(), maxLoggedError)
	}
	d.Record(entry)
	return result
}

func (d *Dispatcher) run(ctx context.Context, call *passage, name string) (result tool.Result, err error) {
	defer func() {
		if problem := recover(); problem != nil {
			d.Warn(d.Config.Known.Mask(fmt.Sprintf("%s panicked: %v\n%s", name, problem, debug.Stack())))
			err = fmt.Errorf("%s crashed: %v", name, problem)
		}
	}()
	if call.caller, err = d.Complete(call.caller); err != nil {
		return result, err
	}
	if err := d.admit(call, name); err != nil {
		return result, err
	}
	ctx = tool.WithCaller(ctx, call.caller)
	if err := d.Prepare(ctx); err != nil {
		return result, err
	}
	plan, err := call.tool.Plan(ctx, call.args)
	if err != nil {
		return result, err
	}
	asked := time.Now()
	approved, err := d.Gate.Clear(ctx, call.tool.Spec, call.args, plan.Acts)
	switch {
	case err != nil && tool.CodeOf(err) == tool.NeedsApproval:
		call.decision = "needs-approval"
	case err != nil:
		call.decision = "denied"
	case approved:
		call.decision = "approved"
	default:
		call.decision = "allowed"
	}
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return result, err
	}
	if approved && call.caller.Patience > 0 { // the door has been waiting all along
		call.caller.Patience = max(call.caller.Patience-time.Since(asked), time.Millisecond)
		ctx = tool.WithCaller(ctx, call.caller)
	}
	call.acts = plan.Acts
	return plan.Run(tool.WithCleared(ctx, plan.Acts))
}

// admit finds the tool, applies tool policy, and leaves arguments that fit its schema.
func (d *Dispatcher) admit(call *passage, name string) error {
	found, ok := d.Find(name)
	if !ok {
		return d.unknownTool(call.caller, call.tool.Name)
	}
	call.tool = found
	if why := d.Refusal(call.caller, found); why != "" {
		call.decision = "denied"
		return tool.Errorf(tool.NotOffered, "%s is not available: %s", found.Name, why)
	}
	if len(call.args) > MaxArgs {
		return tool.Errorf(tool.TooLarge, "the arguments are %s, over the limit of %s", text.Size(int64(len(call.args))), text.Size(MaxArgs))
	}
	args, err := Coerce(found.FullSchema(), call.args)
	if err != nil {
		return tool.Errorf(tool.BadArguments, "%s did not run: %w", found.Name, err)
	}
	call.args = args
	if d.Config.Known.Empty() {
		return nil
	}
	if mask := d.Config.Known.FindMask(string(args)); mask != "" {
		call.decision = "denied"
		return tool.Errorf(tool.Denied, "%s did not run: %s only stands for a secret, and would replace it. Use edit on the text around it.", found.Name, mask)
	}
	if !found.OpenWorld {
		return nil
	}
	if name := d.Config.Known.Find(respelled(args)); name != "" {
		call.decision = "denied"
		return tool.Errorf(tool.Denied, "%s did not run: its arguments hold the secret %s, which must not leave this machine.", found.Name, name)
	}
	return nil
}

// respelled writes JSON as encoding/json does, so that no choice of escapes hides a secret.
func respelled(args []byte) string {
	decoder := json.NewDecoder(bytes.NewReader(args))
	decoder.UseNumber()
	var value any
	if !bytes.ContainsRune(args, '\\') || decoder.Decode(&value) != nil {
		return string(args)
	}
	encoded, _ := json.Marshal(value) // it has just been decoded
	return string(encoded)
}

// Complete fills in what a caller left to the defaults.
func (d *Dispatcher) Complete(caller tool.Caller) (_ tool.Caller, err error) {
	agent, ok := d.Config.Agent(caller.Agent)
	if !ok {
		return caller, tool.Errorf(tool.Invalid, "the config has no agent %q", caller.Agent)
	}
	caller.Agent = agent.ID
	if caller.Workspace == "" {
		if caller.Workspace, err = d.Workspace(agent); err != nil {
			return caller, err
		}
	}
	if caller.Progress == nil {
		caller.Progress = func(string) {}
	} else if show := caller.Progress; !d.Config.Known.Empty() {
		caller.Progress = func(message string) { show(d.Config.Known.Mask(message)) }
	}
	caller.Offered = func(name string) bool {
		other, ok := d.Find(name)
		return ok && d.Refusal(caller, other) == ""
	}
	return caller, nil
}

func failure(ctx context.Context, name string, err error) tool.Result {
	code := tool.CodeOf(err)
	if code == tool.Failed && ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		code, err = tool.Canceled, fmt.Errorf("%s was stopped: %w", name, context.Cause(ctx))
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			code = tool.Timeout
		}
	}
	details := map[string]any{"status": "error", "tool": name, "code": code, "error": err.Error()}
	result := tool.Text(err.Error()).WithDetails(details)
	if coded, ok := errors.AsType[*tool.Error](err); ok {
		maps.Copy(details, coded.Details)
		result.Untrusted = coded.Untrusted
	}
	result.IsError, result.Code = true, code
	return result
}
