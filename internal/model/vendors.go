package model

import "github.com/chela/chela/internal/config"

// Vendor is a built-in provider, as someone who sets it up needs to know it.
type Vendor struct {
	Name string
	// Model is its usual model, and KeyVariable holds its key. A local server has neither.
	Model, KeyVariable string
}

// Vendors lists the built-in providers.
func Vendors(cfg *config.Config) (vendors []Vendor) {
	for _, each := range builtIns(cfg) {
		vendors = append(vendors, Vendor{each.name, each.model, append(each.variables, "")[0]})
	}
	return vendors
}
