// Workloads has the apps that the chaos run and the benchmarks start.
package main

import (
	"github.com/weirstream/weir/apps/bargainindex"
	"github.com/weirstream/weir/apps/topk"
	"github.com/weirstream/weir/apps/wordcount"
	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/integration/internal/bigstate"
)

func main() {
	cli.Main(wordcount.App(), topk.App(), bargainindex.App(), bigstate.App(), relay(), ledger(), unchecked(), plainCopy(), queried(), hotJoin(), fanOut(), fanIn(), windowCount())
}
