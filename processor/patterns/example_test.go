package patterns_test

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/patterns"
	"github.com/weirstream/weir/processor/processortest"
)

func ExampleFind() {
	charges := processor.NewTopic("charges", codec.String, codec.Int64).WithLag(time.Minute)
	alerts := processor.NewTopic("alerts", codec.String, codec.Int64)
	probing := patterns.Begin("small", func(cents int64) bool { return cents > 0 && cents < 100 }).
		NotFollowedBy("check", func(cents int64) bool { return cents == 0 }).
		FollowedBy("large", func(cents int64) bool { return cents >= 50_000 }).
		Within(10 * time.Minute)

	driver := processortest.New(nil, func(t *processor.Topology) {
		found, _, _ := patterns.Find(charges.Read(t), kstore.Define("probes", codec.String, codec.Int64), probing)
		processor.MapValues(found, func(_ string, m patterns.Match[int64]) (int64, error) { return m.First("large"), nil }).To(alerts)
	})
	processortest.Send(driver, charges,
		record{Key: "ann", Value: 90_000, Time: 5000}, record{Key: "ann", Value: 50, Time: 1000},
		record{Key: "bob", Value: 50, Time: 1000}, record{Key: "bob", Value: 0, Time: 2000}, record{Key: "bob", Value: 70_000, Time: 3000})
	driver.Drain()
	for _, r := range processortest.Read(driver, alerts) {
		fmt.Println(r.Key, r.Value)
	}
	// Output: ann 90000
}
