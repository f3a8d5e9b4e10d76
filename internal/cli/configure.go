package cli

import "github.com/spf13/cobra"

func (c *cli) configureCommand() *cobra.Command {
	return &cobra.Command{Use: "configure", Hidden: true}
}
