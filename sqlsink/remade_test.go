//go:build integration

package sqlsink_test

import (
	"database/sql"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sqlsink"
)

const commandEnv = "WEIR_TEST_SQLSINK_COMMAND_URL"

// runCommand is a program that mirrors a topic, which is its only input.
func runCommand(url string) {
	db, err := sql.Open("pgx", url)
	if err != nil {
		log.Fatal(err)
	}
	cli.Main(cli.App{Name: "mirrors", Topology: func(t *processor.Topology) {
		sink, err := sqlsink.Postgres[string, string](db, "remade", "k", "v")
		if err != nil {
			log.Fatal(err)
		}
		processor.Commit(processor.NewTopic("remade", input.Keys(), input.Values()).Read(t), "remade", sink, sink.Mirror)
	}})
}

func TestALetterOfADeletedTopicHasNoPlaceInTheNewOne(t *testing.T) {
	t.Parallel()
	brokers, appID, db := testrig.Kafka(t), testrig.AppID(t), start(t, "fsync=off")
	db.run("CREATE TABLE remade (k text PRIMARY KEY, v int CONSTRAINT positive CHECK (v > 0))")
	program, err := os.Executable()
	check(t, err)
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append(args, "--app-id", appID, "--brokers", strings.Join(brokers, ","))...)
		cmd.Env = append(os.Environ(), commandEnv+"="+db.server.URL())
		return cmd
	}
	produce := func(text string) {
		for _, r := range records(text) {
			testrig.Produce(t, brokers, appID+"-remade", kgo.KeyStringRecord(r.Key, r.Value))
		}
	}
	await := func(query, want string) {
		t.Helper()
		testrig.Eventually(t, patience, func() error {
			if got := db.show(query); got != want {
				return fmt.Errorf("%s gives %s, want %s", query, got, want)
			}
			return nil
		})
	}
	run := []string{"run", "--on-gap", "skip", "--memory", "64MiB", "--state-dir", t.TempDir()}
	testrig.CreateTopic(t, brokers, appID+"-remade", 1)
	produce("a=1 a=2 a=3 a=-4 b=-5 c=6")
	app := testrig.StartCmd(t, command(run...))
	await("TABLE remade ORDER BY v", "(a,3) (c,6)")
	app.Terminate()
	app.Wait(patience)

	admin := testrig.Admin(t, brokers)
	_, err = admin.DeleteTopic(t.Context(), appID+"-remade")
	check(t, err)
	testrig.Eventually(t, patience, func() error {
		_, err := admin.CreateTopic(t.Context(), 1, -1, nil, appID+"-remade")
		return err
	})
	produce("a=7")
	testrig.StartCmd(t, command(run...))
	await("TABLE remade ORDER BY k", "(a,7) (c,6)")
	db.run("ALTER TABLE remade DROP CONSTRAINT positive")
	check(t, command("dlq", "--resend").Run())
	await("SELECT v FROM remade WHERE k = 'b'", "(-5)")
	produce("d=8 b=9 e=10 e=11 e=12")
	await("SELECT v FROM remade WHERE k = 'e'", "(12)")
	db.expect("TABLE remade ORDER BY k", "(a,7) (b,9) (c,6) (d,8) (e,12)")
}
