package media_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chela/chela/internal/agent"
	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/model/modeltest"
	"github.com/chela/chela/tool"
)

func TestOfferedOnlyWhenItCanWork(t *testing.T) {
	r := New(t, "", "PATH=/nonexistent")
	for _, name := range []string{"image", "image_generate", "music_generate", "video_generate", "tts"} {
		r.Fails(name, nil, "not available: it needs")
	}
}

func TestImageAsksAVisionModel(t *testing.T) {
	model := modeltest.New(t, func(request modeltest.Request) modeltest.Answer {
		return modeltest.Say(fmt.Sprint(request.Last().Images, " images: ", request.Last().Text))
	})
	r := New(t, "{"+model.Config()+"}")
	r.Put("a.png", string(pngOf(3000, 100)))
	r.Put("b.png", string(pngOf(4, 4)))
	r.Put("c.png", "text")
	r.OK("view_image", Args{"path": "@a.png", "paths": []string{"a.png", "file://" + r.Path("b.png")}, "prompt": "what?"}, "2 images: what?")
	r.Fails("image", Args{"image": "c.png"}, "no usable")
	r.Fails("image", Args{"image": "../outside.png"}, "outside the workspace")
	r.Fails("image", Args{"image": model.URL + "/a.png"}, "refused", "allowedHostnames")
	r.Fails("image", Args{"images": []string{"a.png", "b.png"}, "maxImages": 1}, "too many")
}

func TestImageGenerate(t *testing.T) {
	s := newServices(t)
	r := s.rig(t, "", "openai", "google", "fal")
	r.Put("in.png", string(pngOf(4, 4)))
	r.Put("media/cat.png", "mine")
	for i, provider := range []string{"openai", "google", "fal"} {
		made := r.OK("image_generate", Args{"prompt": "a cat", "model": provider, "aspectRatio": "16:9", "filename": "../cat.jpg"}, fmt.Sprintf("media/cat-%d.png", i+2))
		Lacks(t, made.Text(), "could not honour")
		if made.Content[1].Type != "image" {
			t.Errorf("%s returned no image block", provider)
		}
		r.OK("image_generate", Args{"prompt": "bluer", "model": provider, "image": "in.png"}, provider+"/")
	}
	r.Holds("media/cat.png", "mine")
	r.Fails("image_generate", Args{"prompt": "forbidden", "model": "google"}, "IMAGE_SAFETY")
	r.Fails("image_generate", Args{"prompt": "a", "model": "xai/grok"}, "cannot be used")
	s.down.Store("openai")
	r.OK("image_generate", Args{"prompt": "a cat", "background": "transparent"}, "google/", "could not honour: background transparent", "openai failed first: HTTP 503")
}

func TestMusicAndVideo(t *testing.T) {
	s := newServices(t)
	r := s.rig(t, "", "google", "xai", "minimax")
	r.OK("music_generate", Args{"prompt": "a waltz", "lyrics": "la la", "durationSeconds": 90}, "media/music.mp3", "la la", "could not honour: durationSeconds 90")
	r.Holds("media/music.mp3", mp3)
	for i, model := range []string{"google", "xai", "minimax", "minimax/MiniMax-H3"} {
		r.OK("video_generate", Args{"prompt": "a wave", "model": model, "durationSeconds": 60, "filename": fmt.Sprint(i)}, "could not honour: durationSeconds 60")
		r.Holds(fmt.Sprintf("media/%d.mp4", i), mp4)
	}
	s.down.Store("google")
	r.OK("video_generate", Args{"prompt": "a wave"}, "xai/grok-imagine-video made", "google failed first")
}

func TestJobIsPaidForOnce(t *testing.T) {
	s := newServices(t)
	r := s.rig(t, "", "xai", "minimax")
	s.held.Store(true)
	Eventually(t, "it runs", func() bool {
		return strings.Contains(r.OK("video_generate", Args{"prompt": "a wave", "timeoutMs": 50}, "action=status").Text(), "running")
	})
	Check(t, r.App.Close())
	s.held.Store(false)
	r = r.Open()
	r.OK("video_generate", Args{"action": "status"}, "media/video.mp4")
	s.dropped.Store(true)
	r.Fails("video_generate", Args{"prompt": "another"}, "may have been charged")
	if count := s.submitted.Load(); count != 2 {
		t.Errorf("two videos took %d submissions", count)
	}
}

func TestJobWakesItsSession(t *testing.T) {
	s := newServices(t)
	s.held.Store(true)
	model := modeltest.New(t, modeltest.Script(modeltest.Use("video_generate", Args{"prompt": "a wave"}), modeltest.Say("started"), modeltest.Say("here it is")))
	r := New(t, "{agents: {defaults: {model: 'fake/m'}}, models: {providers: {fake: "+model.Provider("openai-completions")+", "+s.providers("xai")+"}}}")
	_, err := r.App.Agent.Run(t.Context(), agent.Turn{Caller: r.App.Caller(tool.DoorAgent), Text: "make a video"})
	Check(t, err)
	Contains(t, model.Last().Last().Text, "by itself")
	s.held.Store(false)
	Eventually(t, "the session hears of it", func() bool { return strings.Contains(model.Last().Last().Text, "media/video.mp4") })
}

func TestSpeechProviders(t *testing.T) {
	s := newServices(t)
	for provider, audio := range map[string]string{"openai": opus, "elevenlabs": mp3, "minimax": mp3} {
		r := s.rig(t, fmt.Sprintf("messages: {tts: {provider: %q, providers: {elevenlabs: {voiceId: 'my-voice'}}}}", provider), "openai", "elevenlabs", "minimax")
		spoken := r.OK("tts", Args{"text": "hello", "channel": "telegram"}, provider+" spoke")
		r.Holds(Details(t, spoken)["audioPath"].(string), audio)
		if provider == "openai" {
			r.OK("tts", Args{"text": strings.Repeat("a", 5000)}, "elevenlabs spoke", "at most 4096")
		}
	}
}

func TestSystemVoiceMakesRealAudio(t *testing.T) {
	Need(t, "espeak-ng")
	Need(t, "opusenc")
	r := New(t, "")
	for channel, start := range map[string]string{"": "RIFF", "telegram": "OggS"} {
		audio, err := os.ReadFile(Details(t, r.OK("tts", Args{"text": "--help is only text, 你好", "channel": channel}))["audioPath"].(string))
		Check(t, err)
		if len(audio) < 4000 || string(audio[:4]) != start {
			t.Errorf("for %q it made %d bytes that start %.4q", channel, len(audio), audio)
		}
	}
}
