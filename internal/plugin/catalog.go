package plugin

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela/chela/internal/atomicfile"
)

const (
	// listPatience is how long a listing of tools waits for a server that it has no list of.
	listPatience = 10 * time.Second
	// failurePause is how long listings leave a server alone after it failed. A call always tries.
	failurePause = 5 * time.Minute
)

// catalog is what a server last said of its tools. It is kept on disk, so that listing them starts nothing.
type catalog struct {
	Fingerprint string      `json:"fingerprint"`
	Tools       []*mcp.Tool `json:"tools"`
	// Failure says why there is no list, as of FailedAt.
	Failure  string    `json:"failure,omitempty"`
	FailedAt time.Time `json:"failedAt,omitzero"`
}

// fingerprintOf covers the settings, and the programs and scripts that they name.
func fingerprintOf(p *Plugin, name string) string {
	hash, settings := sha256.New(), p.Servers[name]
	fmt.Fprintln(hash, p.ID, name, p.Version, string(encode(settings)), settings.Env, settings.Headers)
	for _, path := range append([]string{settings.Command}, settings.Args...) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(settings.Cwd, path)
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			fmt.Fprintln(hash, info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (s *server) catalogPath() string {
	return filepath.Join(s.cfg.Home, "cache", "plugins", fmt.Sprintf("%.8x.json", sha256.Sum256([]byte(s.plugin+"\x00"+s.name))))
}

// known returns the catalog in memory or on disk, or nil.
func (s *server) known() *catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.catalog == nil {
		var stored catalog
		if data, err := os.ReadFile(s.catalogPath()); err == nil && json.Unmarshal(data, &stored) == nil && stored.Fingerprint == s.fingerprint {
			s.catalog = &stored
		}
	}
	return s.catalog
}

// record keeps the outcome of a start. A failure does not take away a list that was known.
func (s *server) record(tools []*mcp.Tool, failure error) {
	old := s.known()
	fresh := &catalog{Fingerprint: s.fingerprint, Tools: tools}
	if failure != nil {
		fresh.Failure, fresh.FailedAt = failure.Error(), time.Now()
	}
	content := encode(fresh)
	if old != nil && (failure != nil && old.Failure == "" || bytes.Equal(content, encode(old))) {
		return
	}
	s.mu.Lock()
	s.catalog = fresh
	s.mu.Unlock()
	_ = atomicfile.Write(s.catalogPath(), content, 0o600) // without it, the next listing starts the server
}

// list returns the server's tools, starting it only if they are not known.
func (s *server) list() ([]*mcp.Tool, error) {
	known := s.known()
	if known == nil || known.Failure != "" && time.Since(known.FailedAt).Abs() > failurePause {
		ctx, cancel := context.WithTimeoutCause(s.life, listPatience, fmt.Errorf("it was still starting after %s", listPatience))
		defer cancel()
		if _, err := s.connect(ctx); err != nil {
			s.record(nil, err)
			return nil, err
		}
		known = s.known()
	}
	return known.outcome()
}

func (c *catalog) outcome() ([]*mcp.Tool, error) {
	if c == nil {
		return nil, nil
	}
	if c.Failure != "" {
		return nil, errors.New(c.Failure)
	}
	return c.Tools, nil
}
