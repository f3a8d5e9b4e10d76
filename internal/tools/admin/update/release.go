// Package update replaces chela's binary by a signed release, and takes that back if it does not come up.
package update

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"runtime"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/text"
)

const (
	checksums = "checksums.txt"
	maxList   = 1 << 20
	maxBinary = 256 << 20
)

// source is a folder on the web that holds a release as GoReleaser lays it out.
type source struct {
	config.Update
	client *rest.Client
}

// release is an archive whose name and checksum the signature vouches for.
type release struct{ version, archive, sum string }

func (s source) get(ctx context.Context, name string, limit int64) ([]byte, error) {
	address, err := url.JoinPath(s.URL, name)
	if err != nil {
		return nil, errors.New("gateway.update.url is not a URL")
	}
	reply, err := s.client.Bytes(ctx, rest.Request{URL: address, MaxBytes: limit, Timeout: -1, Retries: 2})
	if status, refused := errors.AsType[*rest.StatusError](err); refused {
		return nil, fmt.Errorf("cannot download %s: status %d", name, status.Status) // the body is outside text
	} else if err != nil {
		return nil, fmt.Errorf("cannot download %s: %w", name, err)
	}
	return reply.Body, nil
}

// latest returns the release for this system.
func (s source) latest(ctx context.Context) (release, error) {
	key, err := ParseKey(s.PublicKey)
	if err != nil {
		return release{}, err
	}
	list, err := s.get(ctx, checksums, maxList)
	if err != nil {
		return release{}, err
	}
	signature, err := s.get(ctx, checksums+".sig", maxList)
	if err != nil {
		return release{}, err
	}
	if !ed25519.Verify(key, list, signature) {
		return release{}, fmt.Errorf("the signature of %s does not match gateway.update.publicKey", checksums)
	}
	ending := "_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"
	for line := range strings.Lines(string(list)) {
		sum, archive, _ := strings.Cut(strings.TrimSpace(line), "  ")
		version, ours := strings.CutPrefix(archive, "chela_")
		if version, fits := strings.CutSuffix(version, ending); ours && fits {
			return release{version, archive, sum}, nil
		}
	}
	return release{}, fmt.Errorf("the release has no chela_VERSION%s", ending)
}

// ParseKey reads an Ed25519 public key: PEM, or its bytes in base64.
func ParseKey(written string) (ed25519.PublicKey, error) {
	if block, _ := pem.Decode([]byte(written)); block != nil {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes) // then it is of no type
		if key, ok := parsed.(ed25519.PublicKey); ok {
			return key, nil
		}
	} else if key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(written)); err == nil && len(key) == ed25519.PublicKeySize {
		return key, nil
	}
	return nil, errors.New("gateway.update.publicKey is not an Ed25519 key, as PEM or as 32 bytes in base64")
}

// download writes a release's binary to out.
func (s source) download(ctx context.Context, r release, out io.Writer) error {
	archive, err := s.get(ctx, r.archive, maxBinary)
	if err != nil {
		return err
	}
	if sum := sha256.Sum256(archive); hex.EncodeToString(sum[:]) != r.sum {
		return fmt.Errorf("%s does not match its signed checksum", r.archive)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return fmt.Errorf("%s: %w", r.archive, err)
	}
	for files := tar.NewReader(unzipped); ; {
		file, err := files.Next()
		switch {
		case err != nil:
			return fmt.Errorf("found no file named chela in %s: %w", r.archive, err)
		case file.Typeflag != tar.TypeReg || path.Base(file.Name) != "chela":
			continue
		case file.Size > maxBinary:
			return fmt.Errorf("the binary in %s is over %s", r.archive, text.Size(maxBinary))
		}
		_, err = io.Copy(out, files)
		return err
	}
}
