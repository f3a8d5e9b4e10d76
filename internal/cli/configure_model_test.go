package cli_test

import (
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/model/modeltest"
)

func TestNewcomerGetsAFirstReply(t *testing.T) {
	model := modeltest.New(t, func(modeltest.Request) modeltest.Answer { return modeltest.Say("Hello there.") })
	u := clitest.New(t, "")
	configure := func(key string) (string, error) {
		command := u.Command("configure", "--provider", "custom", "--base-url", model.URL+"/v1", "--model", "m", "--key-stdin")
		command.Stdin = strings.NewReader(key)
		output, err := command.CombinedOutput()
		return string(output), err
	}
	refused, _ := configure("a-wrong-key")
	Contains(t, refused, "nothing was saved")
	output, err := configure(modeltest.Key)
	Contains(t, output, "custom/m: Hello there.")
	Check(t, err)
	Lacks(t, u.Get(u.Home+"/config.json"), modeltest.Key)
	Contains(t, u.OK("agent", "--message", "hi"), "Hello there.")
}
