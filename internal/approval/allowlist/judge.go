// Package allowlist judges a command line on its syntax tree. It knows a small part
// of the shell's language well, and whatever lies outside that part is a miss.
package allowlist

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/chela/chela/internal/text"
)

const (
	// maxLine bounds the parser's recursion.
	maxLine = 16 << 10
	// maxDepth bounds shells and wrappers inside each other.
	maxDepth = 5
)

// Policy says what may run.
type Policy struct {
	Rules []Rule
	// SafeBins are filters that may run with no rule, as long as they read only their input.
	SafeBins map[string]Profile
	// TrustedDirs are further homes of safe bins and wrappers, beside /bin and /usr/bin.
	TrustedDirs []string
	// StrictInlineEval makes an interpreter a miss unless it runs a script or a module.
	StrictInlineEval bool
}

// Command is a command line and its surroundings.
type Command struct {
	Line string
	// Dir and Workspace are real paths.
	Dir, Workspace string
	Path, Home     string
	// Env holds the variables that the call sets.
	Env map[string]string
	// Remote says that it runs on another machine, whose files cannot be seen from here.
	Remote bool
}

// Verdict is what a command line does that policy does not allow. It passes if there are no misses.
type Verdict struct {
	Misses []Miss
	// Calls holds the words of each simple command, with "" for a word that cannot be known.
	Calls [][]string
	// Files are the programs and scripts that it names.
	Files []string
}

// Miss is one part of a line that is not allowed.
type Miss struct {
	Why string
	// Rule is a narrow rule that would allow it. It is nil where none can.
	Rule *Rule
}

type judge struct {
	Policy
	Command
	Verdict
	// dir is the current directory, or "" where it cannot be known. dirs holds all that it has been.
	dir  string
	dirs []string
	// env holds the variables that the line or the call sets for what is being judged.
	env                 map[string]string
	source              string
	moves, loops, depth int
}

// Judge looks at every part of a command line. It runs nothing.
func (p Policy) Judge(command Command) Verdict {
	j := &judge{Policy: p, Command: command, dir: command.Dir, dirs: []string{command.Dir}}
	for name, value := range command.Env {
		j.setenv(name, word{value, true})
	}
	_, noBash := os.Stat("/bin/bash")
	j.script(command.Line, !command.Remote && noBash == nil)
	slices.Sort(j.Files)
	j.Files = slices.Compact(j.Files)
	return j.Verdict
}

// script judges the text that a shell is given. An sh may be bash or not, so it must pass in both grammars.
func (j *judge) script(source string, bash bool) {
	if len(source) > maxLine {
		j.miss(nil, "a command of more than %s is not judged", text.Size(maxLine))
		return
	}
	if parsersDiffer(source) {
		j.miss(nil, "a control character or a joined line leaves its meaning open")
	}
	outer := j.source
	defer func() { j.source = outer }()
	j.source = source
	variants := []syntax.LangVariant{syntax.LangBash, syntax.LangPOSIX}
	if bash {
		variants = variants[:1]
	}
	for _, variant := range variants {
		file, err := syntax.NewParser(syntax.Variant(variant)).Parse(strings.NewReader(source), "")
		if err != nil {
			j.miss(nil, "it cannot be parsed (%v)", err)
			return
		}
		j.subshell(file.Stmts)
	}
}

// parsersDiffer finds what the shell and the parser may read differently: a carriage return is
// a space to one of them, and a backslash before a line break can join a word or a comment.
func parsersDiffer(source string) bool {
	joins := strings.Count(source, "\\\n")
	return joins > 0 && (strings.Contains(source, "#") || joins != strings.Count(source, " \\\n")) ||
		strings.ContainsFunc(source, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
}

func (j *judge) miss(rule *Rule, format string, args ...any) {
	const most = 20
	if len(j.Misses) >= most {
		j.Misses = append(j.Misses[:most], Miss{Why: "and more"})
		return
	}
	found := Miss{fmt.Sprintf(format, args...), rule}
	if !slices.ContainsFunc(j.Misses, func(m Miss) bool { return m.Why == found.Why && fmt.Sprint(m.Rule) == fmt.Sprint(rule) }) {
		j.Misses = append(j.Misses, found)
	}
}

// unknown makes a node a miss, and still judges the commands inside it.
func (j *judge) unknown(node syntax.Node) {
	j.miss(nil, "what `%s` does cannot be known beforehand", j.show(node))
	syntax.Walk(node, func(inner syntax.Node) bool {
		stmt, ok := inner.(*syntax.Stmt)
		if ok {
			j.list(stmt)
		}
		return !ok
	})
}

func (j *judge) show(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(j.source))
	return text.Shorten(j.source[min(int(node.Pos().Offset()), end):end], 80)
}

func (j *judge) subshell(stmts []*syntax.Stmt) {
	dir, moves, loops := j.dir, j.moves, j.loops
	j.loops = 0
	j.list(stmts...)
	j.dir, j.moves, j.loops = dir, moves, loops
}

// list judges statements that run whether or not those before succeeded, so a cd leaves the directory unknown.
func (j *judge) list(stmts ...*syntax.Stmt) {
	for _, stmt := range stmts {
		moves := j.moves
		if j.stmt(stmt); j.moves != moves {
			j.dir = ""
		}
	}
}

// stmt judges a statement, and leaves dir as it is when the statement succeeds.
func (j *judge) stmt(stmt *syntax.Stmt) {
	for _, redirect := range stmt.Redirs {
		j.redirect(redirect)
	}
	moves := j.moves
	j.command(stmt.Cmd)
	if j.moves != moves && (stmt.Negated || stmt.Background) {
		j.dir = ""
	}
}

func (j *judge) command(command syntax.Command) {
	switch c := command.(type) {
	case nil:
	case *syntax.CallExpr:
		j.call(c)
	case *syntax.BinaryCmd:
		if c.Op == syntax.AndStmt {
			j.stmt(c.X)
			j.stmt(c.Y)
		} else {
			j.list(c.X, c.Y)
		}
	case *syntax.Subshell:
		j.subshell(c.Stmts)
	case *syntax.Block:
		j.list(c.Stmts...)
	case *syntax.TimeClause:
		if c.Stmt != nil {
			j.list(c.Stmt)
		}
	case *syntax.IfClause:
		for ; c != nil; c = c.Else {
			j.list(slices.Concat(c.Cond, c.Then)...)
		}
	case *syntax.WhileClause:
		j.loop(slices.Concat(c.Cond, c.Do))
	case *syntax.ForClause:
		if each, ok := c.Loop.(*syntax.WordIter); ok && !c.Select && isScratch(each.Name.Value) {
			j.words(each.Items)
			j.loop(c.Do)
		} else {
			j.unknown(c)
		}
	default:
		j.unknown(c)
	}
}

func (j *judge) loop(body []*syntax.Stmt) {
	j.loops++
	j.list(body...)
	j.loops--
}

// redirect lets through only what touches no file.
func (j *judge) redirect(r *syntax.Redirect) {
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc || r.N != nil && !isNumber(r.N.Value) {
		j.unknown(r)
		return
	}
	target := j.word(r.Word)
	duplicates := r.Op == syntax.DplIn || r.Op == syntax.DplOut
	if r.Op == syntax.WordHdoc || target.is("/dev/null") || duplicates && (target.is("-") || target.known && isNumber(target.text)) {
		return
	}
	if r.Op == syntax.RdrIn {
		j.uses(target)
	}
	j.miss(nil, "`%s` redirects to or from a file", j.show(r))
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
