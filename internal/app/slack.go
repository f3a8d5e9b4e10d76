package app

import "github.com/chela/chela/internal/tools/message"

func slackKind() message.Kind { return message.Kind{} }
