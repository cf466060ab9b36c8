// Weir runs the apps that come with the framework, and files of SQL.
package main

import (
	"github.com/weirstream/weir/apps/bargainindex"
	"github.com/weirstream/weir/apps/smartgrid"
	"github.com/weirstream/weir/apps/spamfilter"
	"github.com/weirstream/weir/apps/topk"
	"github.com/weirstream/weir/apps/wordcount"
	"github.com/weirstream/weir/cmd/cli"
	_ "github.com/weirstream/weir/kstore/hbase"
	_ "github.com/weirstream/weir/kstore/s3"
	"github.com/weirstream/weir/sql/sqlapp"
)

func main() {
	cli.Main(
		wordcount.App(),
		topk.App(),
		spamfilter.App(),
		smartgrid.App(),
		bargainindex.App(),
		sqlapp.Files(),
	)
}
