package discord

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/tools/message/wire"
)

// A new session is told nothing of what was written before it, so the bot reads that from its chats.
const (
	// catchUpChats keeps the reading shorter than a heartbeat's interval.
	catchUpChats = 30
	// catchUpTries keeps one unreadable chat from holding up new messages for good.
	catchUpTries = 5
	catchUpAge   = 24 * time.Hour
)

// catchUp hands over what has been written in the most recent chats since the inbox last heard from each.
func (b *bot) catchUp(ctx context.Context, inbox channel.Inbox) error {
	keeper, ok := inbox.(channel.Bookmarker)
	if !ok {
		return nil
	}
	marks, err := keeper.Bookmarks(catchUpChats)
	if err != nil {
		return err
	}
	for _, mark := range marks {
		err := b.inChannel(ctx, channel.Address{To: mark.To}, func(id string) error { return b.reread(ctx, id, mark, addressedOnly{inbox}) })
		if err != nil && !channel.Is(err, channel.Refused) { // a chat may be gone, or closed to the bot
			return err
		}
	}
	return nil
}

func (b *bot) reread(ctx context.Context, channelID string, mark channel.Bookmark, inbox channel.Inbox) (err error) {
	var newestFirst []post
	if err := b.get(ctx, wire.Path("/channels/%s/messages?limit=100", channelID), &newestFirst); err != nil {
		return err
	}
	for _, missed := range slices.Backward(newestFirst) {
		written, _ := time.Parse(time.RFC3339, missed.Timestamp) // without a time it counts as old
		if !laterID(missed.ID, mark.ID) || time.Since(written) > catchUpAge {
			continue
		}
		var place room
		if channelID == mark.To { // a direct chat is known by its user
			if place, err = b.room(ctx, channelID); err != nil {
				return err
			}
		}
		missed.GuildID = place.GuildID // which only events have
		if err := b.hear(ctx, missed, inbox); err != nil {
			return err
		}
	}
	return nil
}

// laterID compares two ids, which are numbers that grow with time.
func laterID(a, b string) bool { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) > 0 }

// addressedOnly leaves out a group's own talk, which may have been heard and ignored under an earlier config.
type addressedOnly struct{ channel.Inbox }

func (a addressedOnly) Receive(in channel.Incoming) error {
	if in.Group && !in.Mentioned {
		return nil
	}
	return a.Inbox.Receive(in)
}
