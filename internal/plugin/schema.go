package plugin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/tool"
)

const (
	// What lies past these limits, as in a schema that refers to itself, takes any value.
	maxSchemaDepth = 8
	maxSchemaSteps = 2000
	maxDescription = 4000
)

type node = map[string]any

// reduction is a JSON Schema cut down to what every model vendor accepts. It only ever
// accepts more than the original: the server has the last word on its arguments.
type reduction struct {
	schema *tool.Schema
	// loose holds the JSON types of each node that has no single one. It is offered as a string.
	loose map[*tool.Schema][]string
	// nullable holds the properties that must be sent, but may be null.
	nullable map[*tool.Schema]bool

	root      node
	steps     int
	following []string // the references that lead to the present node
}

func reduce(original any) *reduction {
	r := &reduction{loose: map[*tool.Schema][]string{}, nullable: map[*tool.Schema]bool{}}
	r.root, _ = original.(node)
	if r.schema, _ = r.reduce(r.root, 0); r.schema.Type != "object" {
		r.schema = &tool.Schema{Type: "object", Values: &tool.Schema{}}
	}
	r.schema.Description = ""
	return r
}

// alternatives resolves references and combinations into plain nodes, of which a value must fit one.
func (r *reduction) alternatives(value any) []node {
	n, _ := value.(node)
	if r.steps++; r.steps > maxSchemaSteps {
		return []node{{}}
	}
	base := maps.Clone(n)
	maps.DeleteFunc(base, func(key string, _ any) bool { return slices.Contains([]string{"$ref", "allOf", "anyOf", "oneOf"}, key) })
	all := []node{base}
	combine := func(options []node) {
		var product []node
		for _, one := range all {
			for _, option := range options {
				if r.steps++; r.steps > maxSchemaSteps {
					all = []node{{}}
					return
				}
				product = append(product, merged(one, option))
			}
		}
		all = product
	}
	if ref, ok := n["$ref"].(string); ok && !slices.Contains(r.following, ref) {
		r.following = append(r.following, ref)
		combine(r.alternatives(r.lookUp(ref)))
	}
	for _, part := range listOf(n["allOf"]) {
		combine(r.alternatives(part))
	}
	var options []node
	outer, deepest := slices.Clone(r.following), r.following
	for _, option := range slices.Concat(listOf(n["anyOf"]), listOf(n["oneOf"])) {
		r.following = slices.Clone(outer)
		options = append(options, r.alternatives(option)...)
		deepest = append(deepest, r.following[len(outer):]...)
	}
	if r.following = deepest; len(options) > 0 {
		combine(options)
	}
	return all
}

func (r *reduction) lookUp(ref string) any {
	var at any = r.root
	for _, key := range strings.Split(ref, "/")[1:] {
		members, _ := at.(node)
		at = members[strings.NewReplacer("~1", "/", "~0", "~").Replace(key)]
	}
	if !strings.HasPrefix(ref, "#") {
		return nil
	}
	return at
}

func listOf(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

// merged returns a node that has the keys of both. The first one's win.
func merged(first, second node) node {
	both, properties := node{}, node{}
	for _, n := range []node{second, first} {
		maps.Copy(both, n)
		for name, property := range propertiesOf(n) {
			if earlier, twice := properties[name]; twice {
				property = node{"allOf": []any{property, earlier}}
			}
			properties[name] = property
		}
	}
	if len(properties) > 0 {
		both["properties"] = properties
	}
	both["required"] = slices.Concat(listOf(first["required"]), listOf(second["required"]))
	return both
}

func propertiesOf(n node) node {
	properties, _ := n["properties"].(node)
	return properties
}

// choicesOf returns the only values that a node allows, if it lists them.
func choicesOf(n node) []any {
	if only, ok := n["const"]; ok {
		return []any{only}
	}
	return listOf(n["enum"])
}

// typesOf returns the JSON types that a node allows. "any" stands for all.
func typesOf(n node) (types []string) {
	for _, name := range listOf(n["type"]) {
		word, _ := name.(string)
		types = append(types, word)
	}
	if len(types) > 0 {
		return types
	}
	for _, choice := range choicesOf(n) {
		types = append(types, typeOfJSON(encode(choice)))
	}
	switch {
	case len(types) > 0:
		return types
	case n["properties"] != nil:
		return []string{"object"}
	case n["items"] != nil:
		return []string{"array"}
	}
	return []string{"any"}
}

func typeOfJSON(value []byte) string {
	return cmp.Or(map[byte]string{'{': "object", '[': "array", '"': "string", 't': "boolean", 'f': "boolean", 'n': "null"}[value[0]], "number")
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	return encoded
}

func (r *reduction) reduce(value any, depth int) (schema *tool.Schema, nullable bool) {
	defer func(outer int) { r.following = r.following[:outer] }(len(r.following))
	options := r.alternatives(value)
	schema = &tool.Schema{Description: describe(options)}
	var types []string
	for _, option := range options {
		types, nullable = append(types, typesOf(option)...), nullable || option["nullable"] == true
	}
	nullable = nullable || slices.Contains(types, "null")
	options = slices.DeleteFunc(options, func(option node) bool { return slices.Equal(typesOf(option), []string{"null"}) })
	types = slices.DeleteFunc(types, func(name string) bool { return name == "null" })
	for i, name := range types {
		if name == "integer" {
			types[i] = "number"
		}
	}
	slices.Sort(types)
	if types = slices.Compact(types); len(types) == 1 && depth < maxSchemaDepth {
		schema.Type = types[0]
	}
	switch schema.Type {
	case "object":
		r.reduceObject(schema, options, depth)
	case "array":
		r.reduceArray(schema, options, depth)
	case "string":
		schema.Enum = enumOf(options)
	case "number", "boolean":
	default:
		r.loosen(schema, types)
	}
	return schema, nullable
}

func (r *reduction) loosen(schema *tool.Schema, types []string) {
	*schema = tool.Schema{Description: strings.TrimSpace(schema.Description + " (" + cmp.Or(strings.Join(types, " or "), "null") + "; write what is not a string as JSON)")}
	r.loose[schema] = types
}

// describe keeps in words the constraints that the reduced schema cannot hold.
func describe(options []node) string {
	var description string
	var notes []string
	for _, option := range options {
		own, _ := option["description"].(string)
		description = cmp.Or(description, own)
		for _, key := range []string{"default", "format", "pattern", "minimum", "maximum", "minItems", "maxItems", "maxLength", "enum"} {
			value := option[key]
			if value == nil || key == "enum" && slices.Contains(typesOf(option), "string") && enumOf(options) != nil {
				continue
			}
			if note := key + " " + string(encode(value)); !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	if len(notes) > 0 {
		description += " (" + strings.Join(notes, ", ") + ")"
	}
	return untrusted.Defuse(text.Shorten(strings.TrimSpace(description), maxDescription))
}

// enumOf returns the strings that the options allow, or nil if some option allows others.
func enumOf(options []node) (enum []string) {
	for _, option := range options {
		choices := choicesOf(option)
		if len(choices) == 0 && !slices.Equal(typesOf(option), []string{"null"}) {
			return nil
		}
		for _, choice := range choices {
			word, isString := choice.(string)
			if isString && (word == "" || word != strings.TrimSpace(word)) {
				return nil // vendors refuse an empty choice, and coercion trims
			}
			if isString && !slices.Contains(enum, word) {
				enum = append(enum, word)
			}
		}
	}
	return enum
}

func (r *reduction) reduceArray(schema *tool.Schema, options []node, depth int) {
	var items []any
	for _, option := range options {
		own := slices.Concat(listOf(option["prefixItems"]), listOf(option["items"]))
		if own = slices.DeleteFunc(own, func(item any) bool { return item == false }); len(own) == 0 {
			own = []any{node{}}
		}
		items = append(items, own...)
	}
	var nullable bool
	if schema.Items, nullable = r.reduce(node{"anyOf": items}, depth+1); nullable && schema.Items.Type != "" {
		r.loosen(schema.Items, []string{schema.Items.Type, "null"})
	}
}

// reduceObject takes every option's properties, and requires those that all require.
func (r *reduction) reduceObject(schema *tool.Schema, options []node, depth int) {
	forms := map[string][]any{}
	for _, option := range options {
		for name, form := range propertiesOf(option) {
			forms[name] = append(forms[name], form)
		}
		if option["additionalProperties"] != false || option["patternProperties"] != nil {
			schema.Values = &tool.Schema{}
		}
	}
	var optional []tool.Property
	for _, name := range sortedKeys(forms) {
		inner, nullable := r.reduce(node{"anyOf": forms[name]}, depth+1)
		required := !slices.ContainsFunc(options, func(option node) bool { return !slices.Contains(listOf(option["required"]), any(name)) })
		r.nullable[inner] = required && nullable
		if property := (tool.Property{Name: name, Schema: inner, Required: required && !nullable, KeepEmpty: true}); property.Required {
			schema.Properties = append(schema.Properties, property)
		} else {
			optional = append(optional, property)
		}
	}
	schema.Properties = append(schema.Properties, optional...)
}

// restore turns arguments that fit the reduced schema into what the original asks for.
func (r *reduction) restore(schema *tool.Schema, value json.RawMessage) json.RawMessage {
	switch schema.Type {
	case "object":
		var members map[string]json.RawMessage
		if json.Unmarshal(value, &members) != nil {
			return value
		}
		for _, property := range schema.Properties {
			if member, given := members[property.Name]; given {
				members[property.Name] = r.restore(property.Schema, member)
			} else if r.nullable[property.Schema] {
				members[property.Name] = json.RawMessage("null")
			}
		}
		return encode(members)
	case "array":
		items := itemsOf(value)
		for i, item := range items {
			items[i] = r.restore(schema.Items, item)
		}
		return encode(items)
	}
	var written string
	types, isLoose := r.loose[schema]
	if !isLoose || json.Unmarshal(value, &written) != nil || !json.Valid([]byte(written)) {
		return value
	}
	inner := bytes.TrimSpace([]byte(written))
	kind, anything := typeOfJSON(inner), slices.Contains(types, "any")
	// Where a string is welcome too, "42" stays one; only an object or a list is unmistakable.
	unmistakable := kind == "object" || kind == "array" || !anything && !slices.Contains(types, "string")
	if unmistakable && (anything || slices.Contains(types, kind)) {
		return inner
	}
	return value
}
