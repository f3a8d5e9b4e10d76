package devices

import (
	"path"
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/tool"
)

// Lists of commands, as patterns.
const (
	// usual commands need no entry in the config. What records, or writes to someone, is not among them.
	usual = `system.run system.which system.notify location.get camera.list camera.ptz.status canvas.*
		device.status device.info device.permissions device.health device.apps notifications.list notifications.actions
		contacts.search calendar.events reminders.list callLog.search photos.latest motion.activity motion.pedometer`
	// notByInvoke would get around the approvals of exec, or the node's own.
	notByInvoke = "system.run system.run.* system.execApprovals.* file.* dir.*"
	// recording commands answer with a file.
	recording = "camera.snap camera.clip photos.latest screen.record screen.snapshot canvas.snapshot"
	// ownFacts answer with what the device knows of itself. Any other answer may hold a stranger's words.
	ownFacts = "location.get camera.list camera.ptz.* system.which device.status device.info device.permissions device.health motion.*"
	// harmless commands leave nothing behind and reach nobody but the owner.
	harmless = ownFacts + " " + recording + " system.notify canvas.* device.apps *.list *.search calendar.events"
)

func among(patterns, command string) bool { return matches(strings.Fields(patterns), command) }

func matches(patterns []string, command string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, command) // the config has checked the patterns
		return matched
	})
}

// refusal says why policy keeps a command from every node, or is nil.
func refusal(settings *config.Nodes, command string) error {
	switch {
	case matches(settings.Denied(), command):
		return tool.Errorf(tool.Denied, "%s is refused: it is in gateway.nodes.denyCommands", command)
	case !among(usual, command) && !matches(settings.Allowed(), command):
		return tool.Errorf(tool.Denied, "%s is off until the user lists it in gateway.nodes.allowCommands", command)
	}
	return nil
}
