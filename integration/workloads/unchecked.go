package main

import (
	"github.com/weirstream/weir/apps/bargainindex"
	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
)

// unchecked is bargainindex as if its stream were Local, so that no key is checked.
func unchecked() cli.App {
	app := bargainindex.App()
	define := app.Topology
	app.Name, app.Topology = "unchecked-"+app.Name, func(t *processor.Topology) {
		define(t)
		for _, store := range plan.GraphOf(t).Stores {
			store.Split = plan.ByTask
		}
	}
	return app
}
