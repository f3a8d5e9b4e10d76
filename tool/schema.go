package tool

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// Schema is the part of JSON Schema that every model vendor accepts: one type for
// each node, properties, required, items, description and enums of strings.
// The other fields guide chela's own checks and are never sent.
type Schema struct {
	// Type is "object", "array", "string", "number" or "boolean". Empty takes any value.
	Type        string
	Description string
	Enum        []string
	Items       *Schema
	Properties  []Property

	// Whole says that a number has no fraction.
	Whole bool
	// Values describes what an object's undeclared keys hold. If it is nil they are refused.
	Values *Schema
}

// Property is one named member of an object.
type Property struct {
	Name     string
	Schema   *Schema
	Required bool
	// Aliases are other names that callers use for it.
	Aliases []string
	// Hidden keeps it out of the offered schema; it is still accepted.
	Hidden bool
	// Private keeps its value out of the call log.
	Private bool
	// KeepEmpty passes an empty value on. Otherwise an empty optional value counts as absent.
	KeepEmpty bool
}

// SchemaOf derives a schema from a struct. Its fields may carry these tags:
//
//	json:"name,omitempty"   the name; without omitempty the argument is required
//	jsonschema:"text"       the description
//	enum:"a,b"              the values that a string, or a list's strings, may take
//	alias:"x,y"             other accepted names
//	arg:"hidden,private"    see Property
//
// A pointer field tells an empty value from an absent one. Embedded structs are flattened.
func SchemaOf[A any]() *Schema { return schemaOf(reflect.TypeFor[A]()) }

func schemaOf(t reflect.Type) *Schema {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[json.RawMessage](), kind == reflect.Interface:
		return &Schema{}
	case kind == reflect.Pointer:
		return schemaOf(t.Elem())
	case kind == reflect.String:
		return &Schema{Type: "string"}
	case kind == reflect.Bool:
		return &Schema{Type: "boolean"}
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return &Schema{Type: "number", Whole: true}
	case kind == reflect.Float32, kind == reflect.Float64:
		return &Schema{Type: "number"}
	case kind == reflect.Slice:
		return &Schema{Type: "array", Items: schemaOf(t.Elem())}
	case kind == reflect.Map:
		return &Schema{Type: "object", Values: schemaOf(t.Elem())}
	case kind == reflect.Struct:
		return &Schema{Type: "object", Properties: propertiesOf(t)}
	}
	panic("tool: an argument cannot have the type " + t.String())
}

func propertiesOf(t reflect.Type) []Property {
	fields := reflect.VisibleFields(t)
	properties := slices.Grow([]Property(nil), len(fields))
	for _, field := range fields {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous || !field.IsExported() || name == "-" {
			continue
		}
		if name == "" {
			name = field.Name
		}
		schema := schemaOf(field.Type)
		schema.Description = field.Tag.Get("jsonschema")
		if schema.Items != nil {
			schema.Items.Enum = tagList(field, "enum")
		} else {
			schema.Enum = tagList(field, "enum")
		}
		flags := tagList(field, "arg")
		properties = append(properties, Property{
			Name:      name,
			Schema:    schema,
			Required:  !strings.Contains(options, "omit"),
			Aliases:   tagList(field, "alias"),
			Hidden:    slices.Contains(flags, "hidden"),
			Private:   slices.Contains(flags, "private"),
			KeepEmpty: field.Type.Kind() == reflect.Pointer,
		})
	}
	return properties
}

func tagList(field reflect.StructField, key string) []string {
	if value := field.Tag.Get(key); value != "" {
		return strings.Split(value, ",")
	}
	return nil
}

// Property returns the member with that name, or nil.
func (s *Schema) Property(name string) *Property {
	if i := slices.IndexFunc(s.Properties, func(p Property) bool { return p.Name == name }); i >= 0 {
		return &s.Properties[i]
	}
	return nil
}

// described returns the property's schema for people and programs to read. A hidden object
// is mostly another way to give the same arguments, so its members are not spelled out again.
func (p Property) described() *Schema {
	if p.Hidden && len(p.Schema.Properties) > maxHiddenMembers {
		return &Schema{Type: "object", Description: p.Schema.Description, Values: &Schema{}}
	}
	return p.Schema
}

const maxHiddenMembers = 15

// withoutHidden returns a deep copy, so that the caller may narrow it further.
func (s *Schema) withoutHidden() *Schema {
	shown := *s
	shown.Enum = slices.Clone(s.Enum)
	shown.Properties = slices.Grow([]Property(nil), len(s.Properties))
	if s.Items != nil {
		shown.Items = s.Items.withoutHidden()
	}
	for _, property := range s.Properties {
		if !property.Hidden {
			property.Schema = property.Schema.withoutHidden()
			shown.Properties = append(shown.Properties, property)
		}
	}
	return &shown
}

// MarshalJSON keeps properties in their declared order, so the bytes never vary.
func (s *Schema) MarshalJSON() ([]byte, error) { return s.appendJSON(nil), nil }

func (s *Schema) appendJSON(out []byte) []byte {
	kind := s.Type
	if kind == "" {
		kind = "string" // every node needs one type, and a string can carry any JSON
	}
	out = appendValue(append(out, `{"type":`...), kind)
	if s.Description != "" {
		out = appendValue(append(out, `,"description":`...), s.Description)
	}
	if len(s.Enum) > 0 {
		out = appendValue(append(out, `,"enum":`...), s.Enum)
	}
	if s.Items != nil {
		out = s.Items.appendJSON(append(out, `,"items":`...))
	}
	if s.Type == "object" && (s.Values == nil || len(s.Properties) > 0) {
		out = s.appendProperties(out)
	}
	return append(out, '}')
}

func (s *Schema) appendProperties(out []byte) []byte {
	var required []string
	out = append(out, `,"properties":{`...)
	for i, property := range s.Properties {
		if i > 0 {
			out = append(out, ',')
		}
		out = property.described().appendJSON(append(appendValue(out, property.Name), ':'))
		if property.Required {
			required = append(required, property.Name)
		}
	}
	out = append(out, '}')
	if len(required) > 0 {
		out = appendValue(append(out, `,"required":`...), required)
	}
	return out
}

func appendValue[V string | []string](out []byte, value V) []byte {
	encoded, _ := json.Marshal(value) // strings always encode
	return append(out, encoded...)
}
