package deadletter_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/command/replay"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
)

func (a *app) replay() {
	a.t.Helper()
	planned, err := replay.Prepare(a.Context(), a.Client(), &a.Settings, a.Graph(), replay.Options{})
	a.Check(err)
	a.Check(planned.Execute(a.Context()))
}

func (a *app) try(repair deadletter.Repair) error {
	return repair.Do(a.Context(), a.Client(), a.Graph(), func([]deadletter.Letter) error { return nil })
}

func withKey(key string) deadletter.Filter { return deadletter.Filter{Key: &key} }

func typed(value string) *deadletter.Value {
	return &deadletter.Value{Bytes: []byte(value), Typed: true}
}

func TestAResendIsSeenByThisAppAloneAndNotByAReplay(t *testing.T) {
	t.Parallel()
	a := newApp(t, testrig.Brokers(t))
	a.Send("input", 0, kgo.StringRecord("early"), kgo.StringRecord("late"))
	a.expectOutput()
	a.mended.Store(true)
	a.expect(resend, "early resent", "late resent")
	a.expectOutput("early", "late")
	if n := len(a.Read("input")); n != 2 {
		t.Errorf("the input has %d records", n)
	}
	a.replay()
	a.expectOutput("early", "early", "late", "late") // once before it, and once after
}

func TestARunningAppTakesALetterBack(t *testing.T) {
	t.Parallel()
	a := newApp(t, testrig.Brokers(t))
	a.Send("input", 1, kgo.StringRecord("late"))
	a.expectOutput()
	a.mended.Store(true)
	stop := a.Start()
	for n, then := range []func(){func() { a.Send("input", 0, kgo.StringRecord("fine")) }, func() { a.expect(resend, "late resent") }} {
		then()
		testrig.Eventually(t, livetest.Patience, func() error {
			if got := len(a.Read("output")); got <= n {
				return fmt.Errorf("there are %d results", got)
			}
			return nil
		})
	}
	stop()
	a.expectOutput("fine", "late")
}

func TestLettersArePickedMendedAndDiscarded(t *testing.T) {
	t.Parallel()
	a := newApp(t, testrig.Brokers(t))
	a.Send("input", 0, kgo.KeyStringRecord("ann", "early1"), kgo.KeyStringRecord("bob", "early2"), kgo.KeyStringRecord("ann", "late3"))
	a.expectOutput()
	time.Sleep(2 * time.Millisecond)
	between := time.Now()
	a.Send("input", 0, kgo.KeyStringRecord("cy", "late4"))
	a.expectOutput()

	a.expect(picked(withKey("ann")), "early1 waiting", "late3 waiting")
	a.expect(picked(deadletter.Filter{Step: "moved"}), "late3 waiting", "late4 waiting")
	a.expect(picked(deadletter.Filter{Step: "map-values"}), "early1 waiting", "early2 waiting")
	a.expect(picked(deadletter.Filter{Step: "input:input", Reason: "NOT MEND", IDs: []string{"0:1"}}), "early2 waiting")
	a.expect(picked(deadletter.Filter{Reason: "timeout"}))
	a.expect(picked(deadletter.Filter{Since: between}), "late4 waiting")
	a.expect(picked(deadletter.Filter{Before: between}), "early1 waiting", "early2 waiting", "late3 waiting")

	a.Refused(a.try(deadletter.Repair{Filter: withKey("ann"), Value: typed("x")}), "for one letter", "2 that can be resent")
	a.expect(deadletter.Repair{Filter: withKey("bob"), Value: typed("mended")}.Do, "mended resent")
	a.expect(deadletter.Repair{Filter: withKey("cy"), Discard: true}.Do, "late4 discarded")
	a.expectOutput("mended")
	a.mended.Store(true)
	a.expect(resend, "early1 resent", "late3 resent")
	a.expectOutput("early1", "late3", "mended")
	a.expect(list, "early1 resent", "early2 resent", "late3 resent", "late4 discarded")
}

func TestAMendedValueIsWrittenAsItIsListed(t *testing.T) {
	t.Parallel()
	numbers := func(name string) processor.Topic[string, int64] {
		return processor.NewTopic(name, codec.String, codec.Int64)
	}
	a := &app{t: t, App: livetest.New(t, testrig.Brokers(t), func(t *processor.Topology) { numbers("input").Read(t).To(numbers("output")) })}
	a.Send("input", 0, kgo.StringRecord("seven"))
	a.expectOutput()
	a.Refused(a.try(deadletter.Repair{Value: typed("7.5")}), "cannot read the mended value")
	a.Refused(a.try(deadletter.Repair{Value: &deadletter.Value{Bytes: []byte("7")}}), "takes 8 bytes")
	a.expect(deadletter.Repair{Value: typed("12345678")}.Do, "12345678 resent")
	a.expectOutput("\x00\x00\x00\x00\x00\xbc\x61\x4e")
}

func TestAVersionMayNotLeaveResentLettersUnread(t *testing.T) {
	t.Parallel()
	a := newApp(t, testrig.Brokers(t))
	a.Send("input", 0, kgo.StringRecord("late"), kgo.StringRecord("late too"))
	a.expectOutput()
	a.expect(deadletter.Repair{Filter: deadletter.Filter{IDs: []string{"0:0", "1:0"}}}.Do, "late resent")
	a.Topology = func(t *processor.Topology) { text("input").Read(t).To(text("output")) }
	a.Refused(a.Run(config.UntilEnd), a.Topic("resend-1"), "--abandon resend-1")
	a.expect(list, "late resent", "late too foreign")
	a.Abandon = []string{"resend-1"}
	a.expectOutput()
}

func text(name string) processor.Topic[string, string] {
	return processor.NewTopic(name, codec.String, codec.String)
}
