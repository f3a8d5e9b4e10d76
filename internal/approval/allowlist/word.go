package allowlist

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// word is what a word of the line becomes. One that is not known may become any number of words.
type word struct {
	text  string
	known bool
}

func (w word) is(text string) bool { return w.known && w.text == text }

// texts returns the words' texts, and whether all are known.
func texts(words []word) (all []string, known bool) {
	for _, w := range words {
		all = append(all, w.text)
	}
	return all, !slices.ContainsFunc(words, func(w word) bool { return !w.known })
}

func (j *judge) words(words []*syntax.Word) (values []word) {
	for _, w := range words {
		values = append(values, j.word(w))
	}
	return values
}

// word works a word out, and judges the commands that it holds.
func (j *judge) word(w *syntax.Word) word {
	if w == nil {
		return word{known: true}
	}
	if written := w.Lit(); written == "[" || written == "{}" {
		return word{written, true}
	} else if strings.HasPrefix(written, "~/") && !j.Remote && j.Home != "" {
		if rest := unescape(written[1:], false); rest.known {
			return word{j.Home + rest.text, true}
		}
	}
	return j.parts(w.Parts, false)
}

func (j *judge) parts(parts []syntax.WordPart, quoted bool) word {
	var out strings.Builder
	known := true
	for _, part := range parts {
		value := j.part(part, quoted)
		out.WriteString(value.text)
		known = known && value.known
	}
	if !known {
		return word{}
	}
	return word{out.String(), true}
}

func (j *judge) part(part syntax.WordPart, quoted bool) word {
	switch p := part.(type) {
	case *syntax.Lit:
		return unescape(p.Value, quoted)
	case *syntax.SglQuoted:
		return word{p.Value, !p.Dollar}
	case *syntax.DblQuoted:
		value := j.parts(p.Parts, true)
		return word{value.text, value.known && !p.Dollar}
	case *syntax.ProcSubst:
		j.subshell(p.Stmts)
	case *syntax.CmdSubst:
		// The shell finds the end of backquotes, and of a comment in them, before it reads what is inside.
		inside := j.source[min(int(p.Left.Offset()), len(j.source)):min(int(p.Right.Offset()), len(j.source))]
		if p.TempFile || p.ReplyVar || p.Backquotes && (strings.ContainsAny(inside, `\'"#`) || strings.Count(inside, "`") != 1) {
			j.unknown(p)
		} else {
			j.subshell(p.Stmts)
		}
	case *syntax.ParamExp:
		// Subscripts, slices and operators can all run commands or assign.
		if written := j.show(p); p.Param == nil || written != "$"+p.Param.Value && written != "${"+p.Param.Value+"}" {
			j.unknown(p)
		}
	default:
		j.unknown(p)
	}
	return word{}
}

// unescape removes backslashes. Outside quotes, a glob, a brace or a tilde makes the word unknown.
func unescape(written string, quoted bool) word {
	var out strings.Builder
	for i := 0; i < len(written); i++ {
		switch c := written[i]; {
		case c == '\\' && i+1 < len(written) && (!quoted || strings.IndexByte("$`\"\\", written[i+1]) >= 0):
			i++
		case quoted:
		case strings.IndexByte("*?[{$", c) >= 0, c == '~' && (i == 0 || written[i-1] == '=' || written[i-1] == ':'):
			return word{}
		}
		out.WriteByte(written[i])
	}
	return word{out.String(), true}
}

// setenv notes a variable that is set for the programs that are judged next.
func (j *judge) setenv(name string, value word) {
	switch {
	case !value.known || steersShell(name):
		j.miss(nil, "setting %s can change what runs", name)
	case !isCosmetic(name, value.text):
		env := map[string]string{}
		maps.Copy(env, j.env)
		env[name] = value.text
		j.env = env
	}
}

// steersShell holds for variables that change which program a name means, or what a shell does first.
func steersShell(name string) bool {
	return listed("PATH ENV HOME IFS CDPATH PWD SHELLOPTS PS4 EXECIGNORE GLOBIGNORE POSIXLY_CORRECT GCONV_PATH OPTIND RANDOM SRANDOM HISTCMD", name) ||
		strings.HasPrefix(name, "BASH") || strings.HasPrefix(name, "LD_") || strings.HasPrefix(name, "DYLD_")
}

// isCosmetic holds for settings that change only how output looks.
func isCosmetic(name, value string) bool {
	if strings.ContainsAny(value, "/$`") {
		return false
	}
	if name == "LANG" || strings.HasPrefix(name, "LC_") { // in some legacy encodings a character can swallow a backslash
		return value == "C" || value == "POSIX" || strings.HasSuffix(value, ".UTF-8")
	}
	return listed("CI NO_COLOR FORCE_COLOR CLICOLOR TERM TZ COLUMNS LINES", name)
}

// isScratch holds for the names of variables that neither the shell nor a program listens to.
func isScratch(name string) bool {
	return strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") == "" && !strings.HasSuffix(name, "path")
}

// listed reports whether name is one of the words of a list.
func listed(list, name string) bool {
	for entry := range strings.SplitSeq(list, " ") {
		if entry == name {
			return name != ""
		}
	}
	return false
}
