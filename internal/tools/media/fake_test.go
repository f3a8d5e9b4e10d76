package media_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/chela/chela/internal/apptest"
)

const (
	key  = "media-key-0123456789"
	mp3  = "ID3\x04\x00 music"
	opus = "OggS\x00 speech"
	mp4  = "\x00\x00\x00\x18ftypmp42\x00\x00\x00\x00mp42isom video"
)

func pngOf(width, height int) []byte {
	var out bytes.Buffer
	_ = png.Encode(&out, image.NewGray(image.Rect(0, 0, width, height)))
	return out.Bytes()
}

// services plays every provider, each under its name. It refuses a wrong kind of
// key, an unknown field, and a value outside what the real one documents.
type services struct {
	url string
	// down is a provider that answers 503.
	down atomic.Value
	// submitted counts paid jobs, and held keeps them running.
	submitted atomic.Int32
	held      atomic.Bool
	// dropped makes a submission's reply get lost.
	dropped atomic.Bool
	// slow delays each reply.
	slow atomic.Bool
}

// route is an endpoint. rules holds a pattern for each field that it takes, nested ones by dotted path; a final ! makes it required.
type route struct {
	rules map[string]string
	reply func(r *http.Request, fields map[string]string) any
}

func flatten(prefix string, value any, into map[string]string) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			flatten(strings.TrimPrefix(prefix+"."+name, "."), member, into)
		}
	case []any:
		for _, item := range value {
			flatten(prefix, item, into)
		}
	case nil:
	default:
		into[prefix] += fmt.Sprint(value)
	}
}

func fieldsOf(r *http.Request) map[string]string {
	fields := map[string]string{}
	if r.ParseMultipartForm(1<<24) == nil {
		for name, files := range r.MultipartForm.File {
			fields[name] = files[0].Header.Get("Content-Type") + " " + files[0].Filename
		}
	}
	for name, values := range r.Form {
		fields[name] = values[0]
	}
	var body any
	_ = json.NewDecoder(r.Body).Decode(&body)
	flatten("", body, fields)
	return fields
}

func (rt route) objection(fields map[string]string) string {
	for name, value := range fields {
		if rule, known := rt.rules[name]; !known || !regexp.MustCompile(`(?s)^(`+strings.TrimSuffix(rule, "!")+`)$`).MatchString(value) {
			return "bad field " + name
		}
	}
	for name, rule := range rt.rules {
		if strings.HasSuffix(rule, "!") && fields[name] == "" {
			return "missing field " + name
		}
	}
	return ""
}

func newServices(t *testing.T) *services {
	s, mux := &services{}, http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL
	for pattern, rt := range s.routes() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			provider, fields := strings.Split(r.URL.Path, "/")[1], fieldsOf(r)
			if s.slow.Load() {
				time.Sleep(200 * time.Millisecond)
			}
			header, want := "Authorization", "Bearer "+key
			if own, ok := map[string][2]string{"google": {"x-goog-api-key", key}, "fal": {"Authorization", "Key " + key}, "elevenlabs": {"xi-api-key", key}}[provider]; ok {
				header, want = own[0], own[1]
			}
			switch objection := rt.objection(fields); {
			case s.down.Load() == provider:
				http.Error(w, "<html>down</html>", http.StatusServiceUnavailable)
			case provider == "minimax" && (objection != "" || r.Header.Get(header) != want):
				fmt.Fprintf(w, `{"base_resp":{"status_code":2013,"status_msg":%q}}`, objection)
			case r.Header.Get(header) != want:
				http.Error(w, `{"error":{"message":"bad key"}}`, http.StatusUnauthorized)
			case objection != "":
				http.Error(w, `{"error":{"message":"`+objection+`"}}`, http.StatusBadRequest)
			default:
				switch reply := rt.reply(r, fields).(type) {
				case string:
					_, _ = io.WriteString(w, reply)
				case int:
					w.WriteHeader(reply)
				default:
					_ = json.NewEncoder(w).Encode(reply)
				}
			}
		})
	}
	return s
}

func always(reply any) func(*http.Request, map[string]string) any {
	return func(*http.Request, map[string]string) any { return reply }
}

func (s *services) submits(reply any) func(*http.Request, map[string]string) any {
	return func(*http.Request, map[string]string) any {
		if s.submitted.Add(1); s.dropped.Load() {
			panic(http.ErrAbortHandler)
		}
		return reply
	}
}

func (s *services) polls(running, done any) func(*http.Request, map[string]string) any {
	return func(*http.Request, map[string]string) any {
		return map[bool]any{true: running, false: done}[s.held.Load()]
	}
}

func (s *services) routes() map[string]route {
	type rules = map[string]string
	const text = ".+!"
	drawn := always(Args{"data": []Args{{"b64_json": pngOf(8, 8)}}})
	drawing := rules{"model": text, "prompt": text, "n": "[1-9]", "size": "1024x1024|1360x768", "quality": "low|medium|high|auto", "background": "transparent|opaque|auto"}
	editing := rules{"image[]": `image/png .*\.png!`, "model": text, "prompt": text}
	return map[string]route{
		"POST /openai/images/generations": {drawing, drawn},
		"POST /openai/images/edits":       {editing, drawn},
		"POST /openai/audio/speech": {rules{"model": text, "input": text, "voice": text, "response_format": "mp3|opus"}, func(_ *http.Request, fields rules) any {
			return map[string]string{"mp3": mp3, "opus": opus}[fields["response_format"]]
		}},
		"POST /openai/audio/transcriptions": {rules{"model": text, "file": `audio/\w+ .*\.(ogg|mp3|wav)!`}, always(Args{"text": " Find me a café nearby. "})},
		"POST /google/models/{model}": {rules{
			"contents.parts.text": text, "contents.parts.inlineData.mimeType": "image/png", "contents.parts.inlineData.data": ".+",
			"generationConfig.responseModalities": "TEXTIMAGE|AUDIOTEXT!", "generationConfig.imageConfig.aspectRatio": "1:1|16:9", "generationConfig.imageConfig.imageSize": "[124]K",
		}, func(r *http.Request, fields rules) any {
			part := Args{"inlineData": Args{"mimeType": "image/png", "data": pngOf(8, 8)}}
			if strings.HasPrefix(r.PathValue("model"), "lyria") {
				part = Args{"inlineData": Args{"mimeType": "audio/mpeg", "data": []byte(mp3)}}
			} else if fields["contents.parts.text"] == "forbidden" {
				return Args{"candidates": []Args{{"finishReason": "IMAGE_SAFETY"}}}
			}
			return Args{"candidates": []Args{{"content": Args{"parts": []Args{{"text": fields["contents.parts.text"]}, part}}}}}
		}},
		"POST /google/interactions": {rules{
			"model": text, "input": text, "background": "true!", "response_format.type": "video!", "response_format.duration": "([3-9]|10)s", "response_format.aspect_ratio": "16:9|9:16",
		}, s.submits(Args{"id": "i1"})},
		"GET /google/interactions/i1": {nil, s.polls(Args{"status": "in_progress"},
			Args{"status": "completed", "steps": []Args{{"content": []Args{{"type": "video", "mime_type": "video/mp4", "data": []byte(mp4)}}}}})},
		"POST /fal/fal-ai/flux/dev":                {rules{"prompt": text, "image_size": "square_hd|landscape_16_9", "num_images": "[1-4]"}, always(Args{"images": []Args{{"url": s.url + "/fal/a.png"}}})},
		"POST /fal/fal-ai/flux/dev/image-to-image": {rules{"prompt": text, "image_url": "data:image/png;base64,.+!"}, always(Args{"images": []Args{{"url": s.url + "/fal/a.png"}}})},
		"GET /fal/a.png":                           {nil, always(string(pngOf(8, 8)))},
		"POST /xai/videos/generations":             {rules{"model": text, "prompt": text, "duration": "[1-9]|1[0-5]", "aspect_ratio": "16:9", "image.url": "data:image/png;base64,.+", "resolution": "480p|720p"}, s.submits(Args{"request_id": "r1"})},
		"GET /xai/videos/r1":                       {nil, s.polls(http.StatusAccepted, Args{"status": "done", "video": Args{"url": s.url + "/xai/a.mp4", "respect_moderation": true}})},
		"GET /xai/a.mp4":                           {nil, always(mp4)},
		"POST /minimax/v1/video_generation":        {rules{"model": text, "prompt": text, "duration": "6|10"}, s.submits(`{"task_id":"t1","base_resp":{"status_code":0}}`)},
		"GET /minimax/v1/query/video_generation":   {rules{"task_id": "t1!"}, s.polls(`{"status":"Processing"}`, `{"status":"Success","file_id":9007199254740993}`)},
		"GET /minimax/v1/files/retrieve":           {rules{"file_id": "9007199254740993!"}, always(Args{"file": Args{"download_url": s.url + "/minimax/a.mp4"}})},
		"POST /minimax/v2/video_generation": {rules{
			"model": "MiniMax-H3!", "content.type": "text!", "content.text": text, "resolution": "2K!", "duration": "[4-9]|1[0-5]!", "ratio": "16:9!",
		}, s.submits(`{"task_id":"t2"}`)},
		"GET /minimax/v2/query/video_generation/t2": {nil, s.polls(`{"task":{"status":"running"}}`, Args{"task": Args{"status": "succeeded", "content": Args{"url": s.url + "/minimax/a.mp4"}}})},
		"GET /minimax/a.mp4":                        {nil, always(mp4)},
		"POST /minimax/v1/t2a_v2": {rules{"model": text, "text": text, "voice_setting.voice_id": text, "audio_setting.format": "mp3", "output_format": "hex"},
			always(Args{"data": Args{"audio": hex.EncodeToString([]byte(mp3))}})},
		"POST /elevenlabs/v1/text-to-speech/my-voice": {rules{"text": text, "model_id": text, "output_format": "mp3_44100_128|opus_48000_64"}, always(mp3)},
	}
}

// providers gives the models.providers entries that point some providers at the fake.
func (s *services) providers(names ...string) string {
	var entries []string
	for _, name := range slices.Sorted(slices.Values(names)) {
		entries = append(entries, fmt.Sprintf(`%s: {baseUrl: %q, apiKey: %q}`, name, s.url+"/"+name, key))
	}
	return strings.Join(entries, ", ")
}

func (s *services) rig(t *testing.T, more string, names ...string) *Rig {
	return New(t, "{models: {providers: {"+s.providers(names...)+"}}, "+more+"}")
}
