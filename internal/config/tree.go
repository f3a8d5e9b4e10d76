package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Path names a value, one key at a time. An item of a list is "[2]".
type Path []string

// ParsePath reads a path such as agents.list[0].id or models["gpt-5.5"].alias.
func ParsePath(written string) (path Path, err error) {
	for rest := written; rest != ""; rest = strings.TrimPrefix(rest, ".") {
		key := rest
		if inner, bracketed := strings.CutPrefix(rest, "["); bracketed {
			var closed bool
			if key, rest, closed = strings.Cut(inner, "]"); !closed {
				key = ""
			} else if _, isItem := itemIndex("[" + key + "]"); isItem {
				key = "[" + key + "]"
			}
			key = strings.Trim(key, `"'`)
		} else {
			if end := strings.IndexAny(rest, ".["); end >= 0 {
				key = rest[:end]
			}
			rest = rest[len(key):]
		}
		if key == "" {
			return nil, fmt.Errorf(`%q is not a path like tools.deny, agents.list[0].id or models["a.b"]`, written)
		}
		path = append(path, key)
	}
	return path, nil
}

func (p Path) String() string { return strings.ReplaceAll(strings.Join(p, "."), ".[", "[") }

func (p Path) child(key string) Path { return append(slices.Clip(p), key) }

func itemIndex(key string) (int, bool) {
	index, err := strconv.Atoi(strings.Trim(key, "[]"))
	return index, err == nil && index >= 0 && strings.HasPrefix(key, "[")
}

// At returns the value at a path below the node, or nil.
func (n *Node) At(path Path) *Node {
	for _, key := range path {
		if index, isItem := itemIndex(key); isItem && index < len(n.items()) {
			n = n.items()[index]
		} else {
			n = n.Member(key)
		}
	}
	return n
}

func (n *Node) items() []*Node {
	if n == nil {
		return nil
	}
	items, _ := n.Value.([]*Node)
	return items
}

// children lists an object's members, or a list's items under the keys that a Path has for them.
func (n *Node) children() []Member {
	children := n.Members()
	for i, item := range n.items() {
		children = append(children, Member{Key: "[" + strconv.Itoa(i) + "]", Start: item.Start, Node: item})
	}
	return children
}

func (n *Node) isObject() bool { return n != nil && kindOf(n) == "an object" }

func (n *Node) isList() bool { return n != nil && kindOf(n) == "a list" }

// String spells the value as JSON on one line, as it is written: keys in their order, variables not filled in.
func (n *Node) String() string {
	if n == nil {
		return "null"
	}
	return style{}.render(n, "")
}

// MarshalJSON gives what String does.
func (n *Node) MarshalJSON() ([]byte, error) { return []byte(n.String()), nil }

// scalar spells a string, number, true, false or null.
func (n *Node) scalar() string {
	if number, isNumber := n.Value.(float64); isNumber {
		if written := n.source.text[n.Start:n.End]; json.Valid([]byte(written)) {
			return written // a float would round a long id
		}
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(n.Value) // what is left always encodes
	return strings.TrimSpace(out.String())
}

// differences lists the smallest values that two trees do not share. Either may be nil.
func differences(old, now *Node, at Path) (paths []Path) {
	oldChildren, nowChildren := old.children(), now.children()
	switch {
	case old == nil && now == nil:
		return nil
	case old != nil && now != nil && kindOf(old) != kindOf(now):
		return slices.Concat(differences(old, nil, at), differences(nil, now, at))
	case len(oldChildren)+len(nowChildren) == 0:
		if old == nil || now == nil || old.String() != now.String() {
			paths = append(paths, at)
		}
		return paths
	}
	earlier := map[string]*Node{}
	for _, child := range oldChildren {
		earlier[child.Key] = child.Node
	}
	for _, child := range nowChildren {
		paths = append(paths, differences(earlier[child.Key], child.Node, at.child(child.Key))...)
		delete(earlier, child.Key)
	}
	for _, child := range oldChildren {
		paths = append(paths, differences(earlier[child.Key], nil, at.child(child.Key))...)
	}
	return paths
}

func equal(a, b *Node) bool { return len(differences(a, b, nil)) == 0 }

// spelledOutAt is Key.spelledOut for the key at a path, if chela has it.
func (n *Node) spelledOutAt(at Path) *Node {
	key, _ := Lookup(at) // the zero Key changes nothing
	return key.spelledOut(n)
}

// with returns a copy of the node at one path that has value at a path below it, or nothing there if value is nil.
func (n *Node) with(at, path Path, value *Node) (*Node, error) {
	if len(path) == 0 {
		return value, nil
	}
	if value == nil && n.At(path) == nil {
		return n, nil
	}
	n = n.spelledOutAt(at)
	child, err := n.At(path[:1]).with(at.child(path[0]), path[1:], value)
	if err != nil {
		return nil, err
	}
	index, isItem := itemIndex(path[0])
	items := slices.Clone(n.items())
	switch {
	case !isItem && n.isList():
		return nil, fmt.Errorf("a list has no key %s; name an item, as in [0]", path[0])
	case !isItem:
		return n.withMember(path[0], child), nil
	case n.isObject() || index > len(items):
		return nil, fmt.Errorf("there is no item %s, nor one just before it", path[0])
	case child == nil:
		items = slices.Delete(items, index, index+1)
	case index == len(items):
		items = append(items, child)
	default:
		items[index] = child
	}
	return &Node{Value: items}, nil
}

func (n *Node) withMember(key string, value *Node) *Node {
	members := append([]Member{}, n.Members()...)
	switch i := slices.IndexFunc(members, func(m Member) bool { return m.Key == key }); {
	case i < 0 && value != nil:
		members = append(members, Member{Key: key, Node: value})
	case value != nil:
		members[i].Node = value
	case i >= 0:
		members = slices.Delete(members, i, i+1)
	}
	return &Node{Value: members}
}

// patched applies a merge patch (RFC 7396). As in OpenClaw, lists of objects that all have an id merge by it.
func (n *Node) patched(at Path, patch *Node) *Node {
	switch {
	case patch.Value == nil:
		return nil
	case patch.isObject():
		merged := &Node{Value: append([]Member{}, n.spelledOutAt(at).Members()...)}
		for _, member := range patch.Members() {
			merged = merged.withMember(member.Key, merged.Member(member.Key).patched(at.child(member.Key), member.Node))
		}
		return merged
	case !allHaveIDs(n.items()) || !allHaveIDs(patch.items()):
		return patch
	}
	items := slices.Clone(n.items())
	for _, item := range patch.items() {
		if i := slices.IndexFunc(items, func(old *Node) bool { return sameID(old, item) }); i >= 0 {
			items[i] = items[i].patched(at.child("[0]"), item)
		} else {
			items = append(items, item)
		}
	}
	return &Node{Value: items}
}

func allHaveIDs(items []*Node) bool {
	return len(items) > 0 && !slices.ContainsFunc(items, func(item *Node) bool { return item.Member("id") == nil })
}

func sameID(a, b *Node) bool { return a.Member("id") != nil && equal(a.Member("id"), b.Member("id")) }
