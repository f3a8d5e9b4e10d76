// Package approval judges the acts that a call declares, asks a person where policy
// says so, and keeps track of which sessions have seen outside content.
package approval

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const afterOutsideContent = "this session has seen outside content"

// Gate judges acts under one config. An ordinary call does not make it query the store.
type Gate struct {
	cfg      *config.Config
	desk     *Desk
	marks    *Marks
	readable func(*config.Config, tool.Caller) []string
	scratch  func(workspace string) []string
	places   func() places
}

// NewGate returns the gate for a config. readable lists the directories outside the workspace that are free to read,
// and scratch the real paths of those that sandboxed commands fill.
func NewGate(cfg *config.Config, desk *Desk, marks *Marks, readable func(*config.Config, tool.Caller) []string, scratch func(workspace string) []string) *Gate {
	return &Gate{cfg, desk, marks, readable, scratch, sync.OnceValue(func() places { return placesOf(cfg) })}
}

// doubt is why an act needs a person's yes.
type doubt struct {
	act tool.Act
	// lines say what will happen and why that needs a yes.
	lines []string
	// rules would lift the doubt for good. With none, it can only be allowed once.
	rules []Rule
	// files are the scripts and programs whose content the yes is tied to.
	files []string
}

func doubtf(act tool.Act, format string, args ...any) *doubt {
	return &doubt{act: act, lines: []string{fmt.Sprintf(format, args...)}}
}

// Clear returns nil if the call may go on, and reports whether a person said so.
func (g *Gate) Clear(ctx context.Context, spec tool.Spec, args []byte, acts []tool.Act) (approved bool, err error) {
	caller := tool.CallerOf(ctx)
	call := question{caller: caller, spec: spec, args: args, acts: acts}
	if call.doubts, err = g.judge(call); err != nil {
		return false, err
	}
	if approved = len(call.doubts) > 0; approved {
		if err := g.ask(ctx, call); err != nil {
			return false, err
		}
	}
	for _, act := range acts { // before the write, so that no reader can come between
		if act.Kind == tool.WriteFile && isNote(act.Target) && g.marked(caller) {
			if err := g.marks.MarkFiles(act.Target); err != nil {
				return false, err
			}
		}
	}
	return approved, nil
}

// Settle wraps what a call read of a marked session's memory, and marks the session of a call that brings outside content.
func (g *Gate) Settle(caller tool.Caller, acts []tool.Act, result tool.Result) (tool.Result, error) {
	if !result.Untrusted && slices.ContainsFunc(acts, func(act tool.Act) bool { return g.readsMarkedMemory(caller, act) }) {
		result.Content, result.Untrusted = slices.Clone(result.Content), true
		for i, block := range result.Content {
			if block.Type == "text" {
				result.Content[i].Text = untrusted.Result("Memory written after outside content", block.Text).Text()
			}
		}
	}
	if result.Untrusted {
		if err := g.marks.Mark(caller.Session); err != nil {
			return tool.Result{}, fmt.Errorf("the call ran, but its result is withheld: the session cannot be marked as having seen outside content: %w", err)
		}
	}
	return result, nil
}

func (g *Gate) readsMarkedMemory(caller tool.Caller, act tool.Act) bool {
	if act.Kind != tool.ReadFile || !isNote(act.Target) {
		return false
	}
	base, _ := workspace.RealPath(caller.Workspace) // Clear has resolved it before
	return isMemory(base, act.Target) && g.marks.FileMarked(act.Target)
}

func (g *Gate) marked(caller tool.Caller) bool {
	return caller.Stranger || g.marks.Marked(caller.Session)
}

// judge returns the doubts about a call's acts, or an error for a refusal.
func (g *Gate) judge(call question) (doubts []doubt, err error) {
	for _, act := range call.acts {
		var found *doubt
		switch act.Kind {
		case tool.ReadFile, tool.WriteFile:
			found, err = g.judgePath(call.caller, call.spec, act)
		case tool.RunCommand:
			found, err = g.judgeCommand(call.caller, act)
		case tool.Lasting:
			if g.marked(call.caller) {
				found = doubtf(act, "%s (%s)", act.Target, afterOutsideContent)
			}
		default:
			found = doubtf(act, "%s", act.Target)
		}
		if err != nil {
			return nil, err
		}
		if found != nil {
			doubts = append(doubts, *found)
		}
	}
	return doubts, nil
}

// rulesFor returns the stored rules of one kind that hold for a caller.
func (g *Gate) rulesFor(caller tool.Caller, kind tool.ActKind) ([]Rule, error) {
	rules, err := g.desk.Rules()
	return slices.DeleteFunc(rules, func(r Rule) bool { return r.Kind != kind || r.Agent != AnyAgent && r.Agent != caller.Agent }), err
}
