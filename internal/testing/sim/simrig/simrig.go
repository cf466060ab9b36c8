// Package simrig sets one protocol up on the simulator's Kafka, for a test that scripts
// its faults and does not leave them to a seed.
package simrig

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/sim/simhost"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// SessionTimeout is every member's.
const SessionTimeout = time.Second

// A Rig is a world with a cluster in it.
type Rig struct {
	*simhost.World
	Kafka *simkafka.Cluster
	T     *testing.T
	// Settings are those of the app that is admitted.
	Settings config.Settings

	admitted  *simkafka.Client // the last
	admission *manifest.Admission
}

// New returns a rig that prints its transcript if the test fails.
func New(t *testing.T) *Rig {
	w := simhost.New(1)
	w.Recording = true
	t.Cleanup(func() {
		w.Close()
		if t.Failed() {
			t.Log("\n" + strings.Join(w.Transcript, "\n"))
		}
	})
	r := &Rig{World: w, Kafka: simkafka.New(w), T: t, Settings: config.Default("app")}
	r.Settings.Partitions = 2
	return r
}

// Check fails the test at an error.
func (r *Rig) Check(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// Await lets time pass until a condition holds.
func (r *Rig) Await(what string, met func() bool) {
	r.T.Helper()
	if !r.RunUntil(time.Minute, met) {
		r.T.Fatalf("still waiting for %s", what)
	}
}

// Client starts a process.
func (r *Rig) Client(name string) *simkafka.Client { return r.Kafka.Client(r.Start(name)) }

// Do has a process call a function, and lets time pass until it has returned.
func (r *Rig) Do(client *simkafka.Client, f func(context.Context) error) (err error) {
	r.T.Helper()
	var returned bool
	client.Go(func() {
		err = f(r.T.Context())
		returned = true
	})
	r.Await("a call by "+client.Name, func() bool { return returned })
	return err
}

// Next gives the next requests with a key those deliveries.
func (r *Rig) Next(key kmsg.Key, deliveries ...simkafka.Delivery) {
	r.Kafka.Choose = func(sent kmsg.Key) (delivery simkafka.Delivery) {
		if sent == key && len(deliveries) > 0 {
			delivery, deliveries = deliveries[0], deliveries[1:]
		}
		return delivery
	}
}

// Amend changes the responses of one type from now on, or none if it is given nil.
func Amend[R kmsg.Response](r *Rig, change func(R)) {
	r.Kafka.Amend = func(response kmsg.Response) {
		if response, ok := response.(R); ok && change != nil {
			change(response)
		}
	}
}

// Logged reports whether a line of the transcript has all the phrases.
func (r *Rig) Logged(phrases ...string) bool {
	return slices.ContainsFunc(r.Transcript, func(line string) bool {
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(line, phrase) })
	})
}

// Admit starts a version of the app "app", with two partitions, as far as its manifest.
func (r *Rig) Admit(instance string, define func(*processor.Topology)) (*plan.Graph, error) {
	r.T.Helper()
	g, err := plan.Build(define)
	r.Check(err)
	r.Check(g.Bind(&r.Settings))
	client := r.Client(instance)
	r.admitted = client
	return g, r.Do(client, func(ctx context.Context) (err error) {
		r.admission, err = manifest.Admit(ctx, client, g, manifest.Applicant{InstanceID: instance})
		return err
	})
}

// Confirm has the version that was admitted last look at its manifest and topics again.
func (r *Rig) Confirm() error { return r.Do(r.admitted, r.admission.Confirm) }

// A Member is in the group, with no engine behind it: it keeps its claims until released.
type Member struct {
	*group.Member
	Client *simkafka.Client
	// Stop ends Run, and Err is what Run has returned.
	Stop context.CancelFunc
	Err  error
}

// Join returns a member that has had its first assignment.
func (r *Rig) Join(instance string, g *plan.Graph) *Member {
	r.T.Helper()
	ctx, stop := context.WithCancel(r.T.Context())
	m := &Member{Client: r.Client(instance), Stop: stop}
	report := func() assign.Report {
		return assign.Report{Fingerprint: manifest.Fingerprint(g), Stages: assign.StagesOf(g), Stores: assign.StoresOf(g)}
	}
	m.Member = group.New(m.Client, group.Identity{AppID: g.App.ID, InstanceID: instance, SessionTimeout: SessionTimeout}, report, func() {})
	m.Client.Go(func() { m.Err = m.Run(ctx) })
	r.Await(instance+" to join", func() bool { return m.View().Joined })
	return m
}

// Numbers describes a topic for a test's app.
func Numbers(name string) processor.Topic[string, int64] {
	return processor.NewTopic(name, codec.String, codec.Int64)
}

// Relay is an app with no state.
func Relay(t *processor.Topology) { Numbers("in").Read(t).To(Numbers("out")) }

// Count is an app with the store "counts".
func Count(t *processor.Topology) {
	processor.Count(Numbers("in").Read(t), kstore.Define("counts", codec.String, codec.Int64)).To(Numbers("out"))
}
