package cli

import "github.com/spf13/cobra"

func (c *cli) agentCommand() *cobra.Command { return &cobra.Command{Use: "agent", Hidden: true} }
