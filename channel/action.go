package channel

import "context"

// Action is one thing that a channel can do for the message tool.
type Action struct {
	// Needs and Takes are its required and optional parameters, by their JSON names in
	// Args. Only these are offered to a model, and chela refuses a call that lacks a
	// needed one. Three are prepared: "target" defaults to the current chat and fills
	// Address, "message" fills Text, and "media" fills File.
	Needs, Takes []string
	// Gate is a key under channels.NAME.actions that switches it, besides its own name.
	Gate string
	// Off keeps it off until it is switched on. Moderation and the deletion of channels always are.
	Off bool
	// Run does it. A result that is not nil is shown to the model as JSON, so keep it small;
	// a *File is saved. Run is nil for poll, sticker, thread-reply and sendWithEffect, which
	// reach Send through the outbox, and for a send that is listed to give it a Gate or more Takes.
	Run func(context.Context, Args) (result any, err error)
}

// Args are the parameters of the message tool that actions use.
type Args struct {
	// Address is the resolved target, with threadId if that was given.
	Address Address `json:"-"`
	// Text is the message in the channel's markup or, if Plain is set, in none.
	Text  string `json:"-"`
	Plain bool   `json:"-"`
	// File is the media, already read.
	File *File `json:"-"`

	Target    string `json:"target,omitempty" alias:"to"`
	Message   string `json:"message,omitempty" alias:"text,content" jsonschema:"Markdown"`
	Media     string `json:"media,omitempty" alias:"mediaUrl,path,filePath,fileUrl" jsonschema:"path or URL"`
	Filename  string `json:"filename,omitempty"`
	ReplyTo   string `json:"replyTo,omitempty"`
	ThreadID  string `json:"threadId,omitempty"`
	QuoteText string `json:"quoteText,omitempty"`
	EffectID  string `json:"effectId,omitempty" alias:"effect"`
	Silent    bool   `json:"silent,omitempty"`

	MessageID string `json:"messageId,omitempty"`
	Emoji     string `json:"emoji,omitempty"`
	Remove    bool   `json:"remove,omitempty"`

	Query           string `json:"query,omitempty"`
	Limit           int    `json:"limit,omitempty" alias:"pageSize"`
	PageToken       string `json:"pageToken,omitempty"`
	Before          string `json:"before,omitempty"`
	After           string `json:"after,omitempty"`
	Around          string `json:"around,omitempty"`
	FromMe          bool   `json:"fromMe,omitempty"`
	IncludeArchived bool   `json:"includeArchived,omitempty"`

	PollQuestion        string   `json:"pollQuestion,omitempty"`
	PollOption          []string `json:"pollOption,omitempty" alias:"pollOptions"`
	PollMulti           bool     `json:"pollMulti,omitempty"`
	PollPublic          bool     `json:"pollPublic,omitempty"`
	PollAnonymous       *bool    `json:"pollAnonymous,omitempty"`
	PollDurationHours   float64  `json:"pollDurationHours,omitempty"`
	PollDurationSeconds int      `json:"pollDurationSeconds,omitempty"`
	PollID              string   `json:"pollId,omitempty"`
	PollOptionIDs       []string `json:"pollOptionIds,omitempty" alias:"pollOptionId"`
	PollOptionIndexes   []int    `json:"pollOptionIndexes,omitempty" alias:"pollOptionIndex" jsonschema:"from 1"`

	GuildID        string   `json:"guildId,omitempty"`
	UserID         string   `json:"userId,omitempty" alias:"memberId,participant,openId"`
	UnionID        string   `json:"unionId,omitempty"`
	MemberIDType   string   `json:"memberIdType,omitempty"`
	RoleID         string   `json:"roleId,omitempty"`
	RoleIDs        []string `json:"roleIds,omitempty"`
	ChannelIDs     []string `json:"channelIds,omitempty"`
	AuthorIDs      []string `json:"authorIds,omitempty" alias:"authorId"`
	Scope          string   `json:"scope,omitempty"`
	Kind           string   `json:"kind,omitempty"`
	IncludeMembers bool     `json:"includeMembers,omitempty" alias:"members"`

	FileID         string   `json:"fileId,omitempty"`
	EmojiName      string   `json:"emojiName,omitempty"`
	StickerID      []string `json:"stickerId,omitempty"`
	StickerName    string   `json:"stickerName,omitempty"`
	StickerDesc    string   `json:"stickerDesc,omitempty"`
	StickerTags    string   `json:"stickerTags,omitempty"`
	ThreadName     string   `json:"threadName,omitempty"`
	AutoArchiveMin int      `json:"autoArchiveMin,omitempty"`
	AppliedTags    []string `json:"appliedTags,omitempty"`

	EventName   string `json:"eventName,omitempty"`
	EventType   string `json:"eventType,omitempty"`
	StartTime   string `json:"startTime,omitempty"`
	EndTime     string `json:"endTime,omitempty"`
	Desc        string `json:"desc,omitempty"`
	Location    string `json:"location,omitempty"`
	DurationMin int    `json:"durationMin,omitempty"`
	Until       string `json:"until,omitempty"`
	Reason      string `json:"reason,omitempty"`
	DeleteDays  int    `json:"deleteDays,omitempty"`

	Name             string `json:"name,omitempty" alias:"displayName"`
	Type             int    `json:"type,omitempty"`
	ParentID         string `json:"parentId,omitempty"`
	Topic            string `json:"topic,omitempty"`
	Position         *int   `json:"position,omitempty"`
	NSFW             *bool  `json:"nsfw,omitempty"`
	RateLimitPerUser *int   `json:"rateLimitPerUser,omitempty"`
	CategoryID       string `json:"categoryId,omitempty"`
	ClearParent      bool   `json:"clearParent,omitempty"`

	ActivityType  string `json:"activityType,omitempty"`
	ActivityName  string `json:"activityName,omitempty"`
	ActivityURL   string `json:"activityUrl,omitempty"`
	ActivityState string `json:"activityState,omitempty"`
	Status        string `json:"status,omitempty"`
}
