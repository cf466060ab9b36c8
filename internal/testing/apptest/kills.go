package apptest

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/testing/testrig"
)

const (
	asProgram = "WEIR_TEST_AS_PROGRAM"
	patience  = 2 * time.Minute
)

// OrMain is the TestMain of a program whose tests call RunThroughKills. The test binary then
// serves as the program, so nothing is built twice.
func OrMain(m *testing.M, main func()) {
	if os.Getenv(asProgram) == "" {
		m.Run()
	} else {
		main()
	}
}

// StartProgram runs the test binary as the program that [OrMain] was given.
func StartProgram(t testing.TB, args ...string) *testrig.Process {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), asProgram+"=1")
	return testrig.StartCmd(t, cmd)
}

// RunThroughKills runs two instances of the program on Apache Kafka, and kills each twice on
// the way, once with its disk. It returns the output after a drain.
func RunThroughKills(t testing.TB, input []feed.Record) (output []Row) {
	brokers, id := testrig.Kafka(t), testrig.AppID(t)
	admin, topic := testrig.Admin(t, brokers), id+"-"+feed.Input
	testrig.CreateTopic(t, brokers, topic, 4)
	disks := []string{t.TempDir(), t.TempDir()}
	// There is no idle timeout, by which a slow machine could make records late.
	start := func(i int, flags ...string) *testrig.Process {
		return StartProgram(t, append([]string{
			"run", "--brokers", strings.Join(brokers, ","), "--app-id", id, "--state-dir", disks[i], "--instance-id", fmt.Sprint("instance-", i),
			"--idle-timeout", "0", "--backlog-commit-interval", "100ms", "--checkpoint-interval", "500ms",
		}, flags...)...)
	}
	awaitCommitted := func(n int) {
		testrig.Eventually(t, patience, func() error {
			offsets, _ := admin.FetchOffsets(t.Context(), id) // none, until the group exists
			done := 0
			for _, offset := range offsets[topic] {
				done += int(max(offset.At, 0))
			}
			if done < n {
				return fmt.Errorf("%d records are committed, of the %d awaited", done, n)
			}
			return nil
		})
	}

	// The input comes in parts, so some is left after each kill however fast the instances are.
	const kills = 4
	part, slowly := len(input)/(kills+1), []string{"--max-rate", strconv.Itoa(len(input) / 5)}
	instances := []*testrig.Process{start(0, slowly...), start(1, slowly...)}
	for kill := range kills {
		produce(t, brokers, topic, input[kill*part:][:part])
		awaitCommitted(kill*part + part/2)
		i := kill % 2
		instances[i].Kill()
		if kill == 1 || kill == 2 {
			disks[i] = t.TempDir()
		}
		instances[i] = start(i, slowly...)
	}
	for _, p := range instances {
		p.Kill()
	}
	produce(t, brokers, topic, input[kills*part:])
	for _, p := range []*testrig.Process{start(0, "--drain"), start(1, "--drain")} {
		if code := p.Wait(patience); code != 0 {
			t.Fatalf("exit code %d", code)
		}
	}
	for _, r := range testrig.ReadTopic(t, brokers, id+"-output") {
		output = append(output, Row{string(r.Key), string(r.Value)})
	}
	return output
}

func produce(t testing.TB, brokers []string, topic string, records []feed.Record) {
	batch := make([]*kgo.Record, len(records))
	for i, r := range records {
		batch[i] = &kgo.Record{Key: r.Key, Value: r.Value}
	}
	testrig.Produce(t, brokers, topic, batch...)
}

// Identical is Equal for rows whose values are text.
func Identical(t testing.TB, got, want []Row) {
	t.Helper()
	surplus := map[Row]int{}
	for _, row := range got {
		surplus[row]++
	}
	for _, row := range want {
		surplus[row]--
	}
	for row, n := range surplus {
		if n != 0 {
			t.Fatalf("got %d rows, want %d; the copies of %v are off by %+d", len(got), len(want), row, n)
		}
	}
	if len(want) == 0 {
		t.Fatal("no rows are expected")
	}
}
