package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/manual/internal/shell"
)

func TestTheCommands(t *testing.T) {
	t.Setenv("weir", filepath.Join(t.TempDir(), "weir"))
	shell.Output(t, `go build -o "$weir" .`)
	mentions := func(t *testing.T, command, want string) {
		t.Helper()
		if got := shell.Output(t, command); !strings.Contains(got, want) {
			t.Errorf("%s printed no %q:\n%s", command, want, got)
		}
	}

	t.Run("on files", func(t *testing.T) {
		shell.Expect(t, `echo 'The cat and the hat' | "$weir" run wordcount --input -`, `{"word":"and","count":1}
{"word":"cat","count":1}
{"word":"hat","count":1}
{"word":"the","count":2}
`)
		mentions(t, `"$weir" describe wordcount`, "counts")
		mentions(t, `"$weir" describe wordcount --format mermaid`, "-->")
	})

	t.Run("an app's own fields", func(t *testing.T) {
		mentions(t, `"$weir" --help`, "each line, several times")
		shell.Expect(t, `echo ab | "$weir" run repeat --input - --set times=2 --http 127.0.0.1:0`, "serving\n\"abab\"\n")
		mentions(t, `! "$weir" describe repeat --set times=0 2>&1`, "times must be positive")
	})

	t.Run("on a cluster", func(t *testing.T) {
		cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
		if err != nil {
			t.Fatal(err)
		}
		defer cluster.Close()
		t.Setenv("WEIR_BROKERS", cluster.ListenAddrs()[0])
		t.Setenv("WEIR_STATE_DIR", t.TempDir())

		shell.Output(t, `echo 'The cat and the hat' | "$weir" load wordcount - && "$weir" run wordcount --until-end`)
		mentions(t, `"$weir" tail wordcount --until-end`, `{"word":"the","count":2}`)

		shell.Output(t, `"$weir" gen wordcount --app-id orders --count 20 --keys 5 --skew 1.5 --seed 2 && "$weir" run orders --drain`)
		if got := shell.Output(t, `"$weir" tail orders --until-end`); strings.Count(got, "\n") != 20 {
			t.Errorf("20 generated records gave\n%s", got)
		}
	})
}
