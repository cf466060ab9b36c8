package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

const module = "github.com/weirstream/weir"

type versions struct {
	// Version is the program's, which for a user's own program is not Weir's.
	Version  string `json:"version"`
	Weir     string `json:"weir"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (p *program) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			info, _ := debug.ReadBuildInfo()
			info = cmp.Or(info, new(debug.BuildInfo))
			v := versions{info.Main.Version, info.Main.Version, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			for _, dependency := range info.Deps {
				if dependency.Path == module {
					v.Weir = dependency.Version
				}
			}
			return printRows(p, v)
		},
	}
}
