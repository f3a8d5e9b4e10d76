package outbox

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/tool"
)

// webhookChannel is the Channel in a webhook's receipt. Its To is the host alone, since the rest of a URL may be a secret.
const webhookChannel = "webhook"

func (o *Outbox) prepareWebhook(item Item) (Prepared, error) {
	address, err := webhook{}.Resolve(item.Webhook)
	body := o.Mask(string(item.Body))
	part := Part{channel.Part{Address: channel.Address{To: item.Webhook}}, markdown.Chunk{Markup: body, Plain: body}}
	return Prepared{webhookChannel, "", address, []Part{part}, item.Key, item.Source}, err
}

type webhook struct{ *Outbox }

func (webhook) Resolve(target string) (channel.Address, error) {
	parsed, err := url.Parse(target)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return channel.Address{}, tool.Errorf(tool.Invalid, "a webhook must be an http or https URL")
	}
	return channel.Address{To: parsed.Host}, nil
}

func (w webhook) Send(ctx context.Context, part channel.Part) (string, error) {
	client, bearer := w.Webhooks()
	// The receiver may ignore the key, and net/http would repeat a request that has one if a reused connection broke.
	header := map[string]string{"Idempotency-Key": part.Key, "Connection": "close"}
	// A redirect would turn the post into a GET without its body, which would then count as sent.
	direct := *client.HTTP
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	reply, err := (&rest.Client{HTTP: &direct}).Stream(ctx, rest.Request{URL: part.To, Bearer: bearer, Header: header, Body: []byte(part.Text)})
	if err == nil {
		reply.Body.Close()
	}
	// By the custom of webhooks, a receiver's own 5xx asks for the post again.
	if status, ok := errors.AsType[*rest.StatusError](err); ok && rest.Temporary(err) && status.Status != http.StatusGatewayTimeout {
		err = &channel.Error{Outcome: channel.Later, Err: err, Wait: status.RetryAfter}
	}
	return "", err
}

func (o *Outbox) routeOf(l lane) (Route, error) {
	if l.channel == webhookChannel {
		return Route{Channel: webhookChannel, Sender: webhook{o}}, nil
	}
	return o.Route(l.channel, l.account)
}
