package cli

import "github.com/spf13/cobra"

func (c *cli) pairingCommand() *cobra.Command { return &cobra.Command{Use: "pairing", Hidden: true} }
