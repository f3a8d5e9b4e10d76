package discord

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// permissionNames are in the order of their bits.
const permissionNames = `CreateInstantInvite KickMembers BanMembers Administrator ManageChannels ManageGuild AddReactions ViewAuditLog
	PrioritySpeaker Stream ViewChannel SendMessages SendTTSMessages ManageMessages EmbedLinks AttachFiles
	ReadMessageHistory MentionEveryone UseExternalEmojis ViewGuildInsights Connect Speak MuteMembers DeafenMembers
	MoveMembers UseVAD ChangeNickname ManageNicknames ManageRoles ManageWebhooks ManageGuildExpressions UseApplicationCommands
	RequestToSpeak ManageEvents ManageThreads CreatePublicThreads CreatePrivateThreads UseExternalStickers SendMessagesInThreads UseEmbeddedActivities
	ModerateMembers ViewCreatorMonetizationAnalytics UseSoundboard CreateGuildExpressions CreateEvents UseExternalSounds SendVoiceMessages -
	- SendPolls UseExternalApps PinMessages`

const administrator = 1 << 3

type overwrite struct {
	ID    string
	Allow uint64 `json:"allow,string"`
	Deny  uint64 `json:"deny,string"`
}

// permissions works out what the bot may do in a channel, which Discord does not tell.
func (b *bot) permissions(ctx context.Context, a args) (_ any, err error) {
	var me user
	var member struct{ Roles []string }
	var roles []struct {
		ID          string
		Permissions uint64 `json:"permissions,string"`
	}
	var place struct {
		Overwrites []overwrite `json:"permission_overwrites"`
	}
	if a.GuildID, err = b.guild(ctx, a); err != nil {
		return nil, err
	}
	found, err := b.room(ctx, a.Address.To)
	if err = cmp.Or(err, b.get(ctx, "/users/@me", &me)); err != nil {
		return nil, err
	}
	a.UserID, a.Address.To, a.Address.Thread = me.ID, cmp.Or(found.threadOf(), found.ID), ""
	for route, result := range map[string]any{"GET /guilds/{guild}/members/{user}": &member, "GET /guilds/{guild}/roles": &roles, "GET /channels/{channel}": &place} {
		if err := b.ask(ctx, a, route, nil, result); err != nil {
			return nil, err
		}
	}
	var bits uint64
	for _, role := range roles {
		if role.ID == a.GuildID || slices.Contains(member.Roles, role.ID) { // the role of everyone has the server's id
			bits |= role.Permissions
		}
	}
	if bits&administrator != 0 {
		return []string{"Administrator"}, nil
	}
	for _, layer := range [][]string{{a.GuildID}, member.Roles, {me.ID}} {
		var all overwrite
		for _, each := range place.Overwrites {
			if slices.Contains(layer, each.ID) {
				all.Allow, all.Deny = all.Allow|each.Allow, all.Deny|each.Deny
			}
		}
		bits = bits&^all.Deny | all.Allow
	}
	granted := []string{}
	for bit, name := range strings.Fields(permissionNames) {
		if bits&(1<<bit) != 0 && name != "-" {
			granted = append(granted, name)
		}
	}
	return granted, nil
}
