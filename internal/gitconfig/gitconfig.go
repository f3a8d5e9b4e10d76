// Package gitconfig reads git's config files as git does, and knows which keys run programs.
package gitconfig

import (
	"errors"
	"path/filepath"
	"strings"
)

const (
	letters   = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	nameBytes = letters + "0123456789-"
	blanks    = " \t\r"
)

var errSyntax = errors.New("not a git config file")

// Entry is one setting. Section and Name are in lower case.
type Entry struct {
	Section, Subsection, Name, Value string
	// Start and End bound its text in the file, without the line end.
	Start, End int `json:"-"`
}

// Key is the entry's name as git config takes it.
func (e Entry) Key() string {
	if e.Subsection == "" {
		return e.Section + "." + e.Name
	}
	return e.Section + "." + e.Subsection + "." + e.Name
}

// Text spells the entry, with its section's header, to be added to a file.
func (e Entry) Text() string {
	quote := func(s string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s) + `"`
	}
	header := e.Section
	if e.Subsection != "" {
		header += " " + quote(e.Subsection)
	}
	return "[" + header + "]\n\t" + e.Name + " = " + quote(e.Value) + "\n"
}

// Pointer resolves the path in a .git, gitdir or commondir file, or in a value, from a directory.
func Pointer(dir, content string) string {
	path := strings.TrimRight(strings.TrimPrefix(content, "gitdir: "), "\r\n")
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path // not Join: a link may come before a ".."
}

// HookDirs returns what core.hooksPath names in the config of the repository at top.
func HookDirs(top, config string) (dirs []string) {
	if !strings.Contains(strings.ToLower(config), "hookspath") {
		return nil
	}
	entries, _ := Parse(config) // git runs no hook under a broken one
	for _, entry := range entries {
		if entry.Key() == "core.hookspath" {
			dirs = append(dirs, Pointer(top, entry.Value))
		}
	}
	return dirs
}

type parser struct {
	text string
	at   int
}

// next gives a line end for CRLF, and at the end of the text.
func (p *parser) next() byte {
	if strings.HasPrefix(p.text[p.at:], "\r\n") {
		p.at++
	}
	if p.at == len(p.text) {
		return '\n'
	}
	p.at++
	return p.text[p.at-1]
}

func (p *parser) take(bytes string) string {
	start := p.at
	p.at = len(p.text) - len(strings.TrimLeft(p.text[p.at:], bytes))
	return p.text[start:p.at]
}

func (p *parser) skipLine() {
	for c := p.next(); c != '\n'; {
		c = p.next()
	}
}

// Parse returns a file's entries. It is never more lenient than git.
func Parse(text string) (entries []Entry, err error) {
	p := parser{text: text, at: len(text) - len(strings.TrimPrefix(text, "\ufeff"))}
	if strings.ContainsRune(text, 0) { // git would cut a name short there
		return nil, errSyntax
	}
	var entry Entry
	for p.take(blanks + "\n"); p.at < len(text) && err == nil; p.take(blanks + "\n") {
		switch c := text[p.at]; {
		case c == '#' || c == ';':
			p.skipLine()
		case c == '[':
			entry.Section, entry.Subsection, err = p.header()
		case strings.IndexByte(letters, c) >= 0:
			entry.Start = p.at
			entry.Name = strings.ToLower(p.take(nameBytes))
			entry.Value, err = p.value()
			entry.End = entry.Start + len(strings.TrimSuffix(text[entry.Start:p.at], "\n"))
			entries = append(entries, entry)
		default:
			err = errSyntax
		}
	}
	return entries, err
}

func (p *parser) header() (section, subsection string, err error) {
	p.at++
	full := []byte(strings.ToLower(p.take(nameBytes + ".")))
	if p.take(blanks) != "" {
		if p.next() != '"' {
			return "", "", errSyntax
		}
		full = append(full, '.')
		for c := p.next(); c != '"'; c = p.next() {
			if c == '\\' {
				c = p.next()
			}
			if c == '\n' {
				return "", "", errSyntax
			}
			full = append(full, c)
		}
	}
	if p.next() != ']' {
		return "", "", errSyntax
	}
	section, subsection, _ = strings.Cut(string(full), ".")
	return section, subsection, nil
}

func (p *parser) value() (string, error) {
	p.take(" \t")
	if c := p.next(); c == '\n' {
		return "true", nil
	} else if c != '=' {
		return "", errSyntax
	}
	var value []byte
	for quoted, kept := false, 0; ; {
		switch c := p.next(); {
		case c == '\n' && quoted:
			return "", errSyntax
		case c == '\n':
			return string(value[:kept]), nil
		case !quoted && (c == '#' || c == ';'):
			p.skipLine()
			return string(value[:kept]), nil
		case !quoted && strings.IndexByte(blanks, c) >= 0:
			if len(value) > 0 {
				value = append(value, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c != '\\':
			value = append(value, c)
		default:
			c = p.next()
			if i := strings.IndexByte(`tbn\"`, c); i >= 0 {
				value = append(value, "\t\b\n\\\""[i])
			} else if c != '\n' {
				return "", errSyntax
			}
		}
		kept = len(value)
	}
}

// Runs reports whether the entry can make git run a program of its choosing, or read settings that can.
func (e Entry) Runs() bool {
	in := func(word, list string) bool { return strings.Contains(" "+list+" ", " "+word+" ") }
	switch {
	case in(e.Section, "core pager") && in(strings.ToLower(e.Value), "true false"):
		return false
	case e.Section == "submodule":
		return e.Name == "update" && strings.HasPrefix(e.Value, "!")
	case e.Section == "filter" && e.Subsection == "lfs" && in(strings.ReplaceAll(e.Value, " ", "_"), "git-lfs_clean_--_%f git-lfs_smudge_--_%f git-lfs_filter-process"):
		return false
	case in(e.Section, "alias pager include includeif hook protocol instaweb guitool"):
		return true
	}
	return strings.HasSuffix(e.Name, "cmd") || strings.HasSuffix(e.Name, "command") || strings.HasSuffix(e.Name, "hook") ||
		in(e.Name, "fsmonitor hookspath editor pager askpass gitproxy helper clean smudge process external textconv driver program path"+
			" uploadpack receivepack vcs templatedir difffilter browser viewer tunnel smtpserver")
}
