package config

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/chela/chela/internal/text"
)

// Lookup describes the key at a path. The empty path is the whole config.
func Lookup(path Path) (Key, error) {
	key := Key{Type: reflect.TypeFor[Config]()}
	for i, name := range path {
		child, ok := key.Child(name)
		if !ok {
			var names []string
			for _, each := range key.Children() {
				names = append(names, each.Name)
			}
			if meant := text.Nearest(name, names); meant != "" {
				return Key{}, fmt.Errorf("chela has no key %s; did you mean %s?", path[:i+1], path[:i].child(meant))
			}
			return Key{}, fmt.Errorf("chela has no key %s", path[:i+1])
		}
		key = child
	}
	return key, nil
}

// held is the type that a key's value is decoded into.
func (k Key) held() reflect.Type {
	if k.Type.Kind() == reflect.Pointer {
		return k.Type.Elem()
	}
	return k.Type
}

// Children lists the keys below a key. "*" stands for any name, and "[0]" for any item.
func (k Key) Children() []Key {
	switch t := k.held(); t.Kind() {
	case reflect.Struct:
		return KeysOf(t)
	case reflect.Map:
		return []Key{{Name: "*", Type: t.Elem(), Enum: k.Enum}}
	case reflect.Slice:
		return []Key{{Name: "[0]", Type: t.Elem(), Enum: k.Enum}}
	}
	return nil
}

// Child returns the key of that name below a key.
func (k Key) Child(name string) (Key, bool) {
	if k.held().Kind() == reflect.Interface {
		return k, true
	}
	if k.IsSecret() {
		k.Type = reflect.TypeFor[secretRef]()
	}
	_, isItem := itemIndex(name)
	for _, child := range k.Children() {
		if child.Name == name || slices.Contains(child.Aliases, name) || child.Name == "*" || child.Name == "[0]" && (isItem || name == "*") {
			return child, true
		}
	}
	return Key{}, false
}

// IsSecret reports whether a key holds a credential.
func (k Key) IsSecret() bool { return k.held() == reflect.TypeFor[Secret]() }

// TakesString reports whether a key's value may be written as a string.
func (k Key) TakesString() bool {
	return k.held().Kind() == reflect.String || reflect.PointerTo(k.held()).Implements(reflect.TypeFor[shorthand]())
}

// spelledOut returns a section that is written as one string as the object that it stands for,
// so that a key can be added beside it. Any other value is returned as it is.
func (k Key) spelledOut(n *Node) *Node {
	if n == nil || kindOf(n) != "a string" || k.Type == nil || k.held().Kind() != reflect.Struct {
		return n
	}
	section := reflect.New(k.held())
	if short, ok := section.Interface().(shorthand); ok {
		short.setShort("set")
	}
	for _, child := range k.Children() {
		if !section.Elem().FieldByIndex(child.index).IsZero() {
			return &Node{Value: []Member{{Key: child.Name, Node: n}}}
		}
	}
	return n
}

// JSONSchema describes a key's value for editors and validators. Keys that chela lacks pass, since it ignores them.
func (k Key) JSONSchema() map[string]any {
	schema, t := map[string]any{}, k.held()
	if k.Doc != "" {
		schema["description"] = k.Doc
	}
	switch kind := t.Kind(); {
	case k.IsSecret():
		schema["type"] = []string{"string", "object"}
	case t == reflect.TypeFor[ID]():
		schema["type"] = []string{"string", "number"}
	case kind == reflect.String:
		if schema["type"] = "string"; k.Enum != nil {
			schema["enum"] = k.Enum
		}
	case kind == reflect.Bool:
		schema["type"] = "boolean"
	case kind == reflect.Slice:
		schema["type"], schema["items"] = "array", k.Children()[0].JSONSchema()
	case kind == reflect.Map:
		schema["type"], schema["additionalProperties"] = "object", k.Children()[0].JSONSchema()
	case kind == reflect.Struct:
		properties := map[string]any{}
		for _, child := range k.Children() {
			for _, name := range append(child.Aliases, child.Name) {
				properties[name] = child.JSONSchema()
			}
		}
		if schema["type"], schema["properties"] = "object", properties; k.TakesString() {
			schema["type"] = []string{"object", "string"}
		}
	case kind == reflect.Float64:
		schema["type"], schema["minimum"] = "number", 0
	case kind != reflect.Interface:
		schema["type"], schema["minimum"] = "integer", 0
	}
	return schema
}
