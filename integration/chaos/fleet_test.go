//go:build integration

// Package chaos runs real instances on Apache Kafka, breaks them, and judges what
// they wrote. It imports nothing of Weir but test rigs, and reads with kcat.
package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/integration/internal/tablejoin"
	"github.com/weirstream/weir/internal/testing/testrig"
)

const (
	// patience ends a hung test. It measures nothing.
	patience       = 3 * time.Minute
	sessionTimeout = 3 * time.Second
	partitions     = 3
)

// A fleet is the instances of one app.
type fleet struct {
	t       *testing.T
	brokers []string // the test's own way in
	admin   *kadm.Client
	id      string
	command []string
	inputs  []string
	members []*member
	added   int // partitions of the input
	// processes has all that have been started since began.
	processes []*testrig.Process
	began     time.Time
}

// A member is one place in a fleet, which outlasts its processes.
type member struct {
	fleet   *fleet
	disk    string
	process *testrig.Process
}

func newFleet(t *testing.T, brokers, appBrokers []string, app string, args ...string) *fleet {
	f := &fleet{t: t, brokers: brokers, admin: testrig.Admin(t, brokers), id: app + "-" + testrig.AppID(t), inputs: []string{"input"}}
	f.began = time.Now()
	program := "./integration/workloads"
	if app == "views" {
		program, f.inputs = "./integration/tableworkloads", tablejoin.Inputs
	}
	f.command = append([]string{
		testrig.Build(t, program), "run", app, "--brokers", strings.Join(appBrokers, ","), "--app-id", f.id,
		"--partitions", fmt.Sprint(partitions), "--session-timeout", sessionTimeout.String(), "--checkpoint-interval", "500ms", "--memory", "64MiB",
	}, args...)
	for _, input := range f.inputs {
		testrig.CreateTopic(t, brokers, f.topic(input), partitions)
	}
	return f
}

func (f *fleet) topic(name string) string { return f.id + "-" + name }

func (f *fleet) add(disk string) {
	m := &member{fleet: f, disk: disk}
	f.members = append(f.members, m)
	m.start()
}

func (m *member) start(args ...string) {
	command := m.fleet.command
	m.process = testrig.Start(m.fleet.t, command[0], append(append(command[1:len(command):len(command)], "--state-dir", m.disk), args...)...)
	m.fleet.processes = append(m.fleet.processes, m.process)
}

func (m *member) wipe() {
	if err := os.RemoveAll(filepath.Join(m.disk, m.fleet.id)); err != nil {
		m.fleet.t.Fatal(err)
	}
}

func (m *member) awaitLog(phrase string) {
	m.fleet.t.Helper()
	testrig.Eventually(m.fleet.t, patience, func() error {
		if !strings.Contains(m.process.Stderr(), phrase) {
			return fmt.Errorf("the instance has not logged %q", phrase)
		}
		return nil
	})
}

// awaitProgress returns once every partition of the inputs has been committed up to
// where it now ends.
func (f *fleet) awaitProgress() {
	f.t.Helper()
	for _, input := range f.inputs {
		f.awaitProgressIn(f.topic(input))
	}
}

func (f *fleet) awaitProgressIn(topic string) {
	f.t.Helper()
	var ends kadm.ListedOffsets
	testrig.Eventually(f.t, patience, func() (err error) {
		if ends, err = f.admin.ListEndOffsets(f.t.Context(), topic); err != nil {
			return err
		}
		return ends.Error()
	})
	testrig.Eventually(f.t, patience, func() error {
		f.expectRunning()
		committed, err := f.admin.FetchOffsets(f.t.Context(), f.id)
		for partition, end := range ends[topic] {
			if at, _ := committed.Lookup(end.Topic, partition); err == nil && at.At < end.Offset {
				return fmt.Errorf("%s/%d is at %d, before %d", end.Topic, partition, at.At, end.Offset)
			}
		}
		return err
	})
}

// awaitSpread returns once every member has partitions.
func (f *fleet) awaitSpread() {
	f.t.Helper()
	testrig.Eventually(f.t, patience, func() error {
		groups, err := f.admin.DescribeGroups(f.t.Context(), f.id)
		working := 0
		for _, m := range groups[f.id].Members {
			if assigned, ok := m.Assigned.AsConsumer(); ok && len(assigned.Topics) > 0 {
				working++
			}
		}
		if err == nil && (working != len(f.members) || working != len(groups[f.id].Members)) {
			err = fmt.Errorf("%d of %d members have partitions, and %d should", working, len(groups[f.id].Members), len(f.members))
		}
		return err
	})
}

func (f *fleet) expectRunning() {
	f.t.Helper()
	for _, m := range f.members {
		if !m.process.Running() {
			f.t.Fatalf("an instance of %s stopped by itself:\n%s", f.id, m.process.Stderr())
		}
	}
}

// drain stops the fleet gracefully, and has one member finish the input.
func (f *fleet) drain() {
	f.t.Helper()
	for _, m := range f.members {
		m.awaitLog("joining the group") // by then it handles signals
		m.process.Terminate()
	}
	for _, m := range f.members {
		m.expectSuccess()
	}
	f.members[0].start("--drain")
	f.members[0].expectSuccess()
}

func (m *member) expectSuccess() {
	m.fleet.t.Helper()
	if code := m.process.Wait(patience); code != 0 {
		m.fleet.t.Fatalf("an instance of %s exited with %d:\n%s", m.fleet.id, code, m.process.Stderr())
	}
}
