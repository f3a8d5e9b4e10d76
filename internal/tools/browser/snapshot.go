package browser

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/browser/cdp"
)

const (
	snapshotPage  = 40_000
	largestPage   = 200_000
	efficientPage = 8_000
	// glancePage is the part of a new page that comes unasked.
	glancePage = 12_000
	maxChanges = 4_000
	maxRemoved = 150
	longLine   = 2_000

	maxFrames      = 40
	maxOwners      = 5_000
	framePatience  = 3 * time.Second
	maxShadowDepth = 5
)

// view is a snapshot.
type view struct {
	lines      []string
	frames     []*frame
	url, title string
	document   float64 // differs after a navigation
}

// look describes a frame and the frames in it.
func (t *tab) look(ctx context.Context, f *frame, of target, urls bool) (*view, error) {
	v := &view{}
	return v, v.add(ctx, f, of, urls, "")
}

type frameSnapshot struct {
	Text, Title, URL string
	Document         float64
	NextRef          int64
	Suspects         int
	Frames           []struct {
		Line int
		Ref  string
	}
}

func (f *frame) snapshot(ctx context.Context, of target, urls bool) (taken frameSnapshot, err error) {
	service := f.tab.browser.service
	for range maxShadowDepth {
		first := service.lastRef.Load() + 1
		err = f.run(ctx, "snapshot", cdp.Params{"ref": of.Ref, "selector": of.Selector, "urls": urls, "firstRef": first, "lastKept": f.tab.lastKept[f.id]}, &taken)
		if err != nil {
			return taken, err
		}
		if taken.NextRef > first {
			service.lastRef.Add(taken.NextRef - first)
			f.tab.lastKept[f.id] = taken.NextRef - 1
			f.tab.owners = append(f.tab.owners[max(0, len(f.tab.owners)-maxOwners):], refRange{first, taken.NextRef - 1, f})
		}
		if taken.Suspects == 0 || !f.openClosedRoots(ctx) {
			break
		}
	}
	return taken, nil
}

// openClosedRoots hands the page script the closed shadow roots of the elements that it suspects, and reports whether there were any.
func (f *frame) openClosedRoots(ctx context.Context) (opened bool) {
	defer f.release()
	var elements struct {
		Result []struct{ Value remoteObject }
	}
	list, err := f.invoke(ctx, "takeSuspects", cdp.Params{}, false)
	if err != nil || f.call(ctx, "Runtime.getProperties", cdp.Params{"objectId": list.ObjectID, "ownProperties": true}, &elements) != nil {
		return false
	}
	for _, element := range elements.Result {
		host, _ := f.describe(ctx, element.Value.ObjectID) // what is no element has no roots
		for _, root := range host.ShadowRoots {
			if world, err := f.world(ctx); err == nil && root.ShadowRootType == "closed" {
				handle, _ := f.object(ctx, root, world.id) // adopt then fails
				_, err = f.invoke(ctx, "adopt", cdp.Params{"objectId": handle}, true)
				opened = opened || err == nil
			}
		}
	}
	return opened
}

func (v *view) add(ctx context.Context, f *frame, of target, urls bool, indent string) error {
	taken, err := f.snapshot(ctx, of, urls)
	if err != nil {
		return err
	}
	if v.frames = append(v.frames, f); len(v.frames) == 1 {
		v.url, v.title, v.document = taken.URL, taken.Title, taken.Document
	}
	for i, line := range strings.Split(taken.Text, "\n") {
		v.lines = appendInParts(v.lines, indent, line)
		if len(taken.Frames) > 0 && taken.Frames[0].Line == i {
			v.addFrame(ctx, f, taken.Frames[0].Ref, urls, indent+strings.Repeat(" ", depthOf(line)+1))
			taken.Frames = taken.Frames[1:]
		}
	}
	return context.Cause(ctx)
}

// appendInParts splits a long line, so that every line fits a page.
func appendInParts(lines []string, indent, line string) []string {
	for line != "" {
		part := text.Head(line, longLine)
		if space := strings.LastIndexByte(part, ' '); len(part) < len(line) && space > longLine/2 {
			part = part[:space+1]
		}
		lines, line = append(lines, indent+part), line[len(part):]
	}
	return lines
}

// addFrame never fails: one stuck advertisement must not hide the page.
func (v *view) addFrame(ctx context.Context, parent *frame, ref string, urls bool, indent string) {
	if len(v.frames) >= maxFrames {
		v.lines = append(v.lines, indent+"(not shown; take a snapshot with this ref)")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, framePatience)
	defer cancel()
	child, err := parent.child(ctx, target{Ref: ref})
	if err != nil || v.add(ctx, child, target{}, urls, indent) != nil {
		v.lines = append(v.lines, indent+"(not loaded)")
	}
}

func depthOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func refIn(line string) string {
	_, rest, _ := strings.Cut(line, "[ref=")
	ref, _, _ := strings.Cut(rest, "]")
	return ref
}

// refresh takes the snapshot that the next change is measured against.
func (t *tab) refresh(ctx context.Context) error {
	taken, err := t.look(ctx, t.top(), target{}, false)
	if _, replaced := errors.AsType[*cdp.Error](err); replaced { // the page moved on just then
		t.browser.await(ctx, requestPatience, func() bool { return !t.parsing })
		taken, err = t.look(ctx, t.top(), target{}, false)
	}
	if err == nil {
		t.seen = taken
	}
	return err
}

func (c *call) snapshot(ctx context.Context) error {
	if err := c.tab.refresh(ctx); err != nil {
		return err
	}
	shown := c.tab.seen
	var err error
	if scope := c.args.target(); scope.String() != "" || c.args.Frame != "" {
		scope.Selector = cmp.Or(c.args.Frame, scope.Selector)
		err = c.withElement(ctx, c.args.step, scope, func(f *frame) (err error) {
			shown, err = c.tab.look(ctx, f, scope, c.args.URLs)
			return err
		})
	} else if c.args.URLs {
		shown, err = c.tab.look(ctx, c.tab.top(), target{}, true)
	}
	if err != nil {
		return err
	}
	size, controlsOnly := snapshotPage, c.args.Interactive
	if cmp.Or(c.args.Mode, c.cfg.Browser.SnapshotDefaults.Mode) == "efficient" {
		size, controlsOnly = efficientPage, true
	}
	lines := slices.DeleteFunc(slices.Clone(shown.lines), func(line string) bool {
		return controlsOnly && refIn(line) == "" || c.args.Depth > 0 && depthOf(line) >= c.args.Depth
	})
	c.sayPage(c.tab.seen)
	c.sayLines(lines, c.args.Offset, c.pageSize(size), "snapshot")
	c.details["format"], c.details["nodeCount"] = cmp.Or(c.args.SnapshotFormat, "ai"), len(lines)
	if c.args.Labels {
		return c.screenshot(ctx)
	}
	return nil
}

func (c *call) pageSize(usual int) int {
	return min(cmp.Or(max(c.args.MaxChars, 0), usual), largestPage)
}

func (c *call) sayPage(v *view) {
	status := 0
	c.browser.update(func() { status = c.tab.status })
	c.say("Tab %s: %s %q", c.tab.handle, text.Shorten(v.url, 500), text.Shorten(v.title, 200))
	if c.details["url"] = v.url; status >= 400 {
		c.say("HTTP status %d.", status)
	}
}

// sayLines shows as many lines as fit, from an offset on, and how to get the rest.
func (c *call) sayLines(lines []string, offset, size int, action string) {
	offset = min(max(offset, 0), len(lines))
	end := offset
	for ; end < len(lines) && (end == offset || size > len(lines[end])) && (c.args.Limit <= 0 || end-offset < c.args.Limit); end++ {
		size -= len(lines[end]) + 1
	}
	shown := strings.Join(lines[offset:end], "\n")
	c.say("%s", cmp.Or(shown, "(nothing)"))
	c.details["truncated"], c.details["refs"] = end < len(lines), strings.Count(shown, "[ref=")
	if end < len(lines) {
		c.say("[%d of %d lines follow. Continue with action=%s offset=%d.]", len(lines)-end, len(lines), action, end)
	}
}

// changing runs an act and then says what it changed. A failed batch has changed things too.
func (c *call) changing(ctx context.Context, act func() error) error {
	if c.tab.seen == nil && c.args.Action != "dialog" {
		if err := c.tab.refresh(ctx); err != nil {
			return err
		}
	}
	began := time.Now()
	err := act()
	if err == nil {
		c.settle(ctx, began, pageTimeout/2)
	}
	if ctx.Err() == nil && (err == nil || c.args.Kind == "batch" || c.args.Kind == "fill") {
		err = cmp.Or(err, c.showChanges(ctx))
	}
	if errors.Is(context.Cause(ctx), errTabClosed) { // as a login popup does when it is done
		return nil
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (c *call) showChanges(ctx context.Context) error {
	before := c.tab.seen
	if err := c.tab.refresh(ctx); err != nil {
		return err
	}
	after := c.tab.seen
	if before == nil || before.document != after.document {
		c.sayPage(after)
		c.sayLines(after.lines, 0, glancePage, "snapshot")
		return nil
	}
	if before.url != after.url || before.title != after.title {
		c.sayPage(after)
	}
	added, removed := missingFrom(before.lines, after.lines), missingFrom(after.lines, before.lines)
	stillThere := map[string]bool{}
	for _, line := range added {
		stillThere[refIn(line)] = refIn(line) != ""
	}
	removed = slices.DeleteFunc(removed, func(line string) bool { return stillThere[refIn(line)] })
	switch {
	case len(added)+len(removed) > 0:
		c.sayCapped("Now:", added, maxChanges)
		c.sayCapped("Gone:", removed, maxRemoved)
	case slices.Equal(before.lines, after.lines):
		c.say("Done; the page looks the same.")
	default:
		c.sayCapped("The order has changed:", after.lines[commonStart(before.lines, after.lines):], maxChanges)
	}
	return nil
}

// missingFrom returns the lines that base lacks, counting repeats.
func missingFrom(base, lines []string) (missing []string) {
	counts := make(map[string]int, len(base))
	for _, line := range base {
		counts[strings.TrimLeft(line, " ")]++
	}
	for _, line := range lines {
		if line = strings.TrimLeft(line, " "); counts[line] == 0 {
			missing = append(missing, line)
		} else {
			counts[line]--
		}
	}
	return missing
}

func commonStart(a, b []string) (count int) {
	for count < min(len(a), len(b)) && a[count] == b[count] {
		count++
	}
	return count
}

func (c *call) sayCapped(heading string, lines []string, size int) {
	for i, line := range lines {
		if i == 0 {
			c.say("%s", heading)
		}
		if size -= len(line) + 1; size < 0 {
			c.say("[%d more lines; see action=snapshot]", len(lines)-i)
			return
		}
		c.say("%s", line)
	}
}
