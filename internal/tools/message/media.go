package message

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const (
	// maxUpload bounds all the files of one call together, whatever the service would take.
	maxUpload = 100 << 20
	// MaxDownload is the largest file that is taken from a chat.
	MaxDownload = 20 << 20
)

// source is a file that is yet to be read: at a URL, at a path, or given as data.
type source struct {
	channel.File
	url  string
	path workspace.Path
}

func (s source) String() string { return cmp.Or(s.url, s.path.Real, s.Name, "given as data") }

// mediaSources resolves the files that a call names, and declares their reading.
func (c *call) mediaSources(ctx context.Context) (sources []source, err error) {
	named := c.Attachments
	switch {
	case c.Media != "":
		named = append([]attachment{{Media: c.Media, Name: c.Filename, MIMEType: c.ContentType}}, named...)
	case c.Buffer != "":
		data := c.Buffer
		if !strings.HasPrefix(data, "data:") {
			data = "data:;base64," + data
		}
		named = append([]attachment{{Media: data, Name: c.Filename, MIMEType: c.ContentType}}, named...)
	}
	for _, each := range named {
		from := source{File: channel.File{Name: each.Name, MIMEType: each.MIMEType, Voice: c.AsVoice, Document: c.ForceDocument, Animation: c.GIFPlayback}}
		switch scheme, _, _ := strings.Cut(strings.ToLower(text.Head(each.Media, 8)), ":"); scheme {
		case "http", "https":
			from.url = each.Media
		case "data":
			err = from.decode(each.Media)
		default:
			err = c.locate(ctx, &from, strings.TrimPrefix(each.Media, "file://"))
		}
		if err != nil {
			return nil, err
		}
		sources = append(sources, from)
	}
	return sources, nil
}

func (c *call) locate(ctx context.Context, from *source, name string) (err error) {
	if c.caller.Stranger && !c.caller.Offered("read") {
		return tool.Errorf(tool.Denied, "only the owner may have files sent from this machine")
	}
	if from.path, err = workspace.Resolve(ctx, name); err == nil {
		from.Name, c.acts = cmp.Or(from.Name, filepath.Base(name)), append(c.acts, from.path.Act(tool.ReadFile))
	}
	return err
}

func (s *source) decode(dataURL string) (err error) {
	header, content, _ := strings.Cut(dataURL[len("data:"):], ",")
	mimeType, isBase64 := strings.CutSuffix(header, ";base64")
	s.MIMEType = cmp.Or(s.MIMEType, mimeType)
	if s.Data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(content, "=\r\n")); err != nil || !isBase64 {
		return tool.Errorf(tool.Invalid, "the file's data is not base64")
	}
	return nil
}

func (c *call) readAll(ctx context.Context, sources []source) (files []channel.File, err error) {
	room := int64(maxUpload)
	for _, from := range sources {
		switch {
		case from.url != "":
			err = c.download(ctx, &from, room)
		case from.path.Real != "":
			from.Data, err = from.path.ReadFile(ctx, room)
		}
		if err != nil {
			return nil, err
		}
		if name := c.cfg.Known.Find(string(from.Data)); name != "" {
			return nil, tool.Errorf(tool.Denied, "%s holds the credential %s, and was not sent", from, name)
		}
		files, room = append(files, typed(from.File)), max(1, room-int64(len(from.Data)))
	}
	return files, nil
}

// download fetches a file here, so that the address guard judges the URL and not the chat service.
func (c *call) download(ctx context.Context, from *source, limit int64) error {
	transport := c.cfg.Guard(c.cfg.Tools.Web.Fetch.SSRFPolicy, "tools.web.fetch.ssrfPolicy").Transport()
	defer transport.CloseIdleConnections()
	reply, err := rest.Over(transport).Bytes(ctx, rest.Request{URL: from.url, MaxBytes: limit, Timeout: 2 * time.Minute, Retries: 1})
	if status, ok := errors.AsType[*rest.StatusError](err); ok {
		err = fmt.Errorf("HTTP %d", status.Status) // without the page's own words
	}
	if err != nil {
		return fmt.Errorf("nothing was sent: cannot fetch the media: %w", err)
	}
	from.Data = reply.Body
	if parsed, err := url.Parse(from.url); err == nil && from.Name == "" {
		from.Name = path.Base(parsed.Path)
	}
	return nil
}

// typed gives a file a harmless name, and a type if it has none: by its content, else by its name.
func typed(file channel.File) channel.File {
	file.Name = strings.TrimLeft(strings.Map(func(r rune) rune {
		if r == '/' || r == '\\' || r == '"' || !unicode.IsPrint(r) {
			return '_'
		}
		return r
	}, text.Tail(file.Name, 120)), "._")
	if file.MIMEType, _, _ = mime.ParseMediaType(file.MIMEType); file.MIMEType == "" {
		file.MIMEType, _, _ = strings.Cut(http.DetectContentType(file.Data), ";")
		if byName := mime.TypeByExtension(filepath.Ext(file.Name)); byName != "" && !strings.HasPrefix(file.MIMEType, "image/") {
			file.MIMEType, _, _ = strings.Cut(byName, ";")
		}
	}
	if file.MIMEType == "application/ogg" {
		file.MIMEType = "audio/ogg"
	}
	if file.Name == "" {
		file.Name = "file"
		if extensions, _ := mime.ExtensionsByType(file.MIMEType); len(extensions) > 0 {
			file.Name += extensions[0]
		}
	}
	return file
}

// MediaDir is where the files that an agent gets from chats are kept.
func (s *Service) MediaDir(agent string) string { return filepath.Join(s.Home, "inbound", agent) }

// keep saves a file from a chat, and returns its path.
func (s *Service) keep(agent string, file channel.File) (string, error) {
	dir := s.MediaDir(agent)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	name := filepath.Join(dir, strings.ToLower(rand.Text()[:8])+"-"+typed(file).Name)
	return name, os.WriteFile(name, file.Data, 0o600)
}
