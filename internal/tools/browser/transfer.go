package browser

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/browser/cdp"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const (
	maxTransfer  = 1 << 30
	maxDownloads = 20
	// downloadPatience is how long a result waits for a download that its act set off.
	downloadPatience = 2 * time.Second
)

type download struct{ id, name, state string }

// followDownload runs under the lock.
func (b *instance) followDownload(e event) {
	if e.SuggestedFilename != "" {
		b.downloads = append(b.downloads, &download{e.GUID, e.SuggestedFilename, "inProgress"})
	}
	i := slices.IndexFunc(b.downloads, func(d *download) bool { return d.id == e.GUID })
	if i < 0 {
		return
	}
	if b.downloads[i].state = cmp.Or(e.State, "inProgress"); e.ReceivedBytes > maxTransfer || i >= maxDownloads {
		b.tell("The download %q was stopped: the limit is %s each, and %d at a time.", b.downloads[i].name, text.Size(maxTransfer), maxDownloads)
		b.downloads = slices.Delete(b.downloads, i, i+1)
		go b.conn.Send("", "Browser.cancelDownload", cdp.Params{"guid": e.GUID})
	}
}

func (b *instance) downloading() bool {
	return slices.ContainsFunc(b.downloads, func(d *download) bool { return d.state == "inProgress" })
}

func (c *call) download(ctx context.Context) error {
	if c.browser.attached {
		return tool.Errorf(tool.Unavailable, "an attached browser keeps its downloads to itself")
	}
	if c.args.target().String() != "" {
		if err := c.pointAt(ctx, c.args.step, c.args.target()); err != nil {
			return err
		}
	} else if c.args.TargetURL != "" {
		if err := c.navigate(ctx); err != nil {
			return err
		}
		// The browser shows a PDF, an image or a text, where it would download any other file.
		if c.browser.await(ctx, 0, func() bool { return len(c.browser.downloads) == 0 }) {
			if err := c.saveShown(ctx); err != nil {
				return err
			}
		}
	}
	return c.awaitDownload(ctx)
}

func (c *call) saveShown(ctx context.Context) error {
	if c.browser.await(ctx, 0, func() bool { return c.tab.status >= http.StatusBadRequest }) {
		return tool.Errorf(tool.Failed, "nothing was downloaded")
	}
	c.out = nil
	return c.tab.top().run(ctx, "save", nil, nil)
}

func (c *call) awaitDownload(ctx context.Context) error {
	b, limit := c.browser, c.args.timeout(pageTimeout)
	if !b.await(ctx, limit, func() bool { return len(b.downloads) > 0 && !b.downloading() }) {
		return tool.Errorf(tool.Timeout, "no download finished within %s; action download waits again", limit)
	}
	return nil
}

// collectDownloads moves finished downloads into the workspace.
func (c *call) collectDownloads(ctx context.Context) {
	b := c.browser
	b.await(ctx, downloadPatience, func() bool { return !b.downloading() })
	var all []download
	b.update(func() {
		for _, d := range b.downloads {
			all = append(all, *d)
		}
		b.downloads = slices.DeleteFunc(b.downloads, func(d *download) bool { return d.state != "inProgress" })
	})
	for _, d := range all {
		if d.state == "inProgress" {
			c.say("%q is still downloading; action download waits for it.", d.name)
			continue
		}
		held := filepath.Join(b.scratch, filepath.Base(d.id))
		file, err := os.Open(held)
		if err == nil {
			err = c.save(ctx, "downloads", d.name, file)
			file.Close()
			os.Remove(held)
		}
		if err != nil || d.state != "completed" {
			c.say("The download %q failed: %v", d.name, cmp.Or(map[string]error{"canceled": errors.New("it was cut off")}[d.state], err))
		}
	}
}

// save puts a new file into the workspace: where the call said, else into dir. It never replaces one.
func (c *call) save(ctx context.Context, dir, name string, content io.Reader) (err error) {
	var path workspace.Path
	var size int64
	if err = fs.ErrExist; c.saveAs != nil {
		path, c.saveAs = *c.saveAs, nil
		if size, err = path.Create(ctx, content); errors.Is(err, fs.ErrExist) {
			c.say("%s exists, and was left alone.", path)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		path, size, err = workspace.Save(ctx, dir, name, content)
	}
	if err == nil {
		c.details["path"], c.details["media"] = path.Real, map[string]string{"mediaUrl": path.Real}
		c.say("Saved %s (%s).", path, text.Size(size))
	}
	return err
}

// upload gives the browser copies: it opens files later and by name, past the file boundary.
func (c *call) upload(ctx context.Context) error {
	if len(c.uploads) == 0 {
		return tool.Errorf(tool.Invalid, "upload needs paths")
	}
	var copies []string
	for _, path := range c.uploads {
		copied, err := c.copyAside(ctx, path)
		if err != nil {
			return err
		}
		copies = append(copies, copied)
	}
	t, of := c.tab, c.args.target()
	c.browser.conn.Send(t.session, "Page.setInterceptFileChooserDialog", cdp.Params{"enabled": true})
	return c.changing(ctx, func() error {
		if of.String() == "" {
			t.offerFiles(copies)
			c.say("The files go to the file chooser that is open, or else to the next.")
			return nil
		}
		isInput := false
		err := c.withElement(ctx, c.args.step, of, func(f *frame) error {
			if err := f.run(ctx, "isFileInput", of, &isInput); err != nil || !isInput {
				return err
			}
			input, err := f.node(ctx, of)
			if err != nil {
				return err
			}
			return f.call(ctx, "DOM.setFileInputFiles", cdp.Params{"files": copies, "backendNodeId": input.BackendNodeID}, nil)
		})
		if err != nil || isInput {
			return err
		}
		c.browser.update(func() { t.chooser, t.nextFiles = nil, copies })
		defer c.browser.update(func() { t.nextFiles = nil })
		if err = c.pointAt(ctx, c.args.step, of); err == nil && !c.browser.await(ctx, requestPatience, func() bool { return t.nextFiles == nil }) {
			err = tool.Errorf(tool.Invalid, "clicking %s opened no file chooser", of)
		}
		return err
	})
}

func (c *call) copyAside(ctx context.Context, path workspace.Path) (string, error) {
	file, info, err := path.Open(ctx)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info.IsDir() || info.Size() > maxTransfer {
		return "", tool.Errorf(tool.Invalid, "%s is a directory, or over the limit of %s", path, text.Size(maxTransfer))
	}
	dir, err := os.MkdirTemp(c.browser.scratch, "upload-")
	if err != nil {
		return "", err
	}
	copied, err := os.Create(filepath.Join(dir, filepath.Base(path.Real)))
	if err != nil {
		return "", err
	}
	_, err = io.Copy(copied, file)
	return copied.Name(), errors.Join(err, copied.Close())
}

func (t *tab) offerFiles(files []string) {
	t.browser.update(func() {
		if t.nextFiles = files; t.chooser != nil {
			t.chooser(files)
			t.chooser, t.nextFiles = nil, nil
		}
	})
}

// chooserOpened runs under the lock.
func (t *tab) chooserOpened(session string, input int) {
	choose := func(files []string) {
		go t.browser.conn.Send(session, "DOM.setFileInputFiles", cdp.Params{"files": files, "backendNodeId": input})
	}
	if t.nextFiles == nil {
		t.chooser = choose
		t.browser.tell("A file chooser is open; answer it with action upload.")
		return
	}
	choose(t.nextFiles)
	t.nextFiles = nil
}
