package message

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/tool"
)

type args struct {
	Action    string   `json:"action" enum:"send,reply,broadcast,thread-reply,sendWithEffect,sendAttachment,upload-file,download-file,poll,poll-vote,sticker,react,reactions,read,search,edit,delete,unsend,pin,unpin,list-pins,thread-create,thread-list,topic-create,topic-edit,sticker-search,sticker-upload,emoji-list,emoji-upload,member-info,role-info,permissions,voice-status,event-list,event-create,channel-info,channel-list,channel-create,channel-edit,channel-move,channel-delete,category-create,category-edit,category-delete,renameGroup,setGroupIcon,leaveGroup,addParticipant,removeParticipant,role-add,role-remove,timeout,kick,ban,set-profile,set-presence"`
	Channel   string   `json:"channel,omitempty"`
	AccountID string   `json:"accountId,omitempty"`
	Targets   []string `json:"targets,omitempty" jsonschema:"for broadcast"`
	DryRun    bool     `json:"dryRun,omitempty"`
	channel.Args
	AsVoice       bool          `json:"asVoice,omitempty" alias:"audioAsVoice"`
	ForceDocument bool          `json:"forceDocument,omitempty" alias:"asDocument"`
	Presentation  *presentation `json:"presentation,omitempty"`

	Caption     string       `json:"caption,omitempty" arg:"hidden"`
	Buffer      string       `json:"buffer,omitempty" arg:"hidden,private" jsonschema:"a file's content, as base64 or a data URL"`
	ContentType string       `json:"contentType,omitempty" alias:"mimeType" arg:"hidden"`
	Attachments []attachment `json:"attachments,omitempty" arg:"hidden"`
	GIFPlayback bool         `json:"gifPlayback,omitempty" arg:"hidden"`
	BestEffort  bool         `json:"bestEffort,omitempty" arg:"hidden" jsonschema:"a failed send is reported, but not as an error"`
	Pin         bool         `json:"pin,omitempty" arg:"hidden" jsonschema:"pin what is sent"`
	Delivery    struct {
		Pin json.RawMessage `json:"pin,omitempty" jsonschema:"true, or {enabled, notify, required}"`
	} `json:"delivery,omitzero" arg:"hidden"`
	// These stand in for target and media.
	ChannelID string `json:"channelId,omitempty" alias:"chatId,groupId" arg:"hidden"`
	Image     string `json:"image,omitempty" alias:"avatarUrl,avatarPath" arg:"hidden"`
	// These mean something only to OpenClaw's gateway, or to channels that chela lacks.
	TimeoutMs      int    `json:"timeoutMs,omitempty" arg:"hidden" jsonschema:"how long to wait for a send's receipt"`
	TrackToolCalls bool   `json:"trackToolCalls,omitempty" arg:"hidden" jsonschema:"ignored"`
	TargetAuthor   string `json:"targetAuthor,omitempty" alias:"targetAuthorUuid" arg:"hidden" jsonschema:"ignored"`
}

type attachment struct {
	Media    string `json:"media"`
	Name     string `json:"name,omitempty"`
	MIMEType string `json:"mimeType,omitempty"`
	Type     string `json:"type,omitempty"`
}

type presentation struct {
	Title  string `json:"title,omitempty" arg:"hidden"`
	Tone   string `json:"tone,omitempty" arg:"hidden" jsonschema:"ignored"`
	Blocks []struct {
		Type    string           `json:"type,omitempty" enum:"text,context,divider,buttons,select" arg:"hidden"`
		Text    string           `json:"text,omitempty" alias:"placeholder" arg:"hidden"`
		Buttons []channel.Button `json:"buttons,omitempty"`
		Options []channel.Button `json:"options,omitempty" arg:"hidden"`
	} `json:"blocks,omitempty"`
}

// flatten returns a presentation as Markdown and rows of buttons.
func (p *presentation) flatten() (paragraphs []string, rows [][]channel.Button) {
	if p == nil {
		return nil, nil
	}
	if p.Title != "" {
		paragraphs = append(paragraphs, "## "+p.Title)
	}
	for _, block := range p.Blocks {
		if block.Type == "divider" {
			block.Text = "---"
		}
		paragraphs = append(paragraphs, block.Text)
		rows = slices.AppendSeq(slices.AppendSeq(rows, slices.Chunk(block.Buttons, 3)), slices.Chunk(block.Options, 1))
	}
	for _, row := range rows {
		for i := range row {
			if row[i].URL == "" {
				row[i].Value = cmp.Or(row[i].Value, row[i].Label)
			}
		}
	}
	return paragraphs, rows
}

// given returns those of the named parameters that have a value.
func (a *args) given(names []string) map[string]any {
	values, all := map[string]any{}, reflect.ValueOf(a).Elem()
	for _, field := range reflect.VisibleFields(all.Type()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if value := all.FieldByIndex(field.Index); slices.Contains(names, name) && !value.IsZero() {
			values[name] = value.Interface()
		}
	}
	return values
}

// require refuses a call that lacks something that its action needs.
func (a *args) require(action channel.Action) error {
	given := a.given(action.Needs)
	missing := slices.DeleteFunc(slices.Clone(action.Needs), func(name string) bool {
		return given[name] != nil || name == "media" && a.Buffer != ""
	})
	if len(missing) > 0 {
		return tool.Errorf(tool.Invalid, "%s needs %s", a.Action, strings.Join(missing, " and "))
	}
	return nil
}

func uses(action channel.Action, parameter string) bool {
	return slices.Contains(action.Needs, parameter) || slices.Contains(action.Takes, parameter)
}
