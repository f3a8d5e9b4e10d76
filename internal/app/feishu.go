package app

import "github.com/chela/chela/internal/tools/message"

func feishuKind() message.Kind { return message.Kind{} }
