package dispatch

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

const maxArgDepth = 100

// Coerce mends the slips that models make in the form of arguments, and refuses
// what still does not fit the schema. It never guesses at meaning.
func Coerce(schema *tool.Schema, args []byte) ([]byte, error) {
	if args = bytes.TrimSpace(args); len(args) == 0 || string(args) == "null" {
		args = []byte("{}")
	}
	if tooDeep(args) {
		return nil, fmt.Errorf("the arguments are nested deeper than %d levels", maxArgDepth)
	}
	if !json.Valid(args) {
		return nil, errors.New("the arguments are not valid JSON; they may have been cut off")
	}
	return coerce(make([]byte, 0, len(args)), schema, args, "")
}

// tooDeep guards the JSON library, which recurses without a limit.
func tooDeep(args []byte) bool {
	if bytes.Count(args, []byte("["))+bytes.Count(args, []byte("{")) <= maxArgDepth {
		return false
	}
	for tokens := json.NewTokenizer(args); tokens.Next(); {
		if tokens.Depth > maxArgDepth {
			return true
		}
	}
	return false
}

// coerce appends the mended form of a valid JSON value to out.
func coerce(out []byte, schema *tool.Schema, value []byte, path string) ([]byte, error) {
	switch schema.Type {
	case "object":
		return coerceObject(out, schema, unwrap(value, "{"), path)
	case "array":
		return coerceArray(out, schema, unwrap(value, "[{"), path)
	case "string":
		return coerceString(out, schema, value, path)
	case "number":
		return coerceNumber(out, schema, value, path)
	case "boolean":
		truth, err := strconv.ParseBool(strings.ToLower(scalar(value)))
		if err != nil {
			return nil, mismatch(path, "true or false", value)
		}
		return strconv.AppendBool(out, truth), nil
	}
	return append(out, value...), nil
}

// unwrap returns the JSON inside a string, if it starts with one of the openers.
func unwrap(value []byte, openers string) []byte {
	if value[0] != '"' {
		return value
	}
	inner := []byte(scalar(value))
	if len(inner) > 0 && strings.IndexByte(openers, inner[0]) >= 0 && !tooDeep(inner) && json.Valid(inner) {
		return inner
	}
	return value
}

// scalar returns a value's text, without quotes or the spaces around it.
func scalar(value []byte) string {
	var content string
	if json.Unmarshal(value, &content) != nil {
		return string(value)
	}
	return strings.TrimSpace(content)
}

func coerceString(out []byte, schema *tool.Schema, value []byte, path string) ([]byte, error) {
	switch {
	case value[0] == '{' || value[0] == '[' || value[0] == 'n':
		return nil, mismatch(path, "a string", value)
	case len(schema.Enum) > 0:
		i := slices.Index(schema.Enum, scalar(value))
		if i < 0 {
			i = slices.IndexFunc(schema.Enum, func(choice string) bool { return sameWord(choice, scalar(value)) })
		}
		if i < 0 {
			return nil, mismatch(path, "one of "+strings.Join(schema.Enum, ", "), value)
		}
		return json.AppendEscape(out, schema.Enum[i], 0), nil
	case value[0] == '"':
		return append(out, value...), nil
	}
	return json.AppendEscape(out, string(value), 0), nil // a number keeps all its digits
}

func coerceNumber(out []byte, schema *tool.Schema, value []byte, path string) ([]byte, error) {
	if whole, err := strconv.ParseInt(scalar(value), 10, 64); err == nil {
		return strconv.AppendInt(out, whole, 10), nil
	}
	number, err := strconv.ParseFloat(scalar(value), 64)
	switch {
	case err != nil || math.IsNaN(number) || math.IsInf(number, 0):
		return nil, mismatch(path, "a number", value)
	case schema.Whole && (number != math.Trunc(number) || math.Abs(number) > 1<<53):
		return nil, mismatch(path, "a whole number", value)
	}
	return strconv.AppendFloat(out, number, 'f', -1, 64), nil
}

func coerceArray(out []byte, schema *tool.Schema, value []byte, path string) (_ []byte, err error) {
	items := []json.RawMessage{value} // a lone value stands for a list of one
	if value[0] == '[' {
		items = nil
		if err := json.Unmarshal(value, &items); err != nil {
			return nil, err
		}
	}
	out = append(out, '[')
	for i, item := range items {
		if out, err = coerce(separated(out), schema.Items, item, path+"["+strconv.Itoa(i)+"]"); err != nil {
			return nil, err
		}
	}
	return append(out, ']'), nil
}

func coerceObject(out []byte, schema *tool.Schema, value []byte, path string) (_ []byte, err error) {
	var members map[string]json.RawMessage
	if value[0] != '{' || json.Unmarshal(value, &members) != nil {
		return nil, mismatch(path, "an object", value)
	}
	out = append(out, '{')
	given := map[string]string{} // the key that each property came by
	for _, key := range slices.Sorted(maps.Keys(members)) {
		member, property := members[key], propertyFor(schema, key)
		switch {
		case property == nil && schema.Values != nil:
			if string(member) == "null" && schema.Values.Type != "" {
				continue
			}
			property = &tool.Property{Name: key, Schema: schema.Values}
		case isPadding(member, property):
			continue
		case property == nil:
			return nil, unknownParameter(schema, join(path, key), key)
		}
		if earlier, twice := given[property.Name]; twice {
			if bytes.Equal(members[earlier], member) {
				continue
			}
			return nil, fmt.Errorf("%s and %s are the same parameter but differ; give one", join(path, earlier), join(path, key))
		}
		given[property.Name] = key
		out = append(json.AppendEscape(separated(out), property.Name, 0), ':')
		if out, err = coerce(out, property.Schema, member, join(path, property.Name)); err != nil {
			return nil, err
		}
	}
	for _, property := range schema.Properties {
		if _, ok := given[property.Name]; property.Required && !ok {
			return nil, fmt.Errorf("%s is missing", join(path, property.Name))
		}
	}
	return append(out, '}'), nil
}

// isPadding reports whether a value only fills a slot that the model had no use for.
func isPadding(value []byte, property *tool.Property) bool {
	if len(value) > len("null") {
		return false
	}
	if string(value) == "null" {
		return true
	}
	empty := string(value) == `""` || string(value) == "[]" || string(value) == "{}"
	if property == nil || !empty {
		return empty
	}
	meaningful := value[0] != '"' || property.Schema.Type == "string" && len(property.Schema.Enum) == 0
	return !meaningful || !property.Required && !property.KeepEmpty
}

func propertyFor(schema *tool.Schema, key string) *tool.Property {
	if exact := schema.Property(key); exact != nil {
		return exact
	}
	for i, property := range schema.Properties {
		if sameWord(property.Name, key) || slices.ContainsFunc(property.Aliases, func(alias string) bool { return sameWord(alias, key) }) {
			return &schema.Properties[i]
		}
	}
	return nil
}

// sameWord takes maxChars, max_chars and max-chars for one word.
func sameWord(a, b string) bool {
	bare := func(word string) string { return strings.ReplaceAll(strings.ReplaceAll(word, "_", ""), "-", "") }
	return strings.EqualFold(bare(a), bare(b))
}

func unknownParameter(schema *tool.Schema, path, key string) error {
	var names []string
	for _, property := range schema.Properties {
		if !property.Hidden {
			names = append(names, property.Name)
		}
	}
	path = text.Shorten(path, 80)
	if meant := text.Nearest(key, names); meant != "" {
		return fmt.Errorf("there is no parameter %s; did you mean %s?", path, meant)
	}
	if len(names) == 0 {
		return fmt.Errorf("there is no parameter %s; it takes none", path)
	}
	return fmt.Errorf("there is no parameter %s; it takes %s", path, strings.Join(names, ", "))
}

func mismatch(path, wanted string, value []byte) error {
	if path == "" {
		path = "the arguments"
	}
	return fmt.Errorf("%s must be %s, not %s", path, wanted, text.Shorten(string(value), 60))
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// separated adds a comma unless an object or list has only just opened.
func separated(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}
