// Package memory is memory_search and memory_get: an agent's Markdown notes and past
// conversations, found by keywords and, with an embeddings endpoint, by meaning too.
package memory

import (
	"context"
	"sync"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/tool"
)

// maxNotebooks bounds the watches of a process that serves many workspaces.
const maxNotebooks = 16

// Settings are one agent's.
type Settings struct {
	Disabled bool
	// ExtraPaths are more notes: absolute, or relative to the workspace.
	ExtraPaths []string
	// Sessions adds conversations to a search that names no corpus.
	Sessions   bool
	MaxResults int
	MinScore   float64
	// Embedder is nil where search is by keywords alone.
	Embedder    *Embedder
	Transcripts Transcripts
}

// Marks knows what came from a session that had seen outside content.
type Marks interface {
	FileMarked(path string) bool
	Marked(session string) bool
}

// Memory keeps the index. It is safe for concurrent use, and touches nothing until a search.
type Memory struct {
	Store *store.Store
	Marks Marks

	mu        sync.Mutex
	notebooks map[int64]*notebook
}

// Tools returns the tools. unavailable, if set, says why they are not offered.
func (m *Memory) Tools(settingsOf func(agent string) Settings, unavailable string) []tool.Tool {
	tools := []tool.Tool{m.searchTool(settingsOf), m.getTool(settingsOf)}
	for i := range tools {
		tools[i].Group, tools[i].ReadOnly, tools[i].Unavailable = "memory", true, unavailable
	}
	return tools
}

// open returns the caller's settings and the places of its notes.
func open(ctx context.Context, settingsOf func(string) Settings) (Settings, places, error) {
	caller := tool.CallerOf(ctx)
	settings := settingsOf(caller.Agent)
	if settings.Disabled {
		return settings, places{}, tool.Errorf(tool.Unavailable, "memory is turned off for the agent %s", caller.Agent)
	}
	p, err := placesOf(caller.Workspace, settings.ExtraPaths)
	return settings, p, err
}

// Survey counts the notes of a workspace and says which places cannot be searched.
func Survey(workspace string, settings Settings) (notes int, problems []string) {
	p, err := placesOf(workspace, settings.ExtraPaths)
	if err != nil {
		return 0, []string{err.Error()}
	}
	found, problems := p.scan(func(string) {})
	return len(found), append(problems, p.outside...)
}

// notesShelf returns the current index of some notes, and what could not be read.
func (m *Memory) notesShelf(ctx context.Context, p places) (shelf, []string, error) {
	c, err := openCollection(m.Store, p.name())
	if err != nil {
		return shelf{}, nil, err
	}
	book, kept := m.notebook(c.id)
	problems, err := book.refresh(ctx, c, p, kept && !tool.CallerOf(ctx).OneShot)
	return shelf{collection: c, source: "memory"}, problems, err
}

func (m *Memory) notebook(id int64) (book *notebook, kept bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.notebooks == nil {
		m.notebooks = map[int64]*notebook{}
	}
	if book, kept = m.notebooks[id]; kept {
		return book, true
	}
	book = &notebook{turn: make(chan struct{}, 1)}
	if kept = len(m.notebooks) < maxNotebooks; kept {
		m.notebooks[id] = book
	}
	return book, kept
}

// Close stops watching. No search may be running.
func (m *Memory) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, book := range m.notebooks {
		book.watch.close()
	}
	m.notebooks = nil
	return nil
}
