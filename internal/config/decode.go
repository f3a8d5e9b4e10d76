package config

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/chela/chela/internal/text"
)

// decoder fills structs from a tree. Their fields may carry these tags:
//
//	json:"name"     the key
//	alias:"a,b"     other spellings of it
//	enum:"a,b"      the values that a string may take
//	doc:"text"      the line in the config reference
//	policy:"true"   the key restricts something, so a near miss of it, or an unset
//	                variable in its value, stops the start instead of being ignored
//
// A field that already holds a value keeps it as its default. Numbers may not be negative.
type decoder struct {
	config *Config
	// ignored lists the keys that chela lacks.
	ignored []string
}

// A checker is a section with rules that its types cannot express.
type checker interface{ check() error }

// errUnset makes a value count as absent.
var errUnset = errors.New("is not set")

// place is the key whose value is being decoded.
type place struct {
	key    string
	enum   []string
	policy bool
}

func (p place) child(key string) place {
	p.key = strings.TrimPrefix(p.key+"."+key, ".")
	return p
}

func (p place) errorf(node *Node, format string, args ...any) error {
	return fmt.Errorf("%s: %s: %w", node.Where(), p.key, fmt.Errorf(format, args...))
}

func (d *decoder) decode(node *Node, into reflect.Value, at place) error {
	if node.Value == nil {
		return nil
	}
	err := d.assign(node, into, at)
	if errors.Is(err, errUnset) && !at.policy {
		d.config.Notices = append(d.config.Notices, err.Error())
		d.config.skipped = append(d.config.skipped, skipped{at.key, err})
		return nil
	}
	if errors.Is(err, errUnset) {
		return errors.New(err.Error()) // final: no enclosing key may take it for absent
	}
	if section, ok := into.Addr().Interface().(checker); ok && err == nil {
		if err := section.check(); err != nil {
			return at.errorf(node, "%w", err)
		}
	}
	return err
}

// A shorthand is a section that may also be written as one string.
type shorthand interface{ setShort(value string) }

func (d *decoder) assign(node *Node, into reflect.Value, at place) error {
	if into.Type() == reflect.TypeFor[Secret]() {
		return d.assignSecret(node, into, at)
	}
	if into.Kind() == reflect.Pointer {
		value := reflect.New(into.Type().Elem())
		err := d.decode(node, value.Elem(), at)
		into.Set(value)
		return err
	}
	switch value := node.Value.(type) {
	case string:
		return d.assignString(node, value, into, at)
	case float64:
		return assignNumber(node, value, into, at)
	case []*Node:
		return d.assignList(node, value, into, at)
	case []Member:
		if into.Kind() == reflect.Struct {
			return d.assignFields(value, into, at)
		}
		return d.assignMap(node, value, into, at)
	}
	if into.Kind() != reflect.Bool && into.Kind() != reflect.Interface {
		return wrongType(node, into, at)
	}
	into.Set(reflect.ValueOf(node.Value))
	return nil
}

func (d *decoder) assignString(node *Node, value string, into reflect.Value, at place) error {
	short, isShort := into.Addr().Interface().(shorthand)
	if !isShort && into.Kind() != reflect.String && into.Kind() != reflect.Interface {
		return wrongType(node, into, at)
	}
	value, err := substitute(value, d.config.Getenv)
	switch {
	case err != nil:
		return at.errorf(node, "%w", err)
	case at.enum != nil && !slices.Contains(at.enum, value):
		return at.errorf(node, "%q is not one of %s", value, strings.Join(at.enum, ", "))
	case isShort:
		short.setShort(value)
	default:
		into.Set(reflect.ValueOf(value).Convert(into.Type()))
	}
	return nil
}

func assignNumber(node *Node, value float64, into reflect.Value, at place) error {
	switch {
	case into.Kind() == reflect.Interface:
		into.Set(reflect.ValueOf(value))
	case into.Type() == reflect.TypeFor[ID]():
		into.SetString(node.source.text[node.Start:node.End]) // a float would round a long id
	case !into.CanInt() && !into.CanFloat():
		return wrongType(node, into, at)
	case !(value >= 0 && value < 1<<53):
		return at.errorf(node, "%v is out of range; expected zero or more", value)
	case into.CanFloat():
		into.SetFloat(value)
	case value != math.Trunc(value):
		return at.errorf(node, "expected a whole number, found %v", value)
	default:
		into.SetInt(int64(value))
	}
	return nil
}

func (d *decoder) assignList(node *Node, items []*Node, into reflect.Value, at place) error {
	listType := into.Type()
	if into.Kind() == reflect.Interface {
		listType = reflect.TypeFor[[]any]()
	} else if into.Kind() != reflect.Slice {
		return wrongType(node, into, at)
	}
	list := reflect.MakeSlice(listType, len(items), len(items))
	for i, item := range items {
		itemPlace := at
		itemPlace.key += "[" + strconv.Itoa(i) + "]"
		if err := d.decode(item, list.Index(i), itemPlace); err != nil {
			return err
		}
	}
	into.Set(list)
	return nil
}

func (d *decoder) assignMap(node *Node, members []Member, into reflect.Value, at place) error {
	mapType := into.Type()
	if into.Kind() == reflect.Interface {
		mapType = reflect.TypeFor[map[string]any]()
	} else if into.Kind() != reflect.Map {
		return wrongType(node, into, at)
	}
	entries := reflect.MakeMap(mapType)
	for _, member := range members {
		value := reflect.New(mapType.Elem()).Elem()
		if err := d.decode(member.Node, value, at.child(member.Key)); err != nil {
			return err
		}
		entries.SetMapIndex(reflect.ValueOf(member.Key), value)
	}
	into.Set(entries)
	return nil
}

func (d *decoder) assignFields(members []Member, into reflect.Value, at place) error {
	keys := KeysOf(into.Type())
	for _, member := range members {
		i := slices.IndexFunc(keys, func(key Key) bool { return key.Name == member.Key || slices.Contains(key.Aliases, member.Key) })
		if i < 0 {
			if err := d.unknown(member, keys, at); err != nil {
				return err
			}
			continue
		}
		field := at.child(member.Key)
		field.enum, field.policy = keys[i].Enum, keys[i].Policy
		if err := d.decode(member.Node, into.FieldByIndex(keys[i].index), field); err != nil {
			return err
		}
	}
	return nil
}

// unknown ignores a key, unless ignoring it could drop a restriction that the user meant.
func (d *decoder) unknown(member Member, keys []Key, at place) error {
	var guarded []string
	for _, key := range keys {
		if key.Policy {
			guarded = append(guarded, key.Name)
		}
	}
	first, _, _ := strings.Cut(member.Key, ".") // "tools.deny" written as one key
	if meant := text.Nearest(first, guarded); meant != "" {
		return at.child(member.Key).errorf(member.Node, "unknown key; did you mean %s?", at.child(meant).key)
	}
	if member.Key != "$schema" {
		unknown := at.child(member.Key)
		d.ignored = append(d.ignored, unknown.key)
		d.config.skipped = append(d.config.skipped, skipped{unknown.key, fmt.Errorf("%s: chela has no such key", unknown.key)})
	}
	return nil
}

func wrongType(node *Node, into reflect.Value, at place) error {
	return at.errorf(node, "expected %s, found %s", TypeName(into.Type()), kindOf(node))
}

func kindOf(node *Node) string {
	switch node.Value.(type) {
	case nil:
		return "null"
	case []Member:
		return "an object"
	}
	return TypeName(reflect.TypeOf(node.Value))
}
