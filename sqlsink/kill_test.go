//go:build integration

package sqlsink_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sqlsink"
)

const (
	urlEnv   = "WEIR_TEST_SQLSINK_URL"
	patience = 2 * time.Minute
)

// The test's own binary is also the app that it kills.
func TestMain(m *testing.M) {
	if url := os.Getenv(urlEnv); url != "" {
		log.Fatal(runInstance(url, os.Args[1], os.Args[2]))
	}
	if url := os.Getenv(commandEnv); url != "" {
		runCommand(url)
	}
	m.Run()
}

func runInstance(url, appID, stateDir string) error {
	db, err := sql.Open("pgx", url)
	if err != nil {
		return err
	}
	latest, err := sqlsink.Postgres[string, string](db, "latest", "k", "v")
	if err != nil {
		return err
	}
	history, err := sqlsink.Postgres[string, string](db, "history", "k", "v")
	if err != nil {
		return err
	}
	settings := config.Default(appID)
	settings.Brokers, settings.StateDir = strings.Split(os.Getenv(testrig.BrokersEnv), ","), stateDir
	settings.SessionTimeout, settings.Memory = 3*time.Second, 64<<20
	return processor.Run(context.Background(), settings, func(t *processor.Topology) {
		in := input.Read(t)
		processor.Commit(in, "latest", latest, latest.Mirror)
		processor.Commit(in, "history", history, func(r record) (sqlsink.Row, error) {
			if r.NullValue {
				return sqlsink.Row{}, nil
			}
			return history.Append(r)
		})
	})
}

// A recomputation is what the tables and the letters must come to. The mirror rejects a value
// that is no whole number, and the history one that is negative.
type recomputation struct {
	sent             int
	latest           map[string]string
	history, letters []string
}

func (want *recomputation) next(random *rand.Rand) *kgo.Record {
	want.sent++
	key, value := fmt.Sprintf("%03d", random.IntN(300)), strconv.Itoa(want.sent)
	switch dice := random.IntN(200); {
	case dice < 30:
		delete(want.latest, key)
		return &kgo.Record{Key: []byte(key)}
	case dice == 30:
		value += ".5"
		want.letters = append(want.letters, value)
		want.history = append(want.history, "("+value+")")
	case dice == 31:
		value = "-" + value
		want.letters, want.latest[key] = append(want.letters, value), "("+key+","+value+")"
	default:
		want.history, want.latest[key] = append(want.history, "("+value+")"), "("+key+","+value+")"
	}
	return kgo.KeyStringRecord(key, value)
}

func TestTablesAreExactUnderKillsAZombieAndARestart(t *testing.T) {
	t.Parallel()
	brokers, appID, db := testrig.Kafka(t), testrig.AppID(t), start(t)
	db.SetMaxIdleConns(0) // as the server restarts
	// The mirror's fault is found before a later change of its key could replace it.
	db.run("CREATE TABLE latest (k text PRIMARY KEY, v numeric(9,0)); CREATE TABLE history (k text, v numeric CHECK (v > 0))")
	testrig.CreateTopic(t, brokers, appID+"-input", 4)
	program, err := os.Executable()
	check(t, err)
	stateDir := t.TempDir()
	launch := func() *testrig.Process {
		cmd := exec.Command(program, appID, stateDir)
		cmd.Env = append(os.Environ(), urlEnv+"="+db.server.URL())
		return testrig.StartCmd(t, cmd)
	}
	want, random := recomputation{latest: map[string]string{}}, rand.New(rand.NewPCG(1, 1))
	awaitHistory := func(atLeast int) {
		testrig.Eventually(t, patience, func() error {
			var n int
			if err := db.QueryRow("SELECT count(*) FROM history").Scan(&n); err != nil || n >= atLeast {
				return err
			}
			return fmt.Errorf("the history has %d rows of %d", n, atLeast)
		})
	}

	instances := []*testrig.Process{launch(), launch()}
	for round := range 6 {
		before, changes := len(want.history), make([]*kgo.Record, 3000)
		for i := range changes {
			changes[i] = want.next(random)
		}
		testrig.Produce(t, brokers, appID+"-input", changes...)
		awaitHistory(before + 1) // so the sinks are at work
		switch victim := instances[round%2]; round {
		case 2:
			db.server.Restart()
		case 4:
			victim.Freeze()
			awaitHistory(len(want.history))
			victim.Thaw()
		default:
			victim.Kill()
			instances[round%2] = launch()
		}
	}

	awaitHistory(len(want.history))
	var latest []string
	for _, key := range slices.Sorted(maps.Keys(want.latest)) {
		latest = append(latest, want.latest[key])
	}
	admin := testrig.Admin(t, brokers)
	testrig.Eventually(t, patience, func() error {
		committed, err := admin.FetchOffsets(t.Context(), appID)
		sum := int64(0)
		for _, partition := range committed[appID+"-input"] {
			sum += partition.At
		}
		if err == nil && sum != int64(want.sent) {
			return fmt.Errorf("%d records are committed, of %d", sum, want.sent)
		}
		return err
	})
	db.expect("TABLE latest ORDER BY k", strings.Join(latest, " "))
	db.expect("SELECT v FROM history ORDER BY v", strings.Join(want.history, " "))
	slices.Sort(want.letters)
	testrig.Eventually(t, patience, func() error { // a killed instance's open transaction may hide some for a while
		var letters []string
		for _, l := range testrig.ReadTopic(t, brokers, appID+"-dlq") {
			letters = append(letters, string(l.Value))
		}
		slices.Sort(letters)
		if !slices.Equal(letters, want.letters) {
			return fmt.Errorf("the letters are %v, want %v", letters, want.letters)
		}
		return nil
	})
}
