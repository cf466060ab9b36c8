package instance_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
)

// startServing also returns a function that gets one of the instance's pages.
func (a *app) startServing() (*run, func(path string) string) {
	urls := make(chan string, 1)
	running := a.start(func(s *config.Settings) { s.Hooks.OnServe = func(url string) { urls <- url } })
	url := <-urls
	return running, func(path string) string {
		request, err := http.NewRequestWithContext(a.t.Context(), http.MethodGet, url+path, nil)
		a.check(err)
		response, err := http.DefaultClient.Do(request)
		a.check(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		a.check(err)
		return string(body)
	}
}

// expectTrouble checks each place where a lasting failure must show, and that it leaves them.
func (a *app) expectTrouble(begin func() (end func()), labels, reason, cause string) {
	a.t.Helper()
	running, get := a.startServing()
	ready := func() string { return get("/readyz") }
	a.awaitPhrase(ready, "ok")
	end := begin()
	testrig.ProduceTo(a.t, a.brokers, a.topic("input"), 1, kgo.StringRecord("a"))
	a.await(reason, func() bool { return strings.Contains(ready(), "it cannot "+reason) && strings.Contains(ready(), cause) })
	expectPhrases(a.t, running.logged(), "level=WARN msg=\"still trying to "+reason, cause)
	expectPhrases(a.t, get("/metrics"), "weir_ready 0", "weir_failing_seconds{"+labels)
	if member := a.status().Members[0]; member.Ready == nil || *member.Ready || !strings.Contains(member.Reason, cause) {
		a.t.Errorf("the status has %+v", member)
	}
	end()
	a.await("the record", func() bool { return len(a.read("echo")) > 0 })
	a.awaitPhrase(ready, "ok")
	expectNoPhrase(a.t, get("/metrics"), "weir_failing_seconds")
	a.expectValues("echo", "a")
}

func TestALastingFailureOfTheBrokerIsLoud(t *testing.T) {
	for name, c := range map[string]struct {
		key           kmsg.Key
		err           *kerr.Error
		action, topic string
	}{
		"to fetch":  {kmsg.Fetch, kerr.KafkaStorageError, "read", "input"},
		"to write":  {kmsg.Produce, kerr.NotEnoughReplicas, "write", "echo"},
		"to commit": {kmsg.TxnOffsetCommit, kerr.UnknownServerError, "commit", ""},
	} {
		t.Run(name, func(t *testing.T) {
			a, cluster := newFakeApp(t)
			fault := kfake.Fault{Keys: []kmsg.Key{c.key}, Err: c.err, Count: -1}
			labels, reason := `action="`+c.action+`"`, c.action
			if c.topic != "" {
				fault.Topic, fault.Partitions = a.topic(c.topic), []int32{1}
				labels, reason = labels+`,partition="1",topic="`+fault.Topic, reason+" "+fault.Topic+", partition 1"
			}
			a.expectTrouble(func() func() { return cluster.Fault(fault).Remove }, labels, reason, c.err.Message)
		})
	}
}

func TestAStepThatKeepsAskingForARetryIsLoud(t *testing.T) {
	for name, async := range map[string]bool{"a handler": false, "a call": true} {
		t.Run(name, func(t *testing.T) {
			a, _ := newFakeApp(t)
			var down atomic.Bool
			call := func(_ context.Context, _, value string) (string, error) {
				if down.Load() {
					return "", processor.Retry(errors.New("the service is down"))
				}
				return value, nil
			}
			a.define = func(t *processor.Topology) {
				if async {
					processor.Async(input.Read(t), processor.AsyncStep[string, string]{Name: "calls", Keys: codec.String, Values: codec.String}, call).To(echo)
				} else {
					processor.MapValues(input.Read(t), func(key, value string) (string, error) { return call(context.Background(), key, value) }).To(echo)
				}
			}
			a.expectTrouble(func() func() {
				down.Store(true)
				return func() { down.Store(false) }
			}, `action="go on with the task`, "go on with the task", "the service is down")
		})
	}
}

func TestTheStatusNamesAPartitionThatHasNoLeader(t *testing.T) {
	a, cluster := newFakeApp(t)
	a.runToEnd()
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Topic: a.topic("input"), Partitions: []int32{1}, Err: kerr.LeaderNotAvailable, Count: -1})
	if inputs := a.status().Inputs; inputs[0].WaitingFor != "" || !strings.Contains(inputs[1].WaitingFor, "its leader") {
		t.Errorf("the status has %+v", inputs)
	}
}

func TestInputThatANewLeaderHasLostStopsTheApp(t *testing.T) {
	for name, running := range map[string]bool{"as it runs": true, "as it starts": false} {
		t.Run(name, func(t *testing.T) {
			a, cluster := newFakeApp(t, kfake.NumBrokers(2))
			send := func(values ...string) {
				for _, value := range values {
					testrig.ProduceTo(t, a.brokers, a.topic("input"), 0, kgo.StringRecord(value))
				}
			}
			send("a", "b")
			instance := a.start()
			a.await("the copies", func() bool { return len(a.read("echo")) == 2 })
			if !running {
				instance.stop()
			}
			testrig.CutShort(cluster, a.topic("input"), 1)
			a.check(cluster.MoveTopicPartition(a.topic("input"), 0, 1-cluster.LeaderFor(a.topic("input"), 0)))
			send("c")
			if !running {
				instance = a.start()
			}
			expectPhrases(t, instance.wait().Error(), "has lost the records from 1 on", "--on-gap skip")
			a.runToEnd(func(s *config.Settings) { s.OnGap = config.SkipGap })
			a.expectValues("echo", "a", "b", "b", "c") // this broker has in truth kept its "b"
		})
	}
}

func TestCallsThatEachFailOnceLeaveTheInstanceReady(t *testing.T) {
	a, _ := newFakeApp(t)
	var tried sync.Map
	a.define = func(t *processor.Topology) {
		step := processor.AsyncStep[string, string]{Name: "calls", Keys: codec.String, Values: codec.String}
		processor.Async(input.Read(t), step, func(_ context.Context, key, value string) (string, error) {
			time.Sleep(300 * time.Millisecond)
			if _, again := tried.LoadOrStore(key, true); !again {
				return "", errors.New("the service hiccupped")
			}
			return value, nil
		}).To(echo)
	}
	running := a.start()
	a.load()
	time.Sleep(13 * time.Second)
	expectNoPhrase(t, running.logged(), "go on with the task")
}
