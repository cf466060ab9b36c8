package processor_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

type route = processor.Route[string, string]

// taskOfEach replaces each value with the number of the task that has it.
func taskOfEach(s stream) stream {
	return process(s, func(c *processor.Context, emit emitText) handleText {
		number, _ := c.Task()
		return func(r text) error {
			emit(processor.WithValue(r, strconv.Itoa(number)))
			return nil
		}
	})
}

func TestGroupings(t *testing.T) {
	const tasks, records, source = 4, 40, 1
	hashOf := func(key string) []int { return []int{int(partition.Of(config.Murmur2, []byte(key), tasks))} }
	byLastDigit := func(dst []byte, key, _ string) ([]byte, error) { return append(dst, key[len(key)-1]), nil }
	byLength := func(key, _ string, _ int) int { return len(key) }
	for name, test := range map[string]struct {
		group func(route) stream
		want  func(key string) []int
	}{
		"key":              {route.ByKey, hashOf},
		"fields":           {func(r route) stream { return r.Fields(byLastDigit) }, func(key string) []int { return hashOf(key[len(key)-1:]) }},
		"fields, combined": {func(r route) stream { return r.Combine(concat).Fields(byLastDigit) }, func(key string) []int { return hashOf(key[len(key)-1:]) }},
		"all":              {route.All, func(string) []int { return []int{0, 1, 2, 3} }},
		"all, narrower":    {func(r route) stream { return r.Partitions(2).All() }, func(string) []int { return []int{0, 1} }},
		"global":           {route.Global, func(string) []int { return []int{0} }},
		"direct":           {func(r route) stream { return r.Direct(byLength) }, func(key string) []int { return []int{len(key)} }},
		"custom": {func(r route) stream {
			return r.Custom(func(key, _ string, tasks int, send func(int)) {
				if len(key) == 1 {
					send(0)
					send(tasks - 1)
				}
			})
		}, func(key string) []int { return map[int][]int{1: {0, 3}}[len(key)] }},
		"none": {nil, func(string) []int { return []int{source} }},
	} {
		t.Run(name, func(t *testing.T) {
			d := drive(t, func(s stream) stream {
				if test.group == nil {
					return taskOfEach(s.Local())
				}
				return taskOfEach(test.group(s.Route("r", codec.String, codec.String)))
			}, processortest.Partitions(tasks))
			processortest.SendTo(d, input, source, numbered(records)...)
			var want []string
			for _, r := range numbered(records) {
				for _, task := range test.want(r.Key) {
					want = append(want, fmt.Sprintf("%s=%d", r.Key, task))
				}
			}
			expectAnyOrder(t, processortest.Read(d, output), want...)
		})
	}
}

func TestShuffleDealsOneKeyOutEvenly(t *testing.T) {
	shuffle := func(s stream) stream { return s.Route("r", codec.String, codec.String).Partitions(4).Shuffle() }
	for name, steps := range map[string]func(stream) stream{
		"from the input": shuffle,
		// Each of these arrives alone, so the offsets step over transaction markers.
		"from a repartition": func(s stream) stream { return shuffle(s.Repartition("first", codec.String, codec.String)) },
	} {
		d := drive(t, func(s stream) stream { return taskOfEach(steps(s)) })
		got := map[string]int{}
		for range 40 {
			processortest.Send(d, input, text{Key: "hot"})
			got[processortest.Read(d, output)[0].Value]++
		}
		if fmt.Sprint(got) != "map[0:10 1:10 2:10 3:10]" {
			t.Errorf("%s: the tasks got %v", name, got)
		}
	}
}

func TestGroupingThatNamesNoTaskSendsNothing(t *testing.T) {
	d := drive(t, func(s stream) stream {
		return s.Route("r", codec.String, codec.String).Custom(func(_, _ string, tasks int, send func(int)) {
			send(0)
			send(tasks)
		})
	})
	processortest.Send(d, input, text{Key: "k"})
	expect(t, processortest.Read(d, output))
	expectMentions(t, header(processortest.Read(d, processortest.DeadLetters)[0], "weir-reason"), "chose task 1", "from 0 to 0")
}

func TestHotKeyCrossesARepartitionOnceACommit(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		words(input.Read(t)).Route("r", codec.String, codec.Int64).Combine(processor.Sum).ByKey().To(totals)
	})
	processortest.Send(d, input, lines("a a a", "b a", "a")...)
	expect(t, processortest.Read(d, totals), "a=5", "b=1")
}
