package tool

import (
	"cmp"
	"strings"
)

// Parameter is one argument in words, for help and reference pages.
type Parameter struct {
	// Path is its name, after those of the objects and lists around it: edits[].oldText.
	Path string
	Type string
	Help string
}

// Parameters describes every argument, nested ones too.
func (s *Schema) Parameters() []Parameter { return s.appendParameters(nil, "") }

func (s *Schema) appendParameters(all []Parameter, prefix string) []Parameter {
	for _, property := range s.Properties {
		inner, path, kind := property.described(), prefix+property.Name, cmp.Or(property.Schema.Type, "any")
		nested := path + "."
		if inner.Items != nil {
			inner, nested, kind = inner.Items, path+"[].", "list of "+cmp.Or(inner.Items.Type, "value")+"s"
		}
		if property.Required {
			kind += ", required"
		}
		var help []string
		if property.Schema.Description != "" {
			help = append(help, strings.TrimSuffix(property.Schema.Description, ".")+".")
		}
		if len(inner.Enum) > 0 {
			help = append(help, "One of: "+strings.Join(inner.Enum, ", ")+".")
		}
		if len(property.Aliases) > 0 {
			help = append(help, "Also called "+strings.Join(property.Aliases, ", ")+".")
		}
		all = inner.appendParameters(append(all, Parameter{path, kind, strings.Join(help, " ")}), nested)
	}
	return all
}
