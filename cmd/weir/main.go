// Weir runs the apps that come with the framework.
package main

import (
	"github.com/weirstream/weir/apps/wordcount"
	"github.com/weirstream/weir/cmd/cli"
)

func main() {
	cli.Main(
		wordcount.App(),
	)
}
