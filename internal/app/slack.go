package app

import (
	"github.com/chela/chela/internal/tools/message"
	"github.com/chela/chela/internal/tools/message/slack"
)

func slackKind() message.Kind { return slack.Kind() }
