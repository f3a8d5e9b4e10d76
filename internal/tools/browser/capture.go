package browser

import (
	"bytes"
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/chela/chela/internal/extract"
	"github.com/chela/chela/internal/picture"
	"github.com/chela/chela/internal/tools/browser/cdp"
	"github.com/chela/chela/tool"
)

const (
	textPage = 20_000
	// tallestShot is the most that Chromium draws in one piece.
	tallestShot = 16_000
	capturesDir = "media/browser"
)

type box struct{ X, Y, Width, Height float64 }

// text gives the main content, as web_fetch would from the page after its scripts have run.
func (c *call) text(ctx context.Context) error {
	if err := c.tab.refresh(ctx); err != nil {
		return err
	}
	var page struct{ HTML, URL string }
	scope := c.args.target()
	var err error
	if scope.String() == "" {
		err = c.tab.top().run(ctx, "html", scope, &page)
	} else {
		err = c.runOn(ctx, c.args.step, scope, "html", cdp.Params{}, &page)
	}
	if err != nil {
		return err
	}
	base, _ := url.Parse(page.URL) // without it, links stay relative
	content := extract.HTML(page.HTML, extract.Options{URL: base, Whole: scope.String() != ""}).Content
	var lines []string
	for line := range strings.SplitSeq(content, "\n") {
		if lines = appendInParts(lines, "", line); line == "" {
			lines = append(lines, "")
		}
	}
	c.sayPage(c.tab.seen)
	c.sayLines(lines, c.args.Offset, c.pageSize(textPage), "text")
	return nil
}

func (c *call) screenshot(ctx context.Context) error {
	format := cmp.Or(c.args.Type, "png")
	params := cdp.Params{"format": format, "optimizeForSpeed": true}
	if c.args.FullPage || c.args.target().String() != "" {
		area, err := c.areaToCapture(ctx)
		if err != nil {
			return err
		}
		if area.Height > tallestShot {
			c.say("Only the top %d of %.0f pixels are shown.", tallestShot, area.Height)
		}
		params["clip"] = cdp.Params{"x": area.X, "y": area.Y, "width": min(area.Width, maxSide), "height": min(area.Height, tallestShot), "scale": 1}
		params["captureBeyondViewport"] = true
	}
	if c.args.Labels {
		if err := c.tab.refresh(ctx); err != nil {
			return err
		}
		c.showLabels(ctx, true)
		defer c.showLabels(ctx, false)
	}
	var shot struct{ Data []byte }
	if err := c.tab.call(ctx, "Page.captureScreenshot", params, &shot); err != nil {
		return err
	}
	c.image = shot.Data
	return c.save(ctx, capturesDir, captureName(format), bytes.NewReader(shot.Data))
}

func (c *call) showLabels(ctx context.Context, show bool) {
	for _, f := range c.tab.seen.frames {
		_ = f.run(ctx, "labels", cdp.Params{"show": show}, nil) // a frame that has gone needs none
	}
}

// areaToCapture returns the element's box, or the whole page's, in the page's coordinates.
func (c *call) areaToCapture(ctx context.Context) (area box, err error) {
	var middle point
	if of := c.args.target(); of.String() != "" {
		var local point
		if middle, err = c.locate(ctx, c.args.step, of, true); err == nil {
			err = cmp.Or(c.runOn(ctx, c.args.step, of, "point", cdp.Params{"any": true}, &local), c.runOn(ctx, c.args.step, of, "size", cdp.Params{}, &area))
		}
		area.X, area.Y = area.X+middle.X-local.X, area.Y+middle.Y-local.Y // the offset of its frame
	}
	var layout struct {
		CSSContentSize    box
		CSSLayoutViewport struct{ PageX, PageY float64 }
	}
	if err = cmp.Or(err, c.tab.call(ctx, "Page.getLayoutMetrics", nil, &layout)); area.Width == 0 {
		return layout.CSSContentSize, err
	}
	area.X, area.Y = area.X+layout.CSSLayoutViewport.PageX, area.Y+layout.CSSLayoutViewport.PageY
	return area, err
}

func (c *call) pdf(ctx context.Context) error {
	var printed struct{ Data []byte }
	if err := c.tab.call(ctx, "Page.printToPDF", cdp.Params{"printBackground": true}, &printed); err != nil {
		return err
	}
	return c.save(ctx, capturesDir, captureName("pdf"), bytes.NewReader(printed.Data))
}

func captureName(extension string) string { return time.Now().Format("20060102-150405.") + extension }

// withPicture adds a screenshot to a result. The saved file keeps its full size.
func withPicture(result tool.Result, data []byte) tool.Result {
	fitted, err := picture.Fit(data, max(picture.MaxSide, windowWidth)) // so that clickCoords can use what it shows
	if err != nil {
		result.Content = append(result.Content, tool.Textf("It cannot be shown here: %v", err).Content...)
		return result
	}
	return result.WithMedia(fitted.MIMEType, fitted.Data)
}
