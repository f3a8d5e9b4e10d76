package irc_test

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

func TestTLSThroughAProxy(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE names the roots only on Linux")
	}
	s := newServer(t)
	alice := s.join("alice", "alice")
	certified := httptest.NewTLSServer(nil) // for its certificate, which covers example.com
	defer certified.Close()
	// The proxy ends the TLS itself, in front of the server.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != "example.com:6697" {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		tunnel, _, _ := http.NewResponseController(w).Hijack()
		defer tunnel.Close()
		fmt.Fprint(tunnel, "HTTP/1.1 200 OK\r\n\r\n")
		if server, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", s.port)); err == nil {
			defer server.Close()
			client := tls.Server(tunnel, &tls.Config{Certificates: certified.TLS.Certificates})
			go func() { _, _ = io.Copy(client, server) }()
			_, _ = io.Copy(server, client)
		}
	}))
	defer proxy.Close()
	dir := t.TempDir()
	roots, passwordFile := filepath.Join(dir, "roots.pem"), filepath.Join(dir, "password")
	u := clitest.New(t, fmt.Sprintf(`{channels: {irc: {host: "example.com", nick: "crab", passwordFile: %q}}}`, passwordFile), "HTTPS_PROXY="+proxy.URL, "SSL_CERT_FILE="+roots)
	u.Put(roots, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw})))
	u.Put(passwordFile, password+"\n")
	u.OK("call", "message", "action=send", "target=alice", "message=through the tunnel")
	alice.await("through the tunnel")
	problem, _ := u.Run(1, "call", "message", "action=send", "target=alice", "message="+password)
	Contains(t, problem, "the secret channels.irc.passwordFile")
}
