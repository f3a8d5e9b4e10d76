package cli

import "github.com/spf13/cobra"

func (c *cli) skillsCommand() *cobra.Command { return &cobra.Command{Use: "skills", Hidden: true} }
