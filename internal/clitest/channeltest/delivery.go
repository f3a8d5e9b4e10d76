package channeltest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/outbox"
	"github.com/chela/chela/internal/store"
)

// Service is a fake chat service, as Delivery needs it.
type Service struct {
	// Config is a whole config in which it is the only channel, with throttle off.
	Config string
	// Faults is what its sends go through.
	Faults *Faults
	// Chat returns the target of its nth chat, for n from 0 to 49.
	Chat func(n int) string
	// Received returns the texts that a chat shows, in order.
	Received func(to string) []string
	// Keyed says that it ignores a repeated key, so that no send need stay unknown.
	Keyed bool
}

const (
	chats, messages = 50, 1000
	kills           = 3
)

// Delivery sends 1,000 messages through every fault, from two processes, one of which is killed three times
// in the middle of a send. None may be lost, doubled or out of order. The package's TestMain must be clitest.Main.
func Delivery(t *testing.T, service Service) {
	service.Faults.mu.Lock()
	service.Faults.random = rand.New(rand.NewPCG(7, 7))
	service.Faults.mu.Unlock()
	user := clitest.New(t, service.Config)
	watcher := user.Open().App.Outbox
	gateway := user.Gateway()
	const batch = messages / (kills + 1)
	for round := range kills + 1 {
		// In the first round this process sends too. In the others it only queues, and the gateway is killed.
		rig := user.Open()
		if round > 0 {
			apptest.Check(t, rig.App.Outbox.Close())
			service.Faults.Script(None, None, None, Hang)
		}
		apptest.Check(t, rig.App.Store.Write(func(tx *store.Tx) (err error) {
			for n := round * batch; n < (round+1)*batch && err == nil; n++ {
				_, err = rig.App.Outbox.EnqueueIn(tx, outbox.Item{To: service.Chat(n % chats), Text: label(n)})
			}
			return err
		}))
		if round == 0 {
			awaitAll(t, watcher)
			continue
		}
		apptest.Eventually(t, "a send hangs", func() bool { return service.Faults.Count(Hang) == round })
		gateway.Kill()
		gateway = user.Gateway()
	}
	verify(t, service, awaitAll(t, watcher))
}

func label(n int) string { return fmt.Sprintf("message %04d", n) }

func awaitAll(t *testing.T, box *outbox.Outbox) []outbox.Receipt {
	receipts, err := box.List(messages + 1)
	apptest.Check(t, err)
	slices.Reverse(receipts)
	for i := range receipts {
		apptest.Eventually(t, "every send has ended", func() bool {
			receipts[i], err = box.Receipt(receipts[i].ID)
			return err == nil && receipts[i].Status != outbox.Queued
		})
	}
	return receipts
}

func verify(t *testing.T, service Service, receipts []outbox.Receipt) {
	if len(receipts) != messages {
		t.Fatalf("%d receipts, want %d", len(receipts), messages)
	}
	unknown, missing := 0, 0
	for chat := range chats {
		shown := service.Received(service.Chat(chat))
		for n := chat; n < messages; n += chats {
			arrived := len(shown) > 0 && strings.TrimSpace(shown[0]) == label(n)
			if arrived {
				shown = shown[1:]
			} else {
				missing++
			}
			if status := receipts[n].Status; status == outbox.Unknown && !service.Keyed {
				unknown++
			} else if status != outbox.Sent || !arrived {
				t.Fatalf("%s arrived in its place: %v; its receipt is %+v", label(n), arrived, receipts[n])
			}
		}
		if len(shown) > 0 {
			t.Fatalf("doubled or out of order: %q", shown)
		}
	}
	faults := service.Faults
	// A kill leaves at most one send in doubt in each chat.
	if doubtful := faults.Count(ErrorAfter) + faults.Count(DropBefore) + faults.Count(DropAfter) + kills*chats; unknown > doubtful {
		t.Fatalf("%d sends are unknown, but only %d can be", unknown, doubtful)
	}
	t.Logf("%d rate limits, %d server errors, %d dropped connections, %d kills: %d marked unknown, of which %d had not arrived",
		faults.Count(RateLimit), faults.Count(ServerError)+faults.Count(ErrorAfter), faults.Count(DropBefore)+faults.Count(DropAfter), kills, unknown, missing)
}
