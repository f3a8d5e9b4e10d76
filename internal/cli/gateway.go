package cli

import "github.com/spf13/cobra"

func (c *cli) gatewayCommand() *cobra.Command { return &cobra.Command{Use: "gateway", Hidden: true} }
