// Workloads has the apps that the chaos run and the benchmarks start.
package main

import (
	"github.com/weirstream/weir/apps/topk"
	"github.com/weirstream/weir/apps/wordcount"
	"github.com/weirstream/weir/cmd/cli"
)

func main() {
	cli.Main(wordcount.App(), topk.App(), bigState(), relay())
}
