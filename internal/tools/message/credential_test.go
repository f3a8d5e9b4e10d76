package message_test

import (
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/clitest/channeltest"
)

func TestATokenFromAFileIsMasked(t *testing.T) {
	u := clitest.New(t, `{channels: {telegram: {accounts: {work: {tokenFile: "bot.txt"}}}}}`)
	u.Put(u.Home+"/bot.txt", "\ufeff"+channeltest.TelegramToken+"\r\n")
	u.Put("notes.txt", "token = "+channeltest.TelegramToken)
	Contains(t, u.OK("call", "read", "path=notes.txt"), "token = [secret:channels.telegram.accounts.work.tokenFile]")
}
