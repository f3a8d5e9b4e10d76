package cli

import "github.com/spf13/cobra"

func (c *cli) pluginsCommand() *cobra.Command { return &cobra.Command{Use: "plugins", Hidden: true} }
