package app

import (
	"github.com/chela/chela/internal/tools/message"
	"github.com/chela/chela/internal/tools/message/discord"
)

func discordKind() message.Kind { return discord.Kind() }
