package config

// MediaSettings are an agent's keys for media models.
type MediaSettings struct {
	ImageModel           ModelChoice `json:"imageModel" doc:"The model that looks at images. Default: the agent's."`
	ImageGenerationModel ModelChoice `json:"imageGenerationModel" doc:"Default: each of openai, google and fal that has a key."`
	MusicGenerationModel ModelChoice `json:"musicGenerationModel" doc:"Default: google, if it has a key."`
	VideoGenerationModel ModelChoice `json:"videoGenerationModel" doc:"Default: each of google, xai and minimax that has a key."`
	MediaModels          struct {
		Image ModelChoice `json:"image" doc:"The same as imageGenerationModel."`
		Music ModelChoice `json:"music" doc:"The same as musicGenerationModel."`
		Video ModelChoice `json:"video" doc:"The same as videoGenerationModel."`
	} `json:"mediaModels"`
}

// MediaModelsFor returns the models that an agent has chosen for "vision", "image", "music" or "video", in order.
func (c *Config) MediaModelsFor(agentID, kind string) []string {
	agent, _ := c.Agent(agentID)
	for _, s := range []MediaSettings{agent.MediaSettings, c.Agents.Defaults.MediaSettings} {
		for _, choice := range map[string][]ModelChoice{
			"vision": {s.ImageModel},
			"image":  {s.ImageGenerationModel, s.MediaModels.Image},
			"music":  {s.MusicGenerationModel, s.MediaModels.Music},
			"video":  {s.VideoGenerationModel, s.MediaModels.Video},
		}[kind] {
			if choice.Primary != "" {
				return append([]string{choice.Primary}, choice.Fallbacks...)
			}
		}
	}
	return nil
}

// MediaTools are the keys under tools that concern media.
type MediaTools struct {
	Media struct {
		Audio Transcription `json:"audio"`
	} `json:"media"`
}

// Transcription says how voice notes become text.
type Transcription struct {
	Enabled  *bool  `json:"enabled" policy:"true" doc:"Transcribe voice notes that come in. Default true."`
	Language string `json:"language" doc:"Their language, as two letters. Default: detected."`
	Models   []struct {
		Provider string `json:"provider" doc:"openai, groq, or an OpenAI-compatible entry of models.providers."`
		Model    string `json:"model" doc:"Its model."`
	} `json:"models" doc:"Models to try, in order. Default: openai's and groq's, where they have a key."`
}

// TTS holds the settings of speech.
type TTS struct {
	Provider  string           `json:"provider" doc:"The provider to try first: openai, elevenlabs, minimax or system."`
	Providers map[string]Voice `json:"providers" doc:"Each one's settings."`
}

// Voice holds one speech provider's settings.
type Voice struct {
	APIKey  Secret `json:"apiKey" doc:"Its key. Default: the usual variable."`
	BaseURL string `json:"baseUrl" doc:"Its address. Under openai, any compatible server."`
	Model   string `json:"model" alias:"modelId" doc:"Its model."`
	Voice   string `json:"voice" alias:"voiceId" doc:"Its voice. elevenlabs has no default."`
}
