package web_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/query"
)

var (
	input   = processor.NewTopic("input", codec.String, codec.String)
	output  = processor.NewTopic("output", codec.String, codec.Int64)
	byKey   = kstore.Define("by-key", codec.String, codec.Int64)
	byValue = kstore.Define("by-value", codec.String, codec.Int64)
)

// counting counts keys where the producer put them, and values after a repartition.
func counting(t *processor.Topology) {
	records := input.Read(t)
	processor.Count(records, byKey).To(output)
	processor.Count(processor.Map(records, func(_, value string) (string, string, error) {
		switch {
		case strings.HasPrefix(value, "bad"):
			return "", "", errors.New(value)
		case value == "stuck":
			return "", "", processor.Retry(errors.New(value))
		}
		return value, "", nil
	}), byValue)
	processor.Function(t, "total", byKey, func(c processor.Call, s *kstore.Store[string, int64]) (total int64, err error) {
		misdeed, _ := processor.Arg(c, "misdeed", "")
		for key, count := range s.All() {
			total += count
			switch misdeed {
			case "write":
				s.Delete(key)
			case "panic":
				panic("on purpose")
			}
		}
		times, err := processor.Arg(c, "times", int64(1))
		return total * times, err
	}, func(_ processor.Call, parts []int64) (total int64, _ error) {
		for _, part := range parts {
			total += part
		}
		return total, nil
	})
}

type app struct {
	*livetest.App
	t *testing.T
}

func newApp(t *testing.T, topology func(*processor.Topology)) *app {
	t.Parallel()
	return &app{livetest.New(t, testrig.Brokers(t), topology), t}
}

type instance struct {
	query.Client
	t    *testing.T
	stop func()
}

func (a *app) start(change ...func(*config.Settings)) *instance {
	own, urls := *a.App, make(chan string, 1)
	own.Hooks.OnServe = func(url string) { urls <- url }
	for _, apply := range change {
		apply(&own.Settings)
	}
	i := &instance{t: a.t, stop: own.Start()}
	select {
	case i.URL = <-urls:
	case <-time.After(livetest.Patience):
		a.t.Fatal("the instance does not serve")
	}
	i.HTTP = &http.Client{}
	return i
}

func (a *app) send(pairs ...string) {
	var records []*kgo.Record
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		records = append(records, kgo.KeyStringRecord(key, value))
	}
	testrig.Produce(a.t, a.Brokers, a.Topic("input"), records...)
}

func (i *instance) get(path string, change ...func(*http.Request)) (status int, body string) {
	i.t.Helper()
	request, err := http.NewRequestWithContext(i.t.Context(), http.MethodGet, i.URL+path, nil)
	if err != nil {
		i.t.Fatal(err)
	}
	for _, apply := range change {
		apply(request)
	}
	response, err := i.HTTP.Do(request)
	if err != nil {
		i.t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func mismatch(path string, status int, body string, want int, phrases []string) error {
	for _, phrase := range append(phrases, "") {
		if status != want || !strings.Contains(body, phrase) {
			return fmt.Errorf("%s gave %d, %.2000s; want %d, with %s", path, status, body, want, phrase)
		}
	}
	return nil
}

// await returns once a route gives 200, and a body with each phrase.
func (i *instance) await(path string, phrases ...string) {
	i.t.Helper()
	testrig.Eventually(i.t, livetest.Patience, func() error {
		status, body := i.get(path)
		return mismatch(path, status, body, http.StatusOK, phrases)
	})
}

func (i *instance) expect(path string, want int, phrases ...string) {
	i.t.Helper()
	status, body := i.get(path)
	if err := mismatch(path, status, body, want, phrases); err != nil {
		i.t.Error(err)
	}
}
