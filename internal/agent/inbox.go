package agent

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

// Post is news or a message for a session. It is stored until the model has been given it.
type Post struct {
	// Caller names the session, and has the rights of the turn that the post may start.
	// If it has no Chat, the reply goes to the one that the session was last spoken to from.
	Caller tool.Caller `json:"caller"`
	// Key makes the post happen once, however often it is made. Keys are shared by all sessions.
	Key    string         `json:"key"`
	Text   string         `json:"text"`
	Images []tool.Content `json:"images,omitempty"`
	// Wake starts a turn, unless one with the same rights is running and can take the post in.
	// Without it the post waits for the next turn.
	Wake bool `json:"-"`
	// FromUser says that a person wrote it. Otherwise the model is told that it is an event.
	FromUser bool `json:"fromUser,omitempty"`
	// Untrusted says that it holds text from outside.
	Untrusted bool `json:"untrusted,omitempty"`
}

// letter is a post and its row, if it has one.
type letter struct {
	Post
	id int64
}

// resumeKey starts the key of the post that takes up a turn after a restart.
const resumeKey = "resume:"

// Post stores a post, and reports false if its key has been seen. It does not wait for the turn.
func (r *Runner) Post(post Post) (fresh bool, err error) {
	if post.Caller.Session == "" || strings.TrimSpace(post.Text) == "" && len(post.Images) == 0 {
		return false, errors.New("a post needs a session and something to say")
	}
	if post.Caller, err = r.complete(post.Caller); err != nil {
		return false, err
	}
	return r.deposit(post)
}

func (r *Runner) deposit(post Post) (fresh bool, err error) {
	err = r.host.Store.Write(func(tx *store.Tx) error {
		id, err := file(tx, post)
		fresh = id != 0
		return err
	})
	if fresh && err == nil {
		r.wake(post.Caller.Session)
	}
	return fresh && err == nil, err
}

// file stores a post and returns its row, or 0 if its key has been seen. Only a person wakes a subagent that has ended.
func file(tx *store.Tx, post Post) (id int64, err error) {
	post.Key = cmp.Or(post.Key, rand.Text())
	_, err = tx.Get([]any{&id}, `INSERT OR IGNORE INTO session_inbox (session, key, wake, post)
		VALUES (?1, ?2, ?3 AND (?5 OR NOT EXISTS (SELECT 1 FROM subagents WHERE session = ?1 AND outcome != '')), ?4) RETURNING id`,
		post.Caller.Session, post.Key, post.Wake, encode(post), post.FromUser)
	return id, err
}

// claim stores a message that only the Run at hand may answer, for as long as that Run lasts.
func (r *Runner) claim(message *letter) (unclaim func(), err error) {
	r.mu.Lock()
	taken := r.claimed[message.Key]
	r.claimed[message.Key] = true
	r.mu.Unlock()
	if taken {
		return nil, ErrDuplicate
	}
	unclaim = func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.claimed, message.Key)
	}
	err = r.host.Store.Write(func(tx *store.Tx) (err error) {
		message.id, err = file(tx, message.Post)
		return err
	})
	if err != nil || message.id == 0 {
		unclaim()
		return nil, cmp.Or(err, ErrDuplicate)
	}
	return unclaim, nil
}

// waiting returns a session's posts that are free to be taken, the oldest first.
func (r *Runner) waiting(key string) ([]letter, error) {
	letters, err := store.All(r.host.Store, func(l *letter) []any { return []any{&l.id, &l.Wake, sessions.JSON(&l.Post)} },
		`SELECT id, wake, post FROM session_inbox WHERE session = ? AND post IS NOT NULL ORDER BY id`, key)
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(letters, func(l letter) bool { return r.claimed[l.Key] }), err
}

// due returns the oldest post that wants a turn.
func (r *Runner) due(key string) (letter, bool, error) {
	letters, err := r.waiting(key)
	if i := slices.IndexFunc(letters, func(l letter) bool { return l.Wake }); i >= 0 && err == nil {
		return letters[i], true, nil
	}
	return letter{}, false, err
}

// takeOut removes a post from the inbox, and reports whether it was still there. Its key stays.
func takeOut(db store.Querier, id int64) (bool, error) {
	changed, err := db.Exec(`UPDATE session_inbox SET post = NULL WHERE id = ? AND post IS NOT NULL`, id)
	return changed > 0, err
}

// joins reports whether a turn may take a post in: its words must gain no rights by that,
// and one that wants an answer must lose none, and be answered where it came from.
func (l letter) joins(turn tool.Caller) bool {
	if !l.Wake {
		return within(turn, l.Caller)
	}
	here, there := turn.Chat, l.Caller.Chat
	samePlace := there == nil || here != nil && here.Channel == there.Channel && here.Account == there.Account &&
		here.To == there.To && here.Thread == there.Thread && (!l.FromUser || here.SenderID == there.SenderID)
	return samePlace && within(turn, l.Caller) && within(l.Caller, turn)
}

// within reports whether one caller can do nothing that another cannot.
func within(inner, outer tool.Caller) bool {
	for _, limit := range outer.Limits {
		if !slices.ContainsFunc(inner.Limits, func(own tool.Limit) bool { return sameLimit(own, limit) }) {
			return false
		}
	}
	return inner.Stranger || !outer.Stranger
}

func sameLimit(a, b tool.Limit) bool {
	return slices.Equal(a.Allow, b.Allow) && slices.Equal(a.Deny, b.Deny)
}

// eventMark tells the model that the user did not write a message.
const eventMark = "[System event] "

func (l letter) message() provider.ChatMessage {
	message := provider.ChatMessage{Role: provider.RoleUser, Text: l.Text}
	if !l.FromUser {
		message.Text = eventMark + l.Text
	}
	attach(&message, l.Images)
	return message
}

// JobEnded hears that a session has a background job whose end no result has shown.
func (r *Runner) JobEnded(key string) {
	if sessions.AgentOf(key) == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.active[key]; t != nil {
		t.news.Store(true) // it looks after its calls, one of which may yet show the end
	} else if r.life.Err() == nil {
		r.work.Go(func() { r.postExits(key) })
	}
}

func (r *Runner) awaitsJob(key string) bool {
	r.exits.Lock()
	defer r.exits.Unlock()
	return r.host.Pending(key)
}

func (r *Runner) postExits(key string) {
	info, found, err := r.sessions.Get(key)
	if !found || r.life.Err() != nil {
		r.warn(err)
		return
	}
	r.exits.Lock()
	defer r.exits.Unlock()
	for _, news := range r.host.Exits(key) {
		_, err := r.Post(Post{Caller: info.Caller, Text: r.host.Dispatcher().Config.Known.Mask(news), Wake: info.Status != sessions.Killed})
		r.warn(err)
	}
}
