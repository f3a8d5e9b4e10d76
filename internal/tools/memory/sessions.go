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
	// Stranger says that someone other than the owner speaks in it.
	Stranger bool
}

// sessionsShelf returns the current index of the conversations that the caller may see.
func (m *Memory) sessionsShelf(ctx context.Context, transcripts Transcripts) (shelf, error) {
	sessions, err := transcripts.Sessions(tool.CallerOf(ctx))
	if err != nil {
		return shelf{}, err
	}
	c, err := openCollection(m.Store, "sessions")
	if err != nil {
		return shelf{}, err
	}
	present, byKey := stamps{}, map[string]Session{}
	for _, session := range sessions {
		present[session.Key], byKey[session.Key] = stampOf(hashOf(session.Key, session.Version)), session
	}
	outdated, err := c.outdated(present)
	if err != nil {
		return shelf{}, err
	}
	for _, key := range outdated {
		// Transcripts lie in the store too, so they are read before the index takes it.
		content, gone := "", fs.ErrNotExist
		if session, exists := byKey[key]; session.Visible {
			content, err = transcripts.Text(key)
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
	s := shelf{collection: c, source: "sessions", visible: map[int64]bool{}, sessions: byKey}
	indexed, err := c.documents()
	for _, d := range indexed {
		s.visible[d.id] = byKey[d.name].Visible
	}
	return s, err
}
