//go:build integration

package instance_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
)

// childEnv makes the test binary run one instance, so that it can be killed or frozen.
const childEnv = "WEIR_TEST_CHILD"

type child struct {
	Topology, AppID, StateDir          string
	Brokers                            []string
	Guarantee, Standbys                int
	SessionTimeout, CheckpointInterval time.Duration
}

var topologies = map[string]func(*processor.Topology){"wordCount": wordCount, "ticking": ticking, "silentAtThree": silentAtThree}

func silentAtThree(t *processor.Topology) {
	lines := input.Read(t)
	lines.To(echo)
	processor.Aggregate(words(lines), counts, processor.Sum).Filter(func(_ string, count int64) bool { return count != 3 }).To(output)
}

func TestMain(m *testing.M) {
	encoded, isChild := os.LookupEnv(childEnv)
	if !isChild {
		os.Exit(m.Run())
	}
	var c child
	err := json.Unmarshal([]byte(encoded), &c)
	settings := config.Default(c.AppID)
	settings.Brokers, settings.StateDir, settings.Guarantee, settings.Partitions = c.Brokers, c.StateDir, config.Guarantee(c.Guarantee), 2
	settings.SessionTimeout, settings.CheckpointInterval, settings.Standbys = c.SessionTimeout, c.CheckpointInterval, c.Standbys
	fmt.Fprintln(os.Stderr, errors.Join(err, processor.Run(context.Background(), settings, topologies[c.Topology])))
	os.Exit(1)
}

func (a *app) spawn(topology string, options ...option) *testrig.Process {
	s := a.settingsWith(options)
	encoded, err := json.Marshal(child{topology, s.AppID, s.StateDir, s.Brokers, int(s.Guarantee), s.Standbys, s.SessionTimeout, s.CheckpointInterval})
	a.check(err)
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), childEnv+"="+string(encoded))
	return testrig.StartCmd(a.t, cmd)
}
