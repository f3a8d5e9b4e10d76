// Package scene_test plays docs/voice-assistant.md from end to end.
package scene_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/clitest/channeltest"
	"github.com/chela/chela/internal/clitest/webnode"
	"github.com/chela/chela/internal/model/modeltest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

// nextStep plays the model. Each step uses what the one before it returned.
func nextStep(request modeltest.Request) modeltest.Answer {
	last := request.Last().Text
	found := func(pattern string) []string { return regexp.MustCompile(pattern).FindStringSubmatch(last) }
	if strings.Contains(last, "a café nearby") {
		return modeltest.Use("nodes", Args{"action": "location_get"})
	}
	if at := found(`"lat":([\d.]+),"lon":([\d.]+)`); at != nil {
		return modeltest.Use("web_search", Args{"query": "café near " + at[1] + "," + at[2]})
	}
	if cafe := found(`Café \w+`); cafe != nil {
		return modeltest.Use("tts", Args{"text": cafe[0] + " is two minutes away."})
	}
	if audio := found(`media/\S+\.ogg`); audio != nil {
		return modeltest.Use("message", Args{"action": "send", "media": audio[0], "asVoice": true})
	}
	return modeltest.Say("Finished with: " + last)
}

func TestAVoiceNoteFindsACafe(t *testing.T) {
	Need(t, "espeak-ng")
	Need(t, "opusenc")
	services := http.NewServeMux()
	services.HandleFunc("POST /audio/transcriptions", func(w http.ResponseWriter, r *http.Request) {
		if _, _, err := r.FormFile("file"); err != nil || r.FormValue("model") != "whisper" {
			http.Error(w, `{"error":{"message":"file and model are required"}}`, http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, `{"text":"Find me a café nearby."}`)
	})
	services.HandleFunc("/search", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("q") != "café near 48.8584,2.2945" {
			fmt.Fprint(w, `{"results":[]}`)
			return
		}
		fmt.Fprint(w, `{"results":[{"url":"https://cafe.example/","title":"Café Homard","content":"Open until six."}]}`)
	})
	server := httptest.NewServer(services)
	defer server.Close()
	telegram, model := channeltest.NewTelegram(t), modeltest.New(t, nextStep)
	u := clitest.New(t, fmt.Sprintf(`{
		%s, commands: {ownerAllowFrom: ["telegram:1"]},
		agents: {defaults: {model: "fake/m"}},
		models: {providers: {fake: %s, ears: {baseUrl: %q}}},
		tools: {media: {audio: {models: [{provider: "ears", model: "whisper"}]}}},
	}`, telegram.Config(""), model.Provider("openai-completions"), server.URL), "SEARXNG_BASE_URL="+server.URL)
	u.Gateway()
	webnode.Pair(u, 48.8584, 2.2945)

	telegram.Push(`{"message": {"message_id": 1, "from": {"id": 1}, "chat": {"id": 1, "type": "private"}, "voice": {"file_id": "V"}}}`)
	ending := telegram.Await("1", "Finished")
	notes := telegram.Calls("sendVoice")
	if len(notes) != 1 || notes[0].Params["chat_id"] != "1" || !strings.Contains(notes[0].Params["voice"], "OpusHead") {
		t.Fatalf("%d voice notes came back. %s", len(notes), ending)
	}
}
