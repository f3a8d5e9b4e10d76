package devices_test

import (
	"context"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/tools/devices/wire"
	"github.com/chela/chela/tool"
)

func TestOnlyAProvenKeyWithACredentialMayAsk(t *testing.T) {
	o := newOwner(t, "")
	f, good := o.newFake("laptop"), wire.Auth{Token: o.gateway.Token}
	f.refused(wire.Auth{}, wire.TokenMissing)
	f.refused(wire.Auth{Token: "wrong"}, wire.TokenWrong)
	f.refused(wire.Auth{BootstrapToken: "wrong"}, wire.InvitationWrong)
	f.refused(wire.Auth{DeviceToken: "wrong"}, wire.DeviceUnknown)
	for _, f.tamper = range []func(*wire.Connect){
		func(c *wire.Connect) { c.Device.ID = strings.Repeat("0", 64) },
		func(c *wire.Connect) { c.Device.Nonce = "old" },
		func(c *wire.Connect) { c.Device.PublicKey = "" },
		func(c *wire.Connect) { c.Client.Platform = "darwin" },
	} {
		f.refused(good, wire.SignatureWrong)
	}
	o.OK("nodes", Args{"action": "pending"}, "No device")
}

func TestPairingIsPerKeyAndCanBeRevoked(t *testing.T) {
	o := newOwner(t, "")
	f, good := o.newFake("lap\x1b[2Jtop\n", "device.status"), wire.Auth{Token: o.gateway.Token}
	waiting := f.refused(good, wire.PairingRequired)
	if waiting.PauseReconnect == nil || *waiting.PauseReconnect {
		t.Fatal("the node is not told to dial again")
	}
	Contains(t, o.gateway.Log(), "lap2Jtop@", "chela pairing approve "+waiting.RequestID)
	Contains(t, o.user.OK("doctor"), "asks to be paired")
	o.user.OK("pairing", "approve", waiting.RequestID)
	own := wire.Auth{DeviceToken: f.welcomed(good).Auth.DeviceToken}
	f.refused(wire.Auth{}, wire.TokenMissing)
	o.newFake("lap2Jtop").refused(own, wire.DeviceUnknown)
	f.welcomed(own)
	Contains(t, o.user.OK("doctor"), "is online")

	o.user.OK("pairing", "revoke", Details(t, o.OK("nodes", Args{"action": "describe"}, "online"))["nodeId"].(string))
	o.Fails("nodes", Args{"action": "device_status"}, "no node is paired")
	f.refused(own, wire.DeviceUnknown)
}

func TestAnInvitationServesOneDevice(t *testing.T) {
	o := newOwner(t, "")
	Contains(t, o.user.OK("node", "invite"), "█", "oc-pair://", "only this machine can reach")
	_, token, _ := strings.Cut(o.invitation().URL, "#")
	f, invited := o.newFake("phone"), wire.Auth{BootstrapToken: token}
	code := f.refused(invited, wire.PairingRequired).RequestID
	o.newFake("other").refused(invited, wire.InvitationWrong)
	f.refused(invited, wire.PairingRequired)
	o.OK("nodes", Args{"action": "reject", "requestId": code}, "Rejected")
	f.refused(invited, wire.InvitationWrong)

	_, token, _ = strings.Cut(o.invitation().URL, "#")
	_, err := o.App.Store.Exec("UPDATE node_invitations SET expires_ms = expires_ms - 600001")
	Check(t, err)
	f.refused(wire.Auth{BootstrapToken: token}, wire.InvitationWrong)
}

func TestAModelCannotPairWithoutTheOwner(t *testing.T) {
	o := newOwner(t, "")
	f, good := o.newFake("phone"), wire.Auth{Token: o.gateway.Token}
	approve := Args{"action": "approve", "requestId": f.refused(good, wire.PairingRequired).RequestID}
	o.Fails("nodes", approve, "needs approval", "pair the device phone@")
	f.refused(good, wire.PairingRequired)
	o.Caller.Approve = func(context.Context, tool.Request) (tool.Decision, error) { return tool.AllowOnce, nil }
	o.OK("nodes", approve, "Paired")
	f.welcomed(good)

	o.Caller.Stranger = true
	o.Fails("nodes", Args{"action": "status"}, "not available")
	o.Fails("canvas", Args{"action": "hide"}, "not available")
}

func TestATrustedNetworkStillNeedsTheToken(t *testing.T) {
	o := newOwner(t, `{gateway: {nodes: {pairing: {autoApproveCidrs: ["127.0.0.0/8"]}}}}`)
	o.newFake("a").refused(wire.Auth{}, wire.TokenMissing)
	o.newFake("b").welcomed(wire.Auth{Token: o.gateway.Token})
	Contains(t, o.user.OK("doctor"), "without your approval")
}

func TestWithoutAGateway(t *testing.T) {
	r := New(t, "")
	r.Fails("nodes", Args{"action": "status"}, "chela gateway")
	r.Fails("exec", Args{"command": "true", "host": "node"}, "chela gateway")
}
