package discord

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/tools/message"
	"github.com/chela/chela/internal/tools/message/wire"
)

// brief is a message as a model is shown it.
func (p post) brief() object {
	var files []object
	for _, each := range p.Attachments {
		files = append(files, object{"fileId": each.ID, "name": each.Filename})
	}
	facts := object{"id": p.ID, "channelId": p.ChannelID, "from": p.Author, "time": p.Timestamp, "text": p.Content, "files": files, "poll": p.Poll}
	if len(p.Embeds) > 0 {
		facts["embeds"] = wire.Pick(p.Embeds, "title description url fields")
	}
	return wire.Given(facts)
}

func (b *bot) read(ctx context.Context, a args) (any, error) {
	var posts []post
	query := wire.Query(object{"limit": wire.Limit(a, 100), "before": a.Before, "after": a.After, "around": a.Around})
	err := b.ask(ctx, a, "GET /channels/{channel}/messages?"+query, nil, &posts)
	return briefs(posts), err
}

func briefs(posts []post) []object {
	all := make([]object, len(posts))
	for i, each := range posts {
		all[i] = each.brief()
	}
	return all
}

func (b *bot) search(ctx context.Context, a args) (any, error) {
	var found struct {
		Total    int `json:"total_results"`
		Messages [][]post
	}
	query := wire.Query(object{"content": a.Query, "limit": wire.Limit(a, 25), "channel_id": a.ChannelIDs, "author_id": a.AuthorIDs})
	err := b.ask(ctx, a, "GET /guilds/{guild}/messages/search?"+query, nil, &found)
	hits := []object{}
	for _, hit := range found.Messages {
		hits = append(hits, briefs(hit)...)
	}
	return object{"total": found.Total, "messages": hits}, err
}

func (b *bot) pins(ctx context.Context, a args) (any, error) {
	var page struct {
		Items []struct{ Message post }
		More  bool `json:"has_more"`
	}
	err := b.ask(ctx, a, "GET /channels/{channel}/messages/pins", nil, &page)
	pinned := []object{}
	for _, item := range page.Items {
		pinned = append(pinned, item.Message.brief())
	}
	return wire.Given(object{"messages": pinned, "more": page.More}), err
}

func (b *bot) message(ctx context.Context, a args) (found post, err error) {
	err = b.ask(ctx, a, "GET /channels/{channel}/messages/{message}", nil, &found)
	return found, err
}

func (b *bot) download(ctx context.Context, a args) (any, error) {
	found, err := b.message(ctx, a)
	for _, each := range found.Attachments {
		if a.FileID == "" || a.FileID == each.ID {
			data, err := b.Download(ctx, channel.Attachment{Ref: each.URL}, message.MaxDownload)
			return &channel.File{Name: each.Filename, MIMEType: each.ContentType, Data: data}, err
		}
	}
	return nil, cmp.Or(err, errors.New("the message has no such file"))
}

// react adds or removes one of the bot's reactions or, given no emoji, removes them all.
func (b *bot) react(ctx context.Context, a args) (any, error) {
	const own = " /channels/{channel}/messages/{message}/reactions/{emoji}/@me"
	// A server's own emoji is written <:name:id> or <a:name:id>, and asked for as name:id.
	switch a.Emoji = strings.Trim(strings.TrimPrefix(a.Emoji, "<a:"), "<:>"); {
	case a.Emoji != "" && a.Remove:
		return nil, b.ask(ctx, a, "DELETE"+own, nil, nil)
	case a.Emoji != "":
		return nil, b.ask(ctx, a, "PUT"+own, nil, nil)
	}
	found, err := b.message(ctx, a)
	for _, reaction := range found.Reactions {
		if a.Emoji = strings.TrimSuffix(reaction.Emoji.Name+":"+reaction.Emoji.ID, ":"); reaction.Me && err == nil {
			err = b.ask(ctx, a, "DELETE"+own, nil, nil)
		}
	}
	return nil, err
}

func (b *bot) reactions(ctx context.Context, a args) (any, error) {
	found, err := b.message(ctx, a)
	all := []object{}
	for _, reaction := range found.Reactions {
		var users []user
		a.Emoji = strings.TrimSuffix(reaction.Emoji.Name+":"+reaction.Emoji.ID, ":")
		// Each emoji costs a request. Where the rate limit ends them, the count still answers.
		unlisted := b.ask(ctx, a, "GET /channels/{channel}/messages/{message}/reactions/{emoji}?"+wire.Query(object{"limit": wire.Limit(a, 100)}), nil, &users)
		if unlisted != nil && !channel.Is(unlisted, channel.Later) {
			return nil, unlisted
		}
		all = append(all, wire.Given(object{"emoji": a.Emoji, "count": reaction.Count, "users": users}))
	}
	return all, err
}

// createThread starts a thread: as a post in a forum, under a message, or by itself.
func (b *bot) createThread(ctx context.Context, a args) (any, error) {
	parent, err := b.room(ctx, a.Address.To)
	if err != nil {
		return nil, err
	}
	name, route, opening := cmp.Or(a.ThreadName, a.Name), "POST /channels/{channel}/threads", a.Text
	body := object{"name": name, "auto_archive_duration": a.AutoArchiveMin}
	switch {
	case parent.Type == forumRoom || parent.Type == mediaRoom:
		body["message"], body["applied_tags"], opening = b.content(cmp.Or(a.Text, name)), a.AppliedTags, ""
	case a.MessageID != "":
		route = "POST /channels/{channel}/messages/{message}/threads"
	default:
		body["type"] = publicThread
	}
	var thread room
	if err := b.ask(ctx, a, route, wire.Given(body), &thread); err != nil {
		return nil, err
	}
	made := object{"threadId": thread.ID}
	if a.Address = (channel.Address{To: thread.ID}); opening != "" {
		// As an error this could be tried again, and make a second thread.
		if err := b.ask(ctx, a, "POST /channels/{channel}/messages", b.content(opening), nil); err != nil {
			made["warning"] = "the thread is there, but its first message may not be: " + err.Error()
		}
	}
	return made, nil
}

func (b *bot) threads(ctx context.Context, a args) (any, error) {
	var page struct {
		Threads []any
		More    bool `json:"has_more"`
	}
	route := "GET /guilds/{guild}/threads/active"
	if a.IncludeArchived {
		route = "GET /channels/{channel}/threads/archived/public?" + wire.Query(object{"before": a.Before, "limit": max(2, wire.Limit(a, 100))})
	}
	err := b.ask(ctx, a, route, nil, &page)
	return wire.Given(object{"threads": wire.Pick(page.Threads, "id name parent_id message_count thread_metadata.archive_timestamp"), "more": page.More}), err
}
