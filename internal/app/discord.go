package app

import "github.com/chela/chela/internal/tools/message"

func discordKind() message.Kind { return message.Kind{} }
