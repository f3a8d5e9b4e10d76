package cli

import "github.com/spf13/cobra"

func (c *cli) configCommand() *cobra.Command { return &cobra.Command{Use: "config", Hidden: true} }
