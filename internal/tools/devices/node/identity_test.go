package node

import "testing"

func TestParseAddress(t *testing.T) {
	for written, want := range map[string]Address{
		"https://box.example/chela/node/#TOKEN": {URL: "wss://box.example/chela", Invitation: "TOKEN", Encrypted: true},
		"http://192.0.2.1:18789/":               {URL: "ws://192.0.2.1:18789"},
		"ws://[::1]:1":                          {URL: "ws://[::1]:1", Loopback: true},
		"box.example":                           {},
	} {
		if got, err := ParseAddress(written); got != want || (err != nil) != (want == Address{}) {
			t.Errorf("%s: got %+v, %v", written, got, err)
		}
	}
}

func TestATokenStaysWithItsGateway(t *testing.T) {
	home := t.TempDir()
	for _, step := range []struct{ gateway, invitation, want string }{{"wss://a", "first", "first"}, {"wss://a", "", "first"}, {"wss://b", "", ""}} {
		id, err := LoadIdentity(home)
		if err == nil {
			err = id.Use(step.gateway, step.invitation)
		}
		if err != nil || id.Token != step.want {
			t.Fatalf("%+v: got %+v, %v", step, id, err)
		}
	}
}
