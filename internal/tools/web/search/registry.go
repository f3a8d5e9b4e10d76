package search

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/chela/chela/provider"
)

// Registry holds the providers that a program or a plugin added. The zero
// Registry is empty. It is safe for concurrent use.
type Registry struct {
	mu       sync.Mutex
	searches []provider.Search
	fetches  []provider.Fetch
}

// AddSearch adds a search provider under an id that is not taken.
func (r *Registry) AddSearch(added provider.Search) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if added.ID == "" || added.Search == nil {
		return errors.New("a search provider needs an ID and a Search function")
	}
	if _, builtIn := VendorNamed(added.ID); builtIn || slices.ContainsFunc(r.searches, func(p provider.Search) bool { return p.ID == added.ID }) {
		return fmt.Errorf("there is already a search provider named %q", added.ID)
	}
	r.searches = append(r.searches, added)
	return nil
}

// AddFetch adds a fetch provider under an id that is not taken.
func (r *Registry) AddFetch(added provider.Fetch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if added.ID == "" || added.Fetch == nil {
		return errors.New("a fetch provider needs an ID and a Fetch function")
	}
	if added.ID == "firecrawl" || slices.ContainsFunc(r.fetches, func(p provider.Fetch) bool { return p.ID == added.ID }) {
		return fmt.Errorf("there is already a fetch provider named %q", added.ID)
	}
	r.fetches = append(r.fetches, added)
	return nil
}

// Remove drops the providers with an id.
func (r *Registry) Remove(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.searches = slices.DeleteFunc(r.searches, func(p provider.Search) bool { return p.ID == id })
	r.fetches = slices.DeleteFunc(r.fetches, func(p provider.Fetch) bool { return p.ID == id })
}

// fetcher returns the fetch provider with an id, or the first if id leaves the choice open.
func (r *Registry) fetcher(id string) (provider.Fetch, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.fetches {
		if p.ID == id || isAuto(id) {
			return p, true
		}
	}
	return provider.Fetch{}, false
}

func (r *Registry) searchers() []provider.Search {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.searches)
}

func isAuto(id string) bool { return id == "" || id == "auto" }
