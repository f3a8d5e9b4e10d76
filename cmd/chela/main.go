// Command chela is an agent's tools in one binary.
package main

import (
	"os"

	"github.com/chela/chela/internal/cli"
	"github.com/chela/chela/internal/launch"
)

func main() {
	launch.Init()
	os.Exit(cli.Run(os.Args[1:]))
}
