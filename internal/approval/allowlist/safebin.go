package allowlist

import (
	"slices"
	"strings"
)

// DefaultSafeBins are the safe bins of a config that names none.
const DefaultSafeBins = "cut uniq head tail tr wc"

// Profile says with which arguments a filter reads nothing but its input. Lists are separated by spaces.
type Profile struct {
	// Switches are flags that stand alone, and Values those that take a value. Any other flag is a miss.
	Switches, Values string
	// Count allows a flag such as -3.
	Count                        bool
	MinPositional, MaxPositional int
	// Forbidden is text that no positional argument may hold.
	Forbidden string
}

// BuiltinProfile returns the profile that chela has for a program.
func BuiltinProfile(name string) (profile Profile, ok bool) {
	switch name {
	case "cut":
		return Profile{Switches: "-s -z -n --complement --only-delimited", Values: "-b -c -d -f --bytes --characters --delimiter --fields --output-delimiter"}, true
	case "uniq":
		return Profile{Switches: "-c -d -D -i -u -z --count --repeated --ignore-case --unique", Values: "-f -s -w --skip-fields --skip-chars --check-chars"}, true
	case "head", "tail":
		return Profile{Switches: "-q -v -z --quiet", Values: "-n -c --lines --bytes", Count: true}, true
	case "tr":
		return Profile{Switches: "-c -C -d -s -t --complement --delete --squeeze-repeats", MinPositional: 1, MaxPositional: 2}, true
	case "wc":
		return Profile{Switches: "-c -l -L -m -w --bytes --chars --lines --words --max-line-length"}, true
	case "grep":
		return Profile{Switches: "-c -E -F -G -i -n -o -P -q -s -v -w -x --count --ignore-case --invert-match", Values: "-e -m -A -B --regexp --max-count"}, true
	case "sort":
		return Profile{Switches: "-b -d -f -g -h -M -n -r -s -u -V -z --numeric-sort --reverse --unique", Values: "-k -t --key --field-separator"}, true
	case "jq":
		return Profile{
			Switches: "-c -e -j -n -r -R -s -S --compact-output --raw-output --slurp --sort-keys", Values: "--indent",
			MaxPositional: 1, Forbidden: "env ENV import include modulemeta",
		}, true
	}
	return Profile{}, false
}

func (p Profile) permits(args []word) bool {
	positional := 0
	for args = p.afterFlags(args); len(args) > 0; args = p.afterFlags(args[1:]) {
		arg := args[0].text
		if !args[0].known ||
			slices.ContainsFunc([]string{"-", "/", "./", "../", "~"}, func(start string) bool { return strings.HasPrefix(arg, start) }) ||
			slices.ContainsFunc(strings.Fields(p.Forbidden), func(part string) bool { return strings.Contains(arg, part) }) {
			return false
		}
		positional++
	}
	return positional >= p.MinPositional && positional <= p.MaxPositional
}

// afterFlags returns the arguments from the first that is not one of the profile's flags or their values.
func (p Profile) afterFlags(args []word) []word {
	for len(args) > 0 && args[0].known {
		width := p.width(args[0].text)
		if width == 0 || width > len(args) || !args[width-1].known {
			break
		}
		args = args[width:]
	}
	return args
}

// width is the number of arguments that a flag takes up, or 0 if it is not the profile's.
func (p Profile) width(flag string) int {
	name, _, attached := strings.Cut(flag, "=")
	switch {
	case len(flag) < 2 || flag[0] != '-':
		return 0
	case listed(p.Values, flag):
		return 2
	case listed(p.Switches, flag), flag[1] == '-' && attached && listed(p.Values, name), p.Count && isNumber(flag[1:]):
		return 1
	case listed(p.Values, flag[:2]):
		return 1
	case listed(p.Switches, flag[:2]) && flag[2] != '-':
		return p.width("-" + flag[2:])
	}
	return 0
}
