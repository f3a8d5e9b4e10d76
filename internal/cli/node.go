package cli

import "github.com/spf13/cobra"

func (c *cli) nodeCommand() *cobra.Command { return &cobra.Command{Use: "node", Hidden: true} }
