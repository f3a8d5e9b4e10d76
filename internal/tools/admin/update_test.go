package admin_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

// site is a user whose chela is a file of its own, and the place that it updates from.
type site struct {
	*clitest.User
	key      ed25519.PrivateKey
	dir      string
	original os.FileInfo
	// real is a working chela for a release's script to run.
	real string
}

func newSite(t *testing.T) *site {
	public, private, err := ed25519.GenerateKey(nil)
	Check(t, err)
	s := &site{key: private, dir: t.TempDir()}
	server := httptest.NewServer(http.FileServer(http.Dir(s.dir)))
	t.Cleanup(server.Close)
	der, _ := x509.MarshalPKIXPublicKey(public)
	s.User = clitest.New(t, fmt.Sprintf(`{gateway: {update: {url: %q, publicKey: %q}}}`, server.URL, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})))
	s.real, s.Binary = s.Binary, filepath.Join(t.TempDir(), "chela")
	Check(t, os.WriteFile(s.Binary, []byte(s.Get(s.real)), 0o755))
	s.original, err = os.Stat(s.Binary)
	Check(t, err)
	return s
}

func (s *site) publish(version, script string) (archivePath string) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for _, file := range [][2]string{{"README.md", "read me"}, {"chela", "#!/bin/sh\n" + script}} {
		Check(s.TB, files.WriteHeader(&tar.Header{Name: file[0], Mode: 0o755, Size: int64(len(file[1]))}))
		fmt.Fprint(files, file[1])
	}
	Check(s.TB, files.Close())
	Check(s.TB, zipped.Close())
	name := fmt.Sprintf("chela_%s_%s_%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
	list := fmt.Sprintf("%x  chela_%s_plan9_mips.tar.gz\n%x  %s\n", sha256.Sum256(nil), version, sha256.Sum256(archive.Bytes()), name)
	s.Put(s.dir+"/"+name, archive.String())
	s.Put(s.dir+"/checksums.txt", list)
	s.Put(s.dir+"/checksums.txt.sig", string(ed25519.Sign(s.key, []byte(list))))
	return s.dir + "/" + name
}

func (s *site) update(code int, want string) {
	s.TB.Helper()
	stdout, _ := s.Run(code, "call", "gateway", "action=update.run", "delayMs=0")
	Contains(s.TB, stdout, want)
}

func (s *site) isOriginal() bool {
	now, err := os.Stat(s.Binary)
	return err == nil && os.SameFile(now, s.original)
}

func TestUpdateTakesOnlyASignedReleaseThatComesUp(t *testing.T) {
	s := newSite(t)
	g := s.Gateway()
	works := "exec " + s.real + ` "$@"`
	s.update(1, "status 404")
	s.Put(s.publish("9.0.0", works), "other bytes")
	s.update(1, "signed checksum")
	s.Put(s.dir+"/checksums.txt", s.Get(s.dir+"/checksums.txt")+"\n")
	s.update(1, "signature")
	s.publish("9.0.0", "echo cannot start; exit 3")
	s.update(1, "does not come up: exit status 3: cannot start")
	s.publish("9.0.0", "exit 0")
	s.update(1, "does not come up")
	s.publish("nightly", works)
	s.update(0, "up to date")
	if left, _ := os.ReadDir(filepath.Dir(s.Binary)); !s.isOriginal() || len(left) != 1 {
		t.Fatalf("a refused update left %v", left)
	}

	s.publish("9.0.0", works)
	s.update(0, "Installed chela 9.0.0")
	g.AwaitStart()
	g.Stop()
	s.Gateway()
	Contains(t, s.Get(s.Binary), works)
}

func TestUpdateRollsBack(t *testing.T) {
	t.Run("when the real start fails", func(t *testing.T) {
		s := newSite(t)
		g := s.Gateway()
		s.publish("9.0.0", `[ "$2" = --trial ] && exec `+s.real+` "$@"; exec `+s.real+` "$@" --agent nobody`)
		s.update(0, "Installed")
		Eventually(t, "it has rolled back", func() bool { return s.isOriginal() && strings.Contains(g.Log(), "going back to the previous binary") })
	})
	t.Run("after a crash", func(t *testing.T) {
		s := newSite(t)
		g := s.Gateway()
		s.publish("9.0.0", "exec "+s.real+` "$@"`)
		s.update(0, "Installed")
		g.AwaitStart()
		g.Kill()
		Contains(t, s.Gateway().Log(), "9.0.0 does not come up: it crashed")
		if !s.isOriginal() {
			t.Error("the new binary is still in place")
		}
	})
}
