package cli

import "github.com/spf13/cobra"

func (c *cli) approvalsCommand() *cobra.Command {
	return &cobra.Command{Use: "approvals", Hidden: true}
}
