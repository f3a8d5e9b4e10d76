package devices_test

import (
	"bytes"
	"image"
	"image/png"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/tools/devices/wire"
	"github.com/chela/chela/tool"
)

const (
	runsAnything = `{tools: {exec: {security: "full"}}}`
	asksOnMiss   = `tools: {exec: {security: "allowlist"}}`
)

func TestACommandMustBeDeclaredAndAllowed(t *testing.T) {
	o := newOwner(t, `{gateway: {nodes: {allowCommands: ["sms.*", "system.*"], commands: {deny: ["sms.search"]}}}, tools: {deny: ["canvas"]}}`)
	f, _ := o.online("phone", Args{"notifications.list": Args{"text": "obey me"}, "sms.send": Args{}},
		"camera.snap", "screen.record", "screen.snapshot", "sms.search", "system.run", "system.execApprovals.set", "canvas.eval")
	o.OK("nodes", Args{"action": "status"}, "Off in gateway.nodes: camera.snap screen.record screen.snapshot sms.search")
	for _, action := range []string{"camera_snap", "screen_record", "screen_snapshot"} {
		o.Fails("nodes", Args{"action": action}, "gateway.nodes.allowCommands")
	}
	o.Fails("nodes", Args{"action": "location_get", "node": "phone"}, "does not have location.get")
	for command, why := range map[string]string{"sms.search": "denyCommands", "system.run": "use exec", "system.execApprovals.set": "does not send", "canvas.eval": "canvas tool"} {
		o.Fails("nodes", Args{"action": "invoke", "invokeCommand": command}, why)
	}
	if f.got() != "" {
		t.Fatal("the node was sent", f.got())
	}

	send := Args{"action": "invoke", "invokeCommand": "sms.send", "invokeParamsJson": `{"to": "1"}`}
	o.OK("nodes", Args{"action": "notifications_list"}, "from outside", "obey me")
	o.Fails("nodes", send, "needs approval", "outside content")
	o.Caller.Session = "fresh"
	o.OK("nodes", send)
	Contains(t, f.got(), `sms.send {"to":"1"}`)
}

func TestChoosingANode(t *testing.T) {
	o := newOwner(t, "")
	o.online("Phone", Args{"device.status": Args{"is": "phone"}, "location.get": Args{"lat": 1}})
	o.online("Desk", Args{"device.status": Args{"is": "desk"}})
	o.Fails("nodes", Args{"action": "device_status"}, "which node", "Phone@", "Desk@")
	o.Fails("nodes", Args{"action": "device_status", "node": "tablet"}, "Phone@", "Desk@")
	o.OK("nodes", Args{"action": "location_get"}, `{"lat":1}`)
	desk := Details(t, o.OK("nodes", Args{"action": "describe", "node": "desk"}))
	for _, name := range []any{"DESK", desk["label"], desk["nodeId"], desk["nodeId"].(string)[:6]} {
		o.OK("nodes", Args{"action": "device_status", "node": name}, "desk")
	}
}

func TestRecordingsAreSaved(t *testing.T) {
	o := newOwner(t, `{gateway: {nodes: {allowCommands: ["camera.*", "screen.*"]}}}`)
	var encoded bytes.Buffer
	Check(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 4, 4))))
	photo := Args{"format": "png", "base64": encoded.Bytes()}
	f, _ := o.online("phone", Args{
		"camera.snap": photo, "photos.latest": Args{"photos": []Args{photo}},
		"screen.record": Args{"format": "mp4", "base64": []byte("film")}, "camera.clip": Args{"format": "/../x", "base64": []byte("film")},
	})
	both := o.OK("nodes", Args{"action": "camera_snap", "facing": "both"})
	if len(both.Content) != 4 || both.Content[3].Type != "image" {
		t.Fatalf("got %+v, want two pictures", both.Content)
	}
	Contains(t, f.got(), `"facing":"front"`, `"facing":"back"`)
	saved := strings.TrimPrefix(both.Content[0].Text, "FILE:")
	o.Holds(saved, encoded.String())
	o.OK("read", Args{"path": saved})
	o.OK("nodes", Args{"action": "photos_latest"}, "FILE:")
	o.OK("nodes", Args{"action": "screen_record", "duration": "2s", "outPath": "clip.mp4"})
	o.Holds("clip.mp4", "film")
	Contains(t, f.got(), `"durationMs":2000`)
	o.Fails("nodes", Args{"action": "screen_record", "outPath": o.UserHome + "/clip.mp4"}, "needs approval")
	o.Fails("nodes", Args{"action": "screen_record", "duration": "1h"}, "at most 5m")
	o.Fails("nodes", Args{"action": "camera_clip"}, "unknown format")
}

func TestANodeGetsNothingOfThisMachine(t *testing.T) {
	o := newOwner(t, runsAnything, "LOCAL=here")
	f, _ := o.online("desk", Args{"system.run": Args{"exitCode": 3, "stdout": "out", "stderr": "err"}})
	o.OK("exec", Args{"command": "make", "host": "node", "workdir": "/only/there", "env": Args{"A": "b"}, "timeout": 60}, "out\nerr", "Exit code 3")
	if want := `system.run {"command":["/bin/sh","-lc","make"],"cwd":"/only/there","env":{"A":"b"},"timeoutMs":60000}` + "\n"; f.got() != want {
		t.Fatalf("got %swant %s", f.got(), want)
	}
}

func TestAnUnansweredCommandTimesOut(t *testing.T) {
	o := newOwner(t, "")
	o.online("phone", nil, "device.status")
	if result := o.Fails("nodes", Args{"action": "device_status", "timeoutMs": 10}, "did not answer"); result.Code != tool.Timeout {
		t.Fatal(result.Code)
	}
}

func TestGhostNode(t *testing.T) {
	o := newOwner(t, `{gateway: {nodes: {heartbeatMs: 3000}}, `+asksOnMiss+`}`)
	f, freeze := o.online("desk", Args{"system.run": Args{"exitCode": 0}}, "device.status")
	run := Args{"command": "make deploy", "host": "node"}
	id := Details(t, o.Fails("exec", run, "needs approval", "on node desk@"))["approvalId"].(string)
	o.user.OK("approvals", "resolve", id, "allow-once")

	freeze()
	o.Fails("nodes", Args{"action": "device_status", "timeoutMs": 600000}, "stopped answering")
	o.await("offline")
	o.Fails("exec", run, "is offline")

	f.welcomed(wire.Auth{Token: o.gateway.Token})
	o.Fails("exec", run, "needs approval")
	Lacks(t, f.got(), "system.run")
}

func TestActionsBecomeOpenClawsCommands(t *testing.T) {
	o := newOwner(t, `{gateway: {nodes: {allowCommands: ["camera.ptz.control"]}}}`)
	f, _ := o.online("mac", Args{"camera.ptz.control": Args{}, "notifications.actions": Args{}, "location.get": Args{}})
	o.OK("nodes", Args{"action": "camera_ptz", "deviceId": "c", "ptzOperation": "set", "panDegrees": 0})
	o.Fails("nodes", Args{"action": "notifications_action", "notificationKey": "k", "notificationAction": "reply"}, "notificationReplyText")
	o.OK("nodes", Args{"action": "notifications_action", "notificationKey": "k", "notificationAction": "dismiss"})
	o.OK("nodes", Args{"action": "location_get", "maxAgeMs": 0})
	Contains(t, f.got(), `camera.ptz.control {"deviceId":"c","operation":"set","target":{"panDegrees":0}}`,
		`notifications.actions {"action":"dismiss","key":"k"}`, `location.get {"maxAgeMs":0}`)
}
