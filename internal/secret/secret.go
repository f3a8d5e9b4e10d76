// Package secret keeps the credentials that chela knows out of results, logs and commands.
package secret

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// MinLength is the length from which a value is masked. Shorter ones match ordinary text too often.
const MinLength = 12

const maskStart = "[secret:"

// Set is a fixed collection of secrets. The zero Set is empty.
type Set struct{ known []entry }

type entry struct {
	name      string
	spellings []string
}

// NewSet makes a set from values, keyed by the names that their masks will show.
func NewSet(values map[string]string) Set {
	var set Set
	for name, value := range values {
		if len(value) < MinLength {
			continue
		}
		quoted, _ := json.Marshal(value) // strings always encode
		spellings := []string{value, string(quoted[1 : len(quoted)-1]), url.QueryEscape(value)}
		set.known = append(set.known, entry{name, slices.Compact(spellings)})
	}
	// Longest first, so that a secret that contains another is masked whole.
	slices.SortFunc(set.known, func(a, b entry) int {
		return cmp.Or(len(b.spellings[0])-len(a.spellings[0]), strings.Compare(a.name, b.name))
	})
	return set
}

// Empty reports whether there is nothing to mask.
func (s Set) Empty() bool { return len(s.known) == 0 }

// Mask replaces each secret in text, as it is or as JSON or a URL spells it, by its name.
func (s Set) Mask(text string) string {
	for _, secret := range s.known {
		for _, spelling := range secret.spellings {
			if strings.Contains(text, spelling) {
				text = strings.ReplaceAll(text, spelling, maskStart+secret.name+"]")
			}
		}
	}
	return text
}

// Find returns the name of a secret that text holds, or "".
func (s Set) Find(text string) string {
	for _, secret := range s.known {
		if slices.ContainsFunc(secret.spellings, func(spelling string) bool { return strings.Contains(text, spelling) }) {
			return secret.name
		}
	}
	return ""
}

// FindMask returns a mask that text holds, or "".
func (s Set) FindMask(text string) string {
	if s.Empty() || !strings.Contains(text, maskStart) {
		return ""
	}
	for _, secret := range s.known {
		if mask := maskStart + secret.name + "]"; strings.Contains(text, mask) {
			return mask
		}
	}
	return ""
}

// IsName reports whether a variable or key with this name holds a credential by convention.
func IsName(name string) bool {
	name = strings.ToUpper(name)
	for _, ending := range []string{
		"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "API_KEY", "API-KEY", "ACCESS_KEY",
		"SECRET_KEY", "PRIVATE_KEY", "PLAN_KEY", "AUTH_KEY", "FAL_KEY", "AUTHORIZATION", "_PAT",
	} {
		if strings.HasSuffix(name, ending) {
			return true
		}
	}
	return false
}
