package browser

import (
	"cmp"
	"strings"

	"github.com/chela/chela/tool"
)

type args struct {
	Action    string `json:"action" enum:"open,navigate,snapshot,act,text,screenshot,tabs,focus,close,dialog,upload,download,console,pdf,status,start,stop,profiles,doctor,waitfordownload"`
	TargetURL string `json:"targetUrl,omitempty" jsonschema:"open, navigate"`
	step
	Actions []step `json:"actions,omitempty" arg:"private" jsonschema:"batch: a list of acts"`
	Request *batch `json:"request,omitempty" arg:"hidden,private" jsonschema:"The act, in place of the top-level fields"`

	Offset      int      `json:"offset,omitempty" jsonschema:"Continues a snapshot or text"`
	Interactive bool     `json:"interactive,omitempty" jsonschema:"snapshot: only controls"`
	URLs        bool     `json:"urls,omitempty" jsonschema:"snapshot: show links' URLs"`
	FullPage    bool     `json:"fullPage,omitempty"`
	Accept      *bool    `json:"accept,omitempty" jsonschema:"dialog: the open one, else the next"`
	PromptText  string   `json:"promptText,omitempty" arg:"private"`
	Paths       []string `json:"paths,omitempty" jsonschema:"upload"`

	StopOnError    *bool  `json:"stopOnError,omitempty" arg:"hidden" jsonschema:"batch: default true"`
	Profile        string `json:"profile,omitempty" arg:"hidden" jsonschema:"A configured profile"`
	Label          string `json:"label,omitempty" arg:"hidden" jsonschema:"open: a name to use as targetId"`
	Path           string `json:"path,omitempty" arg:"hidden" jsonschema:"download, screenshot, pdf: where to save; it must not exist"`
	InputRef       string `json:"inputRef,omitempty" arg:"hidden" jsonschema:"upload: the same as ref"`
	Element        string `json:"element,omitempty" arg:"hidden" jsonschema:"upload, screenshot: the same as selector"`
	MaxChars       int    `json:"maxChars,omitempty" arg:"hidden" jsonschema:"snapshot, text: the size of a page"`
	Limit          int    `json:"limit,omitempty" arg:"hidden" jsonschema:"snapshot: most lines"`
	Depth          int    `json:"depth,omitempty" arg:"hidden" jsonschema:"snapshot: most levels"`
	Frame          string `json:"frame,omitempty" arg:"hidden" jsonschema:"snapshot: only the iframe that this selector matches"`
	Mode           string `json:"mode,omitempty" arg:"hidden" enum:"efficient" jsonschema:"snapshot: only controls, in short pages"`
	Labels         bool   `json:"labels,omitempty" arg:"hidden" jsonschema:"snapshot, screenshot: a picture with the refs drawn in"`
	Type           string `json:"type,omitempty" arg:"hidden" enum:"png,jpeg" jsonschema:"screenshot"`
	Level          string `json:"level,omitempty" arg:"hidden" enum:"debug,info,log,warn,warning,error" jsonschema:"console: the lowest level to show"`
	Compact        bool   `json:"compact,omitempty" arg:"hidden" jsonschema:"Snapshots are always compact"`
	SnapshotFormat string `json:"snapshotFormat,omitempty" arg:"hidden" enum:"aria,ai" jsonschema:"Both give the one format"`
	Refs           string `json:"refs,omitempty" arg:"hidden" enum:"role,aria" jsonschema:"Both give the one kind of ref"`
	Target         string `json:"target,omitempty" arg:"hidden" enum:"sandbox,host,node" jsonschema:"The browser runs on this machine; node is refused"`
	Node           string `json:"node,omitempty" arg:"hidden" jsonschema:"Refused"`
}

// step is one act.
type step struct {
	Kind     string   `json:"kind,omitempty" enum:"click,type,press,hover,select,fill,drag,wait,evaluate,batch,scrollIntoView,clickCoords,resize,close" jsonschema:"act"`
	TargetID string   `json:"targetId,omitempty" jsonschema:"A tab; default, the last used"`
	Ref      string   `json:"ref,omitempty"`
	Selector string   `json:"selector,omitempty" jsonschema:"CSS, instead of ref"`
	Text     string   `json:"text,omitempty" arg:"private" jsonschema:"type: replaces the value; wait: until it shows"`
	Submit   bool     `json:"submit,omitempty" jsonschema:"type: then Enter"`
	Key      string   `json:"key,omitempty" jsonschema:"press: Enter, Control+a"`
	Values   []string `json:"values,omitempty" jsonschema:"select"`
	Fields   []field  `json:"fields,omitempty" arg:"private" jsonschema:"fill"`
	StartRef string   `json:"startRef,omitempty"`
	EndRef   string   `json:"endRef,omitempty"`
	Fn       string   `json:"fn,omitempty" jsonschema:"evaluate, wait: JavaScript; gets ref's element"`
	TimeMs   int      `json:"timeMs,omitempty"`
	X        float64  `json:"x,omitempty"`
	Y        float64  `json:"y,omitempty"`
	Width    int      `json:"width,omitempty"`
	Height   int      `json:"height,omitempty"`

	URL         string   `json:"url,omitempty" arg:"hidden" jsonschema:"wait: until the URL holds this, where * is anything; also the same as targetUrl"`
	TextGone    string   `json:"textGone,omitempty" arg:"hidden" jsonschema:"wait: until it no longer shows"`
	LoadState   string   `json:"loadState,omitempty" arg:"hidden" enum:"load,domcontentloaded,networkidle" jsonschema:"wait"`
	DoubleClick bool     `json:"doubleClick,omitempty" arg:"hidden"`
	Button      string   `json:"button,omitempty" arg:"hidden" enum:"left,right,middle"`
	Modifiers   []string `json:"modifiers,omitempty" arg:"hidden" enum:"Alt,Control,ControlOrMeta,Meta,Shift"`
	DelayMs     int      `json:"delayMs,omitempty" arg:"hidden" jsonschema:"click, press: how long to hold, up to 5000"`
	Slowly      bool     `json:"slowly,omitempty" arg:"hidden" jsonschema:"type: key by key"`
	TimeoutMs   int      `json:"timeoutMs,omitempty" arg:"hidden" jsonschema:"How long to wait for the element, page or condition"`
}

// batch is an act that may hold others.
type batch struct {
	step
	Actions     []step `json:"actions,omitempty"`
	StopOnError *bool  `json:"stopOnError,omitempty"`
}

type field struct {
	Ref   string `json:"ref"`
	Value string `json:"value"`
	Type  string `json:"type,omitempty" arg:"hidden" jsonschema:"Not needed"`
}

// narrow spares the model a second copy of the acts' fields.
func narrow(schema *tool.Schema) {
	items := schema.Property("actions").Schema.Items
	items.Properties, items.Values = nil, &tool.Schema{}
}

// normalized folds the other spellings of a call into one.
func (a args) normalized() args {
	if a.Request != nil {
		a.Request.TargetID, a.Request.TimeoutMs = cmp.Or(a.Request.TargetID, a.TargetID), cmp.Or(a.Request.TimeoutMs, a.TimeoutMs)
		a.step, a.Actions, a.StopOnError = a.Request.step, a.Request.Actions, a.Request.StopOnError
	}
	a.TargetURL, a.Ref, a.Selector = cmp.Or(a.TargetURL, a.URL), cmp.Or(a.InputRef, a.Ref), cmp.Or(a.Selector, a.Element)
	return a
}

// target names an element in the page script's terms.
type target struct {
	Ref      string `json:"ref,omitempty"`
	Selector string `json:"selector,omitempty"`
}

func (s step) target() target {
	if s.Ref != "" {
		return byRef(s.Ref)
	}
	return target{Selector: s.Selector}
}

// byRef accepts a ref as a snapshot writes it, too.
func byRef(ref string) target {
	return target{Ref: strings.TrimPrefix(strings.Trim(ref, "[]@ "), "ref=")}
}

func (t target) String() string { return cmp.Or(t.Ref, t.Selector) }
