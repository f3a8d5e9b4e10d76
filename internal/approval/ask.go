package approval

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

// maxScript is the size up to which a file is told by its content, and beyond which by its size and time.
const maxScript = 1 << 20

var errNoAnswer = errors.New("no answer came in time")

// question is a call, and the doubts about it.
type question struct {
	caller tool.Caller
	spec   tool.Spec
	args   []byte
	acts   []tool.Act
	doubts []doubt
}

// ask returns nil once a person has allowed this very call, now or since it was last made.
func (g *Gate) ask(ctx context.Context, call question) error {
	shown, node := call.digest(), ""
	for _, act := range call.acts {
		if name := nodeOf(act); name != "" {
			node = name
		}
	}
	// A yes covers only the doubts that were shown, and a session may have been marked since.
	item, err := g.desk.open(g.pending(call), fmt.Sprint(shown, "/", len(call.doubts)), node)
	if err != nil {
		return err
	}
	var answer tool.Decision
	var unanswered error
	if item.decision == "" && call.caller.Approve != nil {
		answer, unanswered = g.consult(ctx, call.caller, item.Request)
	}
	decision, err := g.desk.spend(item.ID)
	switch {
	case err != nil:
		return err
	case answer == tool.Deny || decision == tool.Deny:
		return tool.Errorf(tool.Denied, "The user refused: %s", item.Summary)
	case decision == "":
		return g.stillNeeded(ctx, call, item, unanswered)
	}
	// The answer may have taken minutes.
	if call.doubts, err = g.judgeAgain(call); err == nil && call.digest() != shown {
		err = tool.Errorf(tool.NeedsApproval, "The approval is void: a program or script changed after it was shown. Nothing ran; call again to ask anew.")
	}
	return err
}

// judgeAgain adds the files that a call names by now to those that it named, so that a new program on PATH shows.
func (g *Gate) judgeAgain(call question) ([]doubt, error) {
	now, err := g.judge(call)
	return append(now, call.doubts...), err
}

// consult asks through the door, and records the answer. It stops asking once the request is resolved elsewhere.
func (g *Gate) consult(ctx context.Context, caller tool.Caller, request tool.Request) (tool.Decision, error) {
	limit := Lifetime
	if caller.Patience > 0 {
		limit = caller.Patience * 7 / 8 // the call needs some time too
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errNoAnswer)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	watching.Go(func() {
		_, _ = g.desk.Wait(ctx, request.ID) // the store says later how it ended
		cancel()
	})
	answer, err := caller.Approve(ctx, request)
	switch {
	case errors.Is(context.Cause(ctx), errNoAnswer) && err != nil:
		return "", errNoAnswer
	case err != nil:
		return "", err
	case answer == tool.AllowAlways && len(request.Always) == 0:
		answer = tool.AllowOnce
	case answer != tool.AllowOnce && answer != tool.AllowAlways:
		answer = tool.Deny
	}
	_, err = g.desk.Resolve(request.ID, answer)
	return answer, err
}

// stillNeeded explains a request that ended with no decision to use.
func (g *Gate) stillNeeded(ctx context.Context, call question, item Pending, unanswered error) error {
	current, err := find(g.desk.db, item.ID)
	switch {
	case err != nil:
		return tool.Errorf(tool.NeedsApproval, "Nothing ran: %w", err)
	case current.decision != "": // an identical call has used the yes
		return g.ask(ctx, call)
	}
	why := "nobody can be asked here"
	if unanswered != nil {
		why = unanswered.Error()
	}
	details := map[string]any{
		"status": "approval-pending", "approvalId": item.ID, "approvalSlug": item.ID, "expiresAtMs": item.ExpiresMs, "allowedDecisions": item.Choices(),
	}
	if act := item.Acts[0]; act.Command != nil {
		maps.Copy(details, map[string]any{"host": act.Command.Host, "command": act.Target, "cwd": act.Command.Dir})
		if act.Command.Host == "node" {
			details["nodeId"] = act.Command.Node
		}
	}
	return &tool.Error{Code: tool.NeedsApproval, Details: details, Err: fmt.Errorf(
		"%s\nNothing ran: %s. Ask the user to run `chela approvals resolve %s` within 30 minutes, then repeat this call unchanged.",
		item.Question(), why, item.ID)}
}

// pending words a call for a person.
func (g *Gate) pending(call question) Pending {
	item := Pending{Request: tool.Request{Tool: call.spec.Name, Agent: call.caller.Agent, Session: call.caller.Session}}
	var lines []string
	for _, each := range call.doubts {
		for _, line := range each.lines {
			lines = append(lines, text.Visible(g.cfg.Known.Mask(line)))
		}
		each.act.Target = g.cfg.Known.Mask(each.act.Target)
		item.Acts, item.Rules = append(item.Acts, each.act), append(item.Rules, each.rules...)
	}
	if call.caller.Stranger {
		lines = append(lines, "Someone other than the owner set this off.")
	}
	if slices.ContainsFunc(call.doubts, func(d doubt) bool { return len(d.rules) == 0 }) {
		item.Rules = nil
	}
	for _, rule := range item.Rules {
		item.Always = append(item.Always, rule.String())
	}
	item.Summary = strings.Join(lines, "\n")
	return item
}

// digest tells this call from any other: by who makes it, its arguments, its acts and the scripts that it runs.
// The session is left out, so that a client may reconnect before it tries again.
func (q question) digest() string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode([]any{q.spec.Name, q.caller.Agent, q.caller.Workspace, q.caller.Stranger, q.args, q.acts}) // plain data
	var files []string
	for _, each := range q.doubts {
		files = append(files, each.files...)
	}
	slices.Sort(files)
	for _, path := range slices.Compact(files) {
		fmt.Fprintf(sum, "%q ", path)
		stamp(sum, path)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func stamp(sum io.Writer, path string) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	fmt.Fprintln(sum, info.Size())
	// An empty file may be one of the kernel's, which can block, and closing the database would drop its locks.
	if info.Size() > 0 && info.Size() <= maxScript && !strings.HasPrefix(filepath.Base(path), store.FileName) {
		if content, err := os.ReadFile(path); err == nil {
			_, _ = sum.Write(content) // a hash takes everything
			return
		}
	}
	fmt.Fprintln(sum, info.ModTime().UnixNano())
}
