package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/model"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

// threadRecipe is all that the start of a request depends on. While it stays the same, so do the bytes.
type threadRecipe struct {
	cfg                            *config.Config
	model, system, tools, thinking string
	// tokens is what the system prompt and the tools weigh.
	tokens int
}

// retriesFor is less patient with a model when another could answer instead.
func retriesFor(models []string) int {
	if len(models) > 1 {
		return 1
	}
	return 4
}

func (t *turn) chooseModels() {
	fallbacks := t.Fallbacks
	if fallbacks == nil {
		fallbacks = t.settings.Model.Fallbacks
	}
	first := cmp.Or(t.Model, t.override, t.settings.Model.Primary)
	t.models = append([]string{first}, slices.DeleteFunc(slices.Clone(fallbacks), func(ref string) bool { return ref == first })...)
	t.reply.Model = ""
}

// ask gets the model's next message. A model that fails is left out for the rest of the turn.
func (t *turn) ask(ctx context.Context) (provider.ModelReply, error) {
	var failures []error
	for {
		reply, err := t.askPresent(ctx)
		if err == nil || ctx.Err() != nil {
			return reply, context.Cause(ctx)
		}
		if failures = append(failures, err); len(t.models) == 1 {
			return reply, errors.Join(failures...)
		}
		t.models, t.reply.Model = t.models[1:], ""
		t.retrying(fmt.Errorf("%w; trying %s", err, t.models[0]))
	}
}

func (t *turn) retrying(why error) {
	t.emit(Event{Type: EventRetry, Text: t.tools.Config.Known.Mask(why.Error())})
}

func (t *turn) askPresent(ctx context.Context) (reply provider.ModelReply, err error) {
	if t.reply.Model == "" {
		if err := t.connect(t.models[0]); err != nil {
			return reply, err
		}
	}
	options := model.Options{
		Retries: retriesFor(t.models),
		OnText:  func(part string) { t.emit(Event{Type: EventText, Text: part}) },
		OnRetry: func(err error) { t.retrying(fmt.Errorf("%s: %w; trying again", t.reply.Model, err)) },
	}
	if t.crowded() {
		err = t.compact(ctx, t.room())
	}
	// The server may count more tokens than we do, or have a smaller window than the config says.
	for attempt := 0; err == nil; attempt++ {
		if reply, err = t.thread.Send(ctx, t.messages, options); err == nil {
			t.spend(reply.Usage)
			t.surplus = max(0, reply.Usage.Total()-t.made.tokens-t.estimate-tokensOf(reply.Message))
			return reply, nil
		}
		if model.Overflow(err) && attempt < 3 && len(t.messages) > 1 {
			err = t.compact(ctx, min(t.room(), t.estimate))
		}
	}
	return reply, fmt.Errorf("%s: %w", t.reply.Model, err)
}

func (t *turn) spend(used provider.Usage) {
	t.reply.Usage, t.unsaved = t.reply.Usage.Plus(used), t.unsaved.Plus(used)
	t.unsavedCost += t.thread.Price(used)
}

// connect turns to a model. Policy may offer it other tools than the last one.
func (t *turn) connect(ref string) error {
	cfg, models := t.tools.Config, t.runner.host.Models
	target, err := resolve(models, cfg, t.Caller.Agent, ref, t.settings.Model.TimeoutMs)
	if err != nil {
		return err
	}
	t.Caller.Model, t.reply.Model = target.Ref(), target.Ref()
	definitions := tool.Definitions(t.tools.Offered(t.Caller))
	recipe := threadRecipe{cfg: cfg, model: target.Ref(), system: t.system, thinking: cmp.Or(t.Thinking, t.settings.ThinkingDefault)}
	size := len(t.system)
	for _, each := range definitions {
		recipe.tools += each.Name + " "
		size += len(each.Name) + len(each.Description) + schemaSize(each.InputSchema)
	}
	if recipe.tokens = size / 4; t.thread == nil || recipe != t.made {
		t.thread, t.made = models.Open(cfg, target, model.Prompt{System: t.system, Tools: definitions, Thinking: recipe.thinking}), recipe
	}
	return nil
}

// schemaSize is about how many bytes a schema takes.
func schemaSize(schema *tool.Schema) int {
	if schema == nil {
		return 0
	}
	size := 40 + len(schema.Description) + 10*len(schema.Enum) + schemaSize(schema.Items)
	for _, property := range schema.Properties {
		size += len(property.Name) + schemaSize(property.Schema)
	}
	return size
}

func resolve(models *model.Catalog, cfg *config.Config, agentID, ref string, timeoutMs int) (model.Target, error) {
	target, err := models.Resolve(cfg, agentID, ref)
	target.Silence = cmp.Or(time.Duration(timeoutMs)*time.Millisecond, target.Silence)
	return target, err
}

// Question is one request to a model, with no session and no tools.
type Question struct {
	// Agent, if set, is the agent whose model and aliases apply.
	Agent string
	// Models are tried in order. Default: the agent's model and its fallbacks.
	Models []string
	System string
	Text   string
	// Images are scaled to fit. A model that cannot see them counts as failed.
	Images []tool.Content
}

// Ask answers a question. The reply names the model that did.
func (r *Runner) Ask(ctx context.Context, question Question) (Reply, error) {
	cfg := r.host.Dispatcher().Config
	usual, models := cfg.LoopFor(question.Agent).Model, question.Models
	if len(models) == 0 {
		models = append([]string{usual.Primary}, usual.Fallbacks...)
	}
	message := provider.ChatMessage{Role: provider.RoleUser}
	if attach(&message, question.Images); message.Text != "" {
		return Reply{}, tool.Errorf(tool.Invalid, "%s", strings.TrimSpace(message.Text))
	}
	message.Text = question.Text
	var failures error
	for i, ref := range models {
		target, err := resolve(r.host.Models, cfg, question.Agent, ref, usual.TimeoutMs)
		if err == nil {
			var reply provider.ModelReply
			options := model.Options{Retries: retriesFor(models[i:]), NeedImages: len(message.Images) > 0}
			if reply, err = r.host.Models.Open(cfg, target, model.Prompt{System: question.System}).Send(ctx, []provider.ChatMessage{message}, options); err == nil {
				return Reply{Text: reply.Message.Text, Model: target.Ref(), Usage: reply.Usage}, nil
			}
			err = fmt.Errorf("%s: %w", target.Ref(), err)
		}
		if failures = errors.Join(failures, err); ctx.Err() != nil {
			break
		}
	}
	return Reply{}, masked{cfg.Known.Mask(failures.Error()), failures}
}
