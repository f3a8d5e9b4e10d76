package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/pairing"
	"github.com/chela/chela/internal/text"
)

func (c *cli) pairingCommand() *cobra.Command {
	command := &cobra.Command{Use: "pairing", Short: "Let people and devices in, or put them out"}
	command.AddCommand(c.pairingList(), c.pairingApprove(),
		c.pairingChange("reject [KIND] CODE", "Drop a request", func(opened *app.App, kind, code string) (string, error) {
			entry, err := opened.Pairing.Reject(kind, code)
			return "Rejected " + paired(entry) + ".", err
		}),
		c.pairingChange("revoke [KIND] ID", "End a pairing, and the ownership that came with it", revokePairing),
	)
	return command
}

func (c *cli) pairingList() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "list [KIND]",
		Short: "Show requests and pairings; KIND is a channel, or node",
		Args:  cobra.MaximumNArgs(1),
		RunE: c.withApp(func(command *cobra.Command, opened *app.App, args []string) error {
			entries, err := opened.Pairing.List(cmp.Or(args...))
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(command.OutOrStdout(), append([]pairing.Entry{}, entries...))
			case len(entries) == 0:
				fmt.Fprintln(command.OutOrStdout(), "Nobody is waiting or paired.")
				return nil
			}
			table := newTable(command.OutOrStdout())
			fmt.Fprintln(table, "STATE\tCODE\tKIND\tACCOUNT\tID\tSINCE\tCALLS ITSELF")
			for _, entry := range entries {
				state, code := "waiting", entry.Code
				if entry.Approved {
					state, code = "paired", "-"
				}
				if slices.Contains(opened.Config().Commands.OwnerAllowFrom, ownerID(entry)) {
					state = "owner"
				}
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", state, code, entry.Kind, cmp.Or(entry.Account, "-"),
					text.Visible(entry.ID), time.UnixMilli(entry.AtMs).Format("2006-01-02 15:04"), text.Visible(entry.Name))
			}
			return table.Flush()
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print an array of {kind, account, id, name, code, approved, atMs}")
	return command
}

// pairingChange makes a command whose last argument names an entry.
func (c *cli) pairingChange(use, short string, change func(opened *app.App, kind, name string) (done string, err error)) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.RangeArgs(1, 2),
		RunE: c.withApp(func(command *cobra.Command, opened *app.App, args []string) error {
			if opened.Config().Getenv("CHELA_SHELL") == "exec" {
				return errors.New("an agent's command may not change who is let in; run this in your own terminal")
			}
			last := len(args) - 1
			done, err := change(opened, cmp.Or(args[:last]...), args[last])
			if err == nil {
				fmt.Fprintln(command.OutOrStdout(), done)
			}
			return err
		}),
	}
}

func (c *cli) pairingApprove() *cobra.Command {
	var owner bool
	command := c.pairingChange("approve [KIND] CODE", "Let in whoever was given a code", func(opened *app.App, kind, code string) (string, error) {
		entry, err := opened.Pairing.Approve(kind, code)
		switch {
		case err != nil || entry.Kind == "node" && !owner:
			return "Approved " + paired(entry) + ".", err
		case entry.Kind == "node":
			return "", fmt.Errorf("%s is approved, but a device cannot be an owner", paired(entry))
		case !owner:
			return fmt.Sprintf("Approved %s as a guest, with the web tools only. For an owner, add %q to commands.ownerAllowFrom.", paired(entry), ownerID(entry)), nil
		}
		if cfg := opened.Config(); !slices.Contains(cfg.Commands.OwnerAllowFrom, ownerID(entry)) {
			if err := setOwner(cfg, len(cfg.Commands.OwnerAllowFrom), ownerID(entry)); err != nil {
				return "", fmt.Errorf("%s is approved, but is not an owner: %w", paired(entry), err)
			}
		}
		return "Approved " + paired(entry) + " as an owner.", nil
	})
	command.Flags().BoolVar(&owner, "owner", false, "also add them to commands.ownerAllowFrom, which gives them all your tools and files")
	return command
}

// revokePairing also ends ownership, since an owner needs no pairing to be let in.
func revokePairing(opened *app.App, kind, id string) (string, error) {
	revoked, err := opened.Pairing.Revoke(kind, id)
	if err != nil {
		return "", err
	}
	cfg := opened.Config()
	for i, owner := range slices.Backward(cfg.Commands.OwnerAllowFrom) {
		if slices.ContainsFunc(revoked, func(entry pairing.Entry) bool { return ownerID(entry) == owner }) {
			if err := setOwner(cfg, i, nil); err != nil {
				return "", fmt.Errorf("%s is still an owner; take it out of commands.ownerAllowFrom: %w", owner, err)
			}
		}
	}
	return "Revoked " + paired(revoked[0]) + ".", nil
}

// setOwner changes one place in the list of owners, so that the others stay as they are written.
func setOwner(cfg *config.Config, place int, id any) error {
	_, err := config.Edit(cfg.Origin, func(draft *config.Draft) error {
		list := config.Path{"commands", "ownerAllowFrom"}
		if len(cfg.Commands.OwnerAllowFrom) == 0 {
			return draft.Set(list, []any{id})
		}
		return draft.Set(append(list, fmt.Sprintf("[%d]", place)), id)
	})
	return err
}

func ownerID(entry pairing.Entry) config.ID { return config.ID(entry.Kind + ":" + entry.ID) }

func paired(entry pairing.Entry) string { return entry.Kind + " " + text.Visible(entry.ID) }
