package config

import (
	"reflect"
	"strings"
)

// Key describes one key of a section, as its struct tags declare it.
type Key struct {
	Name    string
	Aliases []string
	Enum    []string
	Doc     string
	// Policy says that the key restricts something.
	Policy bool
	Type   reflect.Type
	index  []int
}

// KeysOf lists the keys of a section's struct type.
func KeysOf(section reflect.Type) []Key {
	fields := reflect.VisibleFields(section)
	keys := make([]Key, 0, len(fields))
	for _, field := range fields {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		keys = append(keys, Key{
			Name:    name,
			Aliases: splitTag(field.Tag.Get("alias")),
			Enum:    splitTag(field.Tag.Get("enum")),
			Doc:     field.Tag.Get("doc"),
			Policy:  field.Tag.Get("policy") != "",
			Type:    field.Type,
			index:   field.Index,
		})
	}
	return keys
}

func splitTag(tag string) []string {
	if tag == "" {
		return nil
	}
	return strings.Split(tag, ",")
}

// TypeName says in words what a key of this Go type takes.
func TypeName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return TypeName(t.Elem())
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Interface:
		return "any value"
	}
	return "a number"
}

// ID is a string that people also write as a number, such as a chat user's id.
type ID string

// Or returns an optional setting's value, or its default.
func Or[T any](setting *T, otherwise T) T {
	if setting != nil {
		return *setting
	}
	return otherwise
}
