package app

import (
	"github.com/chela/chela/internal/tools/message"
	"github.com/chela/chela/internal/tools/message/feishu"
)

func feishuKind() message.Kind { return feishu.Kind() }
