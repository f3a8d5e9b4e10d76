package cli

import "github.com/spf13/cobra"

func (c *cli) migrateCommand() *cobra.Command { return &cobra.Command{Use: "migrate", Hidden: true} }
