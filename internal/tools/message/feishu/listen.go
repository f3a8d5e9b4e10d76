package feishu

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/tools/message/wire"
)

// clientConfig comes with the URL, and again in pongs.
type clientConfig struct{ PingInterval int64 }

func (b *bot) endpoint(ctx context.Context) (link string, config clientConfig, err error) {
	const busy, internal = 1, 1000040343
	var reply struct {
		Data struct {
			URL          string
			ClientConfig clientConfig
		}
	}
	body, err := b.exchange(ctx, rest.Request{URL: b.root + "/callback/ws/endpoint", JSON: object{"AppID": b.appID, "AppSecret": b.secret}})
	if says(err, busy, internal) {
		return "", config, channel.Fail(channel.Later, err)
	}
	if err == nil && (json.Unmarshal(body, &reply) != nil || reply.Data.URL == "") {
		err = errors.New("Feishu gave no address for the long connection")
	}
	return reply.Data.URL, reply.Data.ClientConfig, err
}

func (b *bot) Listen(ctx context.Context, inbox channel.Inbox) error {
	me, err := b.identity(ctx)
	if err != nil {
		return err
	}
	link, config, err := b.endpoint(ctx)
	if err != nil {
		return err
	}
	socket, err := wire.Dial(ctx, b.http, link)
	if err != nil {
		return err
	}
	defer socket.Drop()
	inbox.Connected()
	address, _ := url.Parse(link) // it has just been dialled
	service, _ := strconv.ParseUint(address.Query().Get("service_id"), 10, 32)
	var pingSeconds atomic.Int64
	pingSeconds.Store(cmp.Or(max(config.PingInterval, 0), 120))
	pingEvery := func() time.Duration { return time.Duration(pingSeconds.Load()) * time.Second }
	socket.Heartbeat(0, func(context.Context) (time.Duration, error) { return pingEvery(), socket.Send(ping(service)) })
	for unfinished := (pieces{}); ; {
		data, err := socket.Next(2*pingEvery() + 10*time.Second)
		if err != nil {
			return err
		}
		f, err := decodeFrame(data)
		switch f.header("type") {
		case "pong":
			if json.Unmarshal(f.bytes(payloadField), &config) == nil && config.PingInterval > 0 {
				pingSeconds.Store(config.PingInterval)
			}
		case "event", "card":
			if payload, whole := unfinished.add(f); whole {
				if err = b.hear(ctx, payload, me.ID, inbox); err == nil {
					err = socket.Send(f.acknowledgement())
				}
			}
		}
		if err != nil {
			return err
		}
	}
}

// pieces holds the events that came in several frames, until the last is there.
type pieces map[string][][]byte

func (p pieces) add(f frame) (payload []byte, whole bool) {
	const mostPieces, mostEvents = 256, 32
	id := f.header("message_id")
	sum, _ := strconv.Atoi(f.header("sum")) // one that says nothing is whole
	seq, _ := strconv.Atoi(f.header("seq"))
	if sum <= 1 {
		return f.bytes(payloadField), true
	}
	if sum > mostPieces || seq < 0 || seq >= sum {
		return nil, false
	}
	if len(p[id]) != sum {
		if len(p) >= mostEvents {
			clear(p) // what is not acknowledged comes again
		}
		p[id] = make([][]byte, sum)
	}
	if p[id][seq] = f.bytes(payloadField); slices.ContainsFunc(p[id], func(piece []byte) bool { return piece == nil }) {
		return nil, false
	}
	defer delete(p, id)
	return bytes.Join(p[id], nil), true
}
