package extract

import (
	"slices"
	"strings"

	"golang.org/x/net/html/atom"
)

// Obstacle is a reason why a page's HTML does not hold what a person sees. It is worded to follow "is".
type Obstacle string

// The obstacles.
const (
	Shell     Obstacle = "an empty shell that scripts fill in"
	Challenge Obstacle = "a challenge that checks for a person or a browser"
)

const (
	// A page with more text than these has content, whatever else it says.
	maxChallengeText = 1200
	maxNoticeText    = 300
	maxShellText     = 40
)

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func (d *document) visibleSize() (size int) {
	for _, b := range d.blocks {
		size += int(b.size)
	}
	return size
}

func (d *document) obstacle(source string) Obstacle {
	size := d.visibleSize()
	if size > maxChallengeText {
		return ""
	}
	title, text := strings.ToLower(d.title), strings.ToLower(string(d.textWithin(0)))
	switch {
	case slices.Contains([]string{"just a moment", "attention required! | cloudflare", "robot check", "robot or human?", "are you a robot?",
		"pardon our interruption", "client challenge", "making sure you're not a bot!", "ddos-guard", "vercel security checkpoint",
		"access to this page has been denied", "human verification", "安全验证", "百度安全验证"}, strings.TrimRight(title, ".…")),
		containsAny(text, "verify you are human", "verify you are a human", "verify that you are human", "verifying you are human", "confirm you are human",
			"checking your browser before", "checking if the site connection is secure", "enable javascript and cookies to continue",
			"sure you're not a robot", "verify that you're not a robot", "unusual traffic from your computer", "complete the security check",
			"环境异常", "完成验证后即可继续访问", "请完成安全验证"),
		size < maxNoticeText && containsAny(source, "window._cf_chl_opt", "captcha-delivery.com", "px-captcha", "_Incapsula_Resource", "awsWafCookieDomainList"):
		return Challenge
	case (d.scripts > 0 || d.description != "") && (size == 0 && !d.hasPicture() || size < maxShellText && containsAny(text, "loading", "please wait", "加载中")),
		size < maxNoticeText && containsAny(text, "enable javascript", "javascript enabled", "javascript is required", "requires javascript",
			"javascript is disabled", "turn on javascript", "启用 javascript", "启用javascript"):
		return Shell
	}
	return ""
}

// hasPicture reports whether there is an image with a description, which a spinner or a counter lacks.
func (d *document) hasPicture() bool {
	return slices.ContainsFunc(d.nodes, func(n node) bool {
		return n.tag == atom.Img && n.text.len() > 0 && !containsAny(strings.ToLower(string(d.bytes(n.text))), "load", "logo")
	})
}

// refreshTarget gives the address in the meta refresh of a page that only forwards.
func (d *document) refreshTarget() string {
	_, target, _ := strings.Cut(d.refresh, ";")
	if target = strings.TrimSpace(target); target == "" || d.visibleSize() > maxNoticeText {
		return ""
	}
	if key, value, ok := strings.Cut(target, "="); ok && strings.EqualFold(strings.TrimSpace(key), "url") {
		target = value
	}
	return strings.Trim(target, `'" `)
}
