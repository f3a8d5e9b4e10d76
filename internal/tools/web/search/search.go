// Package search holds web_search with its providers, one to a file, and the other
// tools that those vendors serve: x_search, code_execution and the page readers.
package search

import (
	"cmp"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/tool"
)

// Service is the search tools under one config. It is safe for concurrent use.
type Service struct {
	cfg        *config.Config
	client     *rest.Client
	cache      cache
	registered *Registry
}

// New makes the service. It opens nothing until a call needs it.
func New(cfg *config.Config, db *store.Store, registered *Registry) *Service {
	return &Service{cfg, rest.New(cfg.Getenv), cache{db}, registered}
}

// Config returns the config that the service was made from.
func (s *Service) Config() *config.Config { return s.cfg }

// Tools returns the tools, those that lack a key too.
func (s *Service) Tools() []tool.Tool {
	return []tool.Tool{s.webSearch(), s.xSearch(), s.codeExecution(), s.tavilyExtract(), s.firecrawlSearch(), s.firecrawlScrape()}
}

// webSpec describes a tool that only reads from the web.
func webSpec(name, doc, unavailable string) tool.Spec {
	return tool.Spec{Name: name, Group: "web", Doc: doc, ReadOnly: true, OpenWorld: true, Unavailable: unavailable}
}

func seconds(setting, otherwise int) time.Duration {
	return time.Duration(min(cmp.Or(setting, otherwise), 3600)) * time.Second
}
