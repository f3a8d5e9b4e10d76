// Package tool is the contract between chela and the functions that a model may call.
//
// A tool is a typed function. Its argument struct is its schema, its help and its
// reference page. It declares what a call will touch and never checks policy or
// prompts by itself: the dispatcher does that, whichever door the call came by.
package tool

import (
	"context"
	"encoding/json"
	"reflect"
	"sync"

	fastjson "github.com/segmentio/encoding/json"
)

// Spec describes a tool to models, clients and policy.
type Spec struct {
	// Name is what callers ask for: 1 to 64 letters, digits, "_" or "-".
	Name string
	// Aliases are other names that calls and policy may use.
	Aliases []string
	// Group is the policy group without its prefix: "fs" for group:fs.
	Group string
	// Plugin is the id of the plugin that brought the tool, if one did.
	Plugin string
	// Doc tells a model what the tool does.
	Doc string

	// ReadOnly says that no call changes anything, so calls may run side by side.
	ReadOnly bool
	// Destructive says that a call may overwrite or remove something.
	Destructive bool
	// OpenWorld says that a call may reach beyond this machine.
	OpenWorld bool
	// OwnerOnly keeps the tool from callers who are not the owner.
	OwnerOnly bool
	// Daemon says that the tool's state lives in the gateway, so other processes forward its calls there.
	Daemon bool

	// Unavailable, when set, says why the tool cannot work and is therefore not offered.
	Unavailable string
	// MaxText bounds a result's text in bytes. Zero means DefaultMaxText.
	MaxText int
	// Narrow, when set, trims a copy of the schema to what the present setup can use.
	Narrow func(*Schema)
}

// DefaultMaxText is the bound on a result's text for a tool that states none.
const DefaultMaxText = 100_000

// Plan is a call that has been worked out but has not touched anything yet.
type Plan struct {
	// Acts is what Run will do that policy may care about.
	Acts []Act
	// Run carries the call out, once every act is cleared.
	Run func(context.Context) (Result, error)
}

// Tool is a function that a model may call. It must be safe for concurrent calls.
type Tool struct {
	Spec
	schema func() *Schema
	plan   func(context.Context, json.RawMessage) (Plan, error)
}

// New makes a tool that touches nothing that policy needs to judge.
// A must be a struct; SchemaOf lists the tags that its fields may carry.
func New[A any](spec Spec, run func(context.Context, A) (Result, error)) Tool {
	return Planned(spec, func(_ context.Context, args A) (Plan, error) {
		return Plan{Run: func(ctx context.Context) (Result, error) { return run(ctx, args) }}, nil
	})
}

// Planned makes a tool that declares its acts first. What plan resolved is what
// runs, so nothing can change between an approval and its use.
func Planned[A any](spec Spec, plan func(context.Context, A) (Plan, error)) Tool {
	return Tool{
		Spec:   spec,
		schema: sync.OnceValue(func() *Schema { return schemaOf(reflect.TypeFor[A]()) }),
		plan: func(ctx context.Context, raw json.RawMessage) (Plan, error) {
			var args A
			if err := fastjson.Unmarshal(raw, &args); err != nil {
				return Plan{}, Errorf(BadArguments, "bad arguments: %w", err)
			}
			return plan(ctx, args)
		},
	}
}

// Dynamic makes a tool whose schema is only known at run time.
func Dynamic(spec Spec, schema *Schema, plan func(context.Context, json.RawMessage) (Plan, error)) Tool {
	return Tool{Spec: spec, schema: func() *Schema { return schema }, plan: plan}
}

// FullSchema describes every argument that the tool takes. Callers must not change it.
func (t Tool) FullSchema() *Schema { return t.schema() }

// Schema describes the arguments that are offered to a model.
func (t Tool) Schema() *Schema {
	offered := t.schema().withoutHidden()
	if t.Narrow != nil {
		t.Narrow(offered)
	}
	return offered
}

// Plan works out a call from arguments that already fit the schema.
func (t Tool) Plan(ctx context.Context, args json.RawMessage) (Plan, error) {
	return t.plan(ctx, args)
}

// Definition is a tool as a model is told of it.
type Definition struct {
	Name        string  `json:"name"`
	Description string  `json:"description"`
	InputSchema *Schema `json:"inputSchema"`
}

// Definitions describes tools with their offered schemas.
func Definitions(tools []Tool) []Definition {
	definitions := make([]Definition, len(tools))
	for i, t := range tools {
		definitions[i] = Definition{t.Name, t.Doc, t.Schema()}
	}
	return definitions
}
