package media_test

import (
	"strings"
	"testing"

	"github.com/chela/chela/internal/agent"
	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/model/modeltest"
	"github.com/chela/chela/tool"
)

func TestOneMessageWaitsForItsJob(t *testing.T) {
	s := newServices(t)
	model := modeltest.New(t, func(request modeltest.Request) modeltest.Answer {
		if request.Last().Text == "make a video" {
			return modeltest.Use("video_generate", Args{"prompt": "a wave"})
		}
		return modeltest.Say(request.Last().Text)
	})
	r := New(t, "{agents: {defaults: {model: 'fake/m'}}, models: {providers: {fake: "+model.Provider("openai-completions")+", "+s.providers("xai")+"}}}")
	reply, err := r.App.Agent.Run(t.Context(), agent.Turn{Caller: r.App.Caller(tool.DoorAgent), Text: "make a video", Settle: true})
	Check(t, err)
	Contains(t, reply.Text, "media/video.mp4")
}

func TestClosingKeepsMusicThatIsOnItsWay(t *testing.T) {
	s := newServices(t)
	s.slow.Store(true)
	r := s.rig(t, "", "google")
	r.OK("music_generate", Args{"prompt": "a waltz", "timeoutMs": 1})
	Check(t, r.App.Close())
	r.Holds("media/music.mp3", mp3)
}

func TestOnlyTheSameRequestJoinsARunningJob(t *testing.T) {
	s := newServices(t)
	s.held.Store(true)
	r := s.rig(t, "", "xai")
	var ids []any
	for _, name := range []string{"a.png", "a.png", "b.png"} {
		r.Put(name, string(pngOf(4, 4)))
		ids = append(ids, Details(t, r.OK("video_generate", Args{"prompt": "animate it", "image": name, "timeoutMs": 1}))["taskId"])
	}
	if ids[0] != ids[1] || ids[1] == ids[2] {
		t.Errorf("the jobs are %v", ids)
	}
}

func TestVideoOutlastsAWrongKey(t *testing.T) {
	s := newServices(t)
	s.held.Store(true)
	r := s.rig(t, "", "xai")
	r.OK("video_generate", Args{"prompt": "a wave", "timeoutMs": 1})
	Check(t, r.App.Close())
	s.held.Store(false)
	good := "{models: {providers: {" + s.providers("xai") + "}}}"
	r.Put(r.Home+"/config.json", strings.ReplaceAll(good, key, "another-key"))
	r = r.Open()
	r.Fails("video_generate", Args{"action": "status"}, "401", "no new cost")
	Check(t, r.App.Close())
	r.Put(r.Home+"/config.json", good)
	r.Open().OK("video_generate", Args{"action": "status"}, "media/video.mp4")
	if count := s.submitted.Load(); count != 1 {
		t.Errorf("it took %d submissions", count)
	}
}
