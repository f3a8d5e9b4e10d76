package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/tools/devices"
	"github.com/chela/chela/internal/tools/devices/node"
	"github.com/chela/chela/internal/tools/devices/wire"
)

// nodeFlags are spelled as openclaw node run spells them.
type nodeFlags struct {
	host, name string
	port       uint16
	tls, noTLS bool
}

func (c *cli) nodeCommand() *cobra.Command {
	command := c.nodeRunCommand("node")
	run := c.nodeRunCommand("run")
	run.Hidden = true
	command.AddCommand(run, c.nodeInviteCommand())
	return command
}

func (c *cli) nodeRunCommand(name string) *cobra.Command {
	var given nodeFlags
	command := &cobra.Command{
		Use:   name + " [ADDRESS]",
		Short: "Make this computer a node of a gateway",
		Long: `Make this computer a node of a gateway. Commands run under this computer's own sandbox and approvals.

ADDRESS is an invitation from chela node invite, or the gateway's address if CHELA_GATEWAY_TOKEN
holds its token. Later runs need neither.`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.withApp(func(command *cobra.Command, a *app.App, args []string) error {
			return runNode(command.Context(), a, given, args, command.ErrOrStderr())
		}),
	}
	flags := command.Flags()
	flags.StringVar(&given.name, "display-name", "", "the node's name (default: the host name)")
	flags.StringVar(&given.host, "host", "", "the gateway's host, instead of ADDRESS")
	flags.Uint16Var(&given.port, "port", 0, "the gateway's port, instead of ADDRESS (default 18789)")
	flags.BoolVar(&given.tls, "tls", false, "with --host, use TLS even to this machine")
	flags.BoolVar(&given.noTLS, "no-tls", false, "connect to another machine without TLS, over a network that you trust")
	command.MarkFlagsMutuallyExclusive("tls", "no-tls")
	return command
}

// address chooses the gateway: the one that is named, else the last one, else this machine's.
func (f nodeFlags) address(a *app.App, last string, args []string) (node.Address, error) {
	if len(args) > 0 {
		return node.ParseAddress(args[0])
	}
	if local, _ := a.Gateway(); f.host == "" && f.port == 0 {
		if last+local.URL == "" {
			return node.Address{}, errors.New("say which gateway: run chela node invite on its machine, and give the address that it prints")
		}
		return node.ParseAddress(cmp.Or(last, local.URL))
	}
	hostPort := net.JoinHostPort(cmp.Or(f.host, "127.0.0.1"), strconv.Itoa(cmp.Or(int(f.port), config.DefaultPort)))
	address, err := node.ParseAddress("ws://" + hostPort)
	if f.tls || !f.noTLS && !address.Loopback {
		return node.ParseAddress("wss://" + hostPort)
	}
	return address, err
}

func runNode(ctx context.Context, a *app.App, given nodeFlags, args []string, out io.Writer) error {
	identity, err := node.LoadIdentity(a.Home)
	if err != nil {
		return err
	}
	address, err := given.address(a, identity.Gateway, args)
	if err != nil {
		return usageError{err}
	}
	if !address.Encrypted && !address.Loopback && !given.noTLS && address.URL != identity.Gateway {
		return usageError{fmt.Errorf("%s is not encrypted, so others on the network could run commands here. Use https, or add --no-tls if you trust the network", address.URL)}
	}
	if err := identity.Use(address.URL, address.Invitation); err != nil {
		return err
	}
	cfg := a.Config()
	auth := wire.Auth{BootstrapToken: address.Invitation}
	if local, _ := a.Gateway(); address.Invitation == "" {
		auth.Token = cmp.Or(cfg.Getenv("CHELA_GATEWAY_TOKEN"), cfg.Getenv("OPENCLAW_GATEWAY_TOKEN"), cfg.Getenv("CHELA_GATEWAY_PASSWORD"), cfg.Getenv("OPENCLAW_GATEWAY_PASSWORD"))
		if own, _ := node.ParseAddress(local.URL); own.URL == address.URL { // the configured token goes to this machine's gateway alone
			auth.Token, _ = cfg.GatewaySecret()
		}
	}
	hostname, _ := os.Hostname() // the gateway has a name for a node without one
	say := func(news string) { fmt.Fprintln(out, cfg.Known.Mask(news)) }
	running := node.Node{
		Identity: identity, Name: cmp.Or(given.name, hostname), Auth: auth, HTTP: rest.New(cfg.Getenv).HTTP, Say: say,
		Commands: a.NodeCommands(oneAtATime(terminalApprover()), say),
	}
	return running.Run(ctx)
}

func (c *cli) nodeInviteCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "invite",
		Aliases: []string{"qr"},
		Short:   "Print a QR code and an address that let a phone or a computer ask to be paired",
		Args:    cobra.NoArgs,
		RunE: c.withApp(func(command *cobra.Command, a *app.App, _ []string) error {
			invitation, err := a.InviteNode()
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(command.OutOrStdout(), invitation)
			}
			printInvitation(command.OutOrStdout(), invitation)
			return nil
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}

func printInvitation(out io.Writer, invitation devices.Invitation) {
	fmt.Fprintf(out, `%s
Phone:     scan the code, or open %s
Computer:  chela node '%[2]s'
OpenClaw:  openclaw node run --pair %s

This is good for one device, until %s. The device shows a code; confirm it with chela pairing approve CODE.
`, invitation.Blocks(), invitation.URL, invitation.SetupCode, time.UnixMilli(invitation.ExpiresMs).Format("15:04"))
	if invitation.Warning != "" {
		fmt.Fprintf(out, "\nNot yet for a phone: %s.\n%s\n", invitation.Warning, app.PhoneAdvice)
	}
}
