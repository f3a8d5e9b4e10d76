package allowlist

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Rule allows a program. Every field that is set narrows it.
type Rule struct {
	// Pattern is a glob over the program's path, in which * and ? stop at a slash and ** does not.
	// Without a slash it is a name that is found through PATH. A lone * is every program.
	Pattern string `json:"pattern,omitempty"`
	// Literal says that Pattern is no glob.
	Literal bool `json:"literal,omitempty"`
	// ArgPattern is a regular expression that must occur in the arguments, joined by spaces.
	ArgPattern string `json:"argPattern,omitempty"`
	// Args are the first arguments and, if Exact, the only ones.
	Args  []string `json:"args,omitempty"`
	Exact bool     `json:"exact,omitempty"`
	// Dir is the only directory in which it may run.
	Dir string `json:"dir,omitempty"`
	// Env holds the variables that the command may set for it.
	Env map[string]string `json:"env,omitempty"`
}

// Check reports a rule that could never match.
func (r Rule) Check() error {
	if strings.TrimSpace(r.Pattern) == "" {
		return errors.New("a rule needs a pattern: a program's name or path")
	}
	if _, err := regexp.Compile(r.ArgPattern); err != nil {
		return fmt.Errorf("argPattern: %w", err)
	}
	return nil
}

func (r Rule) String() string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		words = append(words, name+"="+Quote(r.Env[name]))
	}
	words = append(words, r.Pattern)
	for _, arg := range r.Args {
		words = append(words, Quote(arg))
	}
	switch {
	case r.ArgPattern != "":
		words = append(words, "with arguments that match "+r.ArgPattern)
	case r.Exact:
		words = append(words, "and no further arguments")
	case len(r.Args) > 0:
		words = append(words, "with any further arguments")
	default:
		words = append(words, "with any arguments")
	}
	if r.Dir != "" {
		words = append(words, "in "+r.Dir)
	}
	return strings.Join(words, " ")
}

// Quote shows a word so that a person sees where it ends.
func Quote(word string) string {
	if word == "" || strings.ContainsAny(word, " \t\n\"'\\") {
		return strconv.Quote(word)
	}
	return word
}

// names reports whether the rule is about a program, written as name and found at path.
func (r Rule) names(name, path string) bool {
	switch {
	case r.Literal:
		return r.Pattern == path
	case r.Pattern == "*":
		return true
	case !strings.Contains(r.Pattern, "/"):
		return !strings.Contains(name, "/") && glob([]string{r.Pattern}, []string{name})
	}
	return glob(strings.Split(r.Pattern, "/"), strings.Split(path, "/"))
}

func glob(pattern, parts []string) bool {
	if len(pattern) == 0 || len(parts) == 0 {
		return len(pattern) == len(parts)
	}
	if pattern[0] == "**" {
		return glob(pattern[1:], parts) || glob(pattern[1:], parts[1:]) || glob(pattern, parts[1:])
	}
	matched, _ := filepath.Match(pattern[0], parts[0]) // a malformed pattern, such as [, matches only itself
	return (matched || pattern[0] == parts[0]) && glob(pattern[1:], parts[1:])
}
