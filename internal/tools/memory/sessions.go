package memory

import (
	"context"
	"io/fs"

	"github.com/chela/chela/tool"
)

// Transcripts gives the stored conversations.
type Transcripts interface {
	// Sessions lists them all.
	Sessions(tool.Caller) ([]Session, error)
	// Text returns what the user and the assistant said in one.
	Text(key string) (string, error)
}

// Session is one conversation.
type Session struct {
	Key string
	// Version changes whenever the conversation does.
	Version string
	// Visible says that the caller may read it.
	Visible bool
}

// sessionsShelf returns the current index of the conversations that the caller may see.
func (m *Memory) sessionsShelf(ctx context.Context) (shelf, error) {
	sessions, err := m.Transcripts.Sessions(tool.CallerOf(ctx))
	if err != nil {
		return shelf{}, err
	}
	c, err := openCollection(m.Store, "sessions")
	if err != nil {
		return shelf{}, err
	}
	present, visible := stamps{}, map[string]bool{}
	for _, session := range sessions {
		present[session.Key], visible[session.Key] = stampOf(hashOf(session.Key, session.Version)), session.Visible
	}
	outdated, err := c.outdated(present)
	if err != nil {
		return shelf{}, err
	}
	for _, key := range outdated {
		// Transcripts lie in the store too, so they are read before the index takes it.
		content, gone := "", fs.ErrNotExist
		if shown, exists := visible[key]; shown {
			content, err = m.Transcripts.Text(key)
			gone = nil
		} else if exists {
			continue
		}
		if err == nil {
			err = c.update(ctx, []string{key}, func(string) (string, int64, error) { return content, present[key], gone })
		}
		if err != nil {
			return shelf{}, err
		}
	}
	s := shelf{collection: c, source: "sessions", visible: map[int64]bool{}, names: visible}
	indexed, err := c.documents()
	for _, d := range indexed {
		s.visible[d.id] = visible[d.name]
	}
	return s, err
}
