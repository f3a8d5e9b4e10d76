// Package media holds the tools that look at images and make images, music, video and speech.
package media

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const (
	group    = "media"
	mediaDir = "media"
)

// Service holds what the media tools need from the rest of chela, and the jobs that this process follows.
type Service struct {
	Store  *store.Store
	Home   string
	Config func() *config.Config
	Warn   func(string)
	// Life ends when chela closes.
	Life context.Context //nolint:containedctx // jobs outlive their calls
	// HasModel reports whether there is a model to show images to.
	HasModel func(*config.Config) bool
	// Ask shows images to the first of the models that answers; with none, to the agent's own.
	Ask func(ctx context.Context, agent string, models []string, prompt string, images []tool.Content) (answer, model string, err error)
	// Wake brings news to the caller's session, once for each key.
	Wake func(caller tool.Caller, key, news string) error

	following sync.WaitGroup
	// owed holds the session of each job that this process follows and will tell of, by the job's id.
	owed sync.Map
}

// Tools returns the media tools for a config.
func (s *Service) Tools(cfg *config.Config) []tool.Tool {
	return []tool.Tool{s.lookTool(cfg), imageTool(cfg), s.musicTool(cfg), s.videoTool(cfg), speechTool(cfg)}
}

// file is a piece of media in memory.
type file struct {
	mimeType string
	data     []byte
}

// fileOf goes by the content, since services label it loosely.
func fileOf(data []byte, label string) file {
	sniffed := http.DetectContentType(data)
	switch {
	case sniffed == "application/ogg":
		sniffed = "audio/ogg"
	case sniffed == "audio/wave":
		sniffed = "audio/wav"
	case sniffed == "application/octet-stream" || strings.HasPrefix(sniffed, "text/") && label != "":
		sniffed, _, _ = strings.Cut(cmp.Or(label, sniffed), ";")
	}
	return file{sniffed, data}
}

func (f file) extension() string {
	_, subtype, _ := strings.Cut(f.mimeType, "/")
	return "." + cmp.Or(map[string]string{"jpeg": "jpg", "mpeg": "mp3", "quicktime": "mov", "octet-stream": "bin"}[subtype], strings.TrimPrefix(subtype, "x-"), "bin")
}

// save puts files into the workspace, beside and never over what is there.
func save(ctx context.Context, kind, name string, files []file) (paths []workspace.Path, err error) {
	name = filepath.Base(cmp.Or(name, kind+time.Now().Format("-20060102-150405")))
	for _, each := range files {
		path, _, err := workspace.Save(ctx, mediaDir, strings.TrimSuffix(name, filepath.Ext(name))+each.extension(), bytes.NewReader(each.data))
		if err != nil {
			return paths, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
