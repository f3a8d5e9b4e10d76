package config

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/chela/chela/internal/secret"
)

// Redacted stands for a secret in a view of the config. Written back in its place, it keeps the secret.
const Redacted = "__REDACTED__"

// View returns the value at a path as it is written, with includes expanded and every secret
// redacted, or nil if there is none. References to secrets stay as they are.
func (c *Config) View(path Path) *Node {
	whole, _ := Lookup(nil) // the empty path always exists
	return c.redact(c.root, whole, false).At(path)
}

// redact copies a tree. Where hide is set, every literal string is taken for a secret.
func (c *Config) redact(n *Node, key Key, hide bool) *Node {
	if value, isString := n.Value.(string); isString {
		if (hide || key.IsSecret() || c.Known.Find(value) != "" || carriesSecret(value)) && !onlyReference(value) {
			return &Node{Value: Redacted}
		}
		return n
	}
	if key.IsSecret() && n.Member("source") != nil {
		return n // a reference
	}
	children := n.children()
	return n.mapped(func(i int, child Member) *Node {
		childKey, known := key.Child(child.Key)
		if !known {
			childKey = key // of a key that chela lacks, nothing is known
		}
		name := child.Key
		if n.isList() && i > 0 { // a flag's value, as in ["--token", "x"]
			name, _ = children[i-1].Value.(string)
		}
		suspect := !known || secret.IsName(name) && !childKey.IsSecret() || slices.Contains([]string{"env", "headers"}, name)
		return c.redact(child.Node, childKey, hide || suspect)
	})
}

// mapped returns a container with each child replaced. Any other node is returned as it is.
func (n *Node) mapped(replace func(int, Member) *Node) *Node {
	members, items := []Member{}, []*Node{}
	for i, child := range n.children() {
		child.Node = replace(i, child)
		members, items = append(members, child), append(items, child.Node)
	}
	switch {
	case n.isObject():
		return &Node{Value: members}
	case n.isList():
		return &Node{Value: items}
	}
	return n
}

// carriesSecret reports whether a value is a URL with a login or a query, or reads like --token=x.
func carriesSecret(value string) bool {
	if address, err := url.Parse(value); err == nil && address.Host != "" && (address.User != nil || address.RawQuery != "") {
		return true
	}
	at := strings.IndexAny(value, "=:")
	return at > 0 && secret.IsName(value[:at])
}

func onlyReference(value string) bool {
	name, opens := strings.CutPrefix(value, "${")
	name, closes := strings.CutSuffix(name, "}")
	return value == "" || opens && closes && isVarName(name)
}

// unredact returns want with each Redacted replaced by what stands at its place in old.
func unredact(want, old *Node, at Path) (_ *Node, err error) {
	if value, isString := want.Value.(string); isString {
		switch {
		case value == Redacted && old != nil && kindOf(old) == "a string":
			return old, nil
		case strings.Contains(value, Redacted) && !equal(want, old):
			return nil, fmt.Errorf("%s: %s only stands for a secret, and there is none at this place", at, Redacted)
		}
	}
	restored := want.mapped(func(_ int, child Member) *Node {
		counterpart := old.At(Path{child.Key})
		if want.isList() && child.Member("id") != nil { // a secret must not pass to another item
			counterpart = nil
			if i := slices.IndexFunc(old.items(), func(item *Node) bool { return sameID(item, child.Node) }); i >= 0 {
				counterpart = old.items()[i]
			}
		}
		value, problem := unredact(child.Node, counterpart, at.child(child.Key))
		if problem != nil {
			err = problem
		}
		return value
	})
	return restored, err
}

// Indented spells a value as JSON for people.
func (n *Node) Indented() string { return style{newline: "\n", step: "  "}.render(n, "") }

// SecretReference returns the name of a variable that holds a secret and that a string refers to, or "".
func (c *Config) SecretReference(value *Node) (found string) {
	if value == nil {
		return ""
	}
	written, _ := value.Value.(string)
	_, _ = substitute(written, func(name string) string { // only the names matter
		if secret.IsName(name) || c.Known.Find(c.Getenv(name)) != "" {
			found = name
		}
		return name
	})
	return found
}
