//go:build integration

package schemas

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/registry"
	"github.com/weirstream/weir/internal/testing/testrig"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func text(name string) string { return string(must(os.ReadFile("testdata/" + name))) }

// A side is the key or the value of a record.
type side struct {
	record string
	write  func() []byte
	check  func(t *testing.T, fromPython []byte)
}

// sideOf checks what Python wrote with both a codec that has a schema and one that has none.
func sideOf[T any](record string, own, reader codec.Codec[T], value T, show func(T) string) side {
	return side{record, func() []byte { return must(own.Append(nil, value)) }, func(t *testing.T, fromPython []byte) {
		for i, c := range []codec.Codec[T]{own, reader} {
			got, err := c.Decode(fromPython)
			if err != nil {
				t.Errorf("codec %d of %s: %v", i, record, err)
			} else if show(got) != show(value) {
				t.Errorf("codec %d read %s, want %s", i, show(got), show(value))
			}
		}
	}}
}

func asJSON[T any](v T) string { return string(must(json.Marshal(v))) }

type job struct {
	Format, Strategy, Topic, URL string
	Files                        [][]byte // Protobuf's, compiled

	key, value side
	reference  string
}

func TestRecordsCrossToPythonAndBack(t *testing.T) {
	brokers := testrig.Kafka(t)
	formats := map[string]func(j *job, r *registry.Registry, keys, values string){"avro": inAvro, "json": inJSON, "protobuf": inProtobuf}
	var jobs []*job
	for format, prepare := range formats {
		for _, strategy := range []string{"topic", "record", "topic-record"} {
			server := srfake.New()
			defer server.Close()
			serializeOnRequest(server)
			j := &job{Format: format, Strategy: strategy, Topic: testrig.AppID(t), URL: server.URL()}
			prepare(j, must(registry.Open(registry.Options{URL: j.URL})), j.subject("key", registry.RecordName), j.subject("value", registry.RecordName))
			testrig.CreateTopic(t, brokers, j.Topic, 1)
			testrig.Produce(t, brokers, j.Topic, &kgo.Record{Key: j.key.write(), Value: j.value.write()})
			jobs = append(jobs, j)
		}
	}

	testrig.Python(t, "testdata/peer.py", strings.Join(brokers, ","), asJSON(jobs))

	for _, j := range jobs {
		t.Run(j.Format+"/"+j.Strategy, func(t *testing.T) {
			records := testrig.ReadTopic(t, brokers, j.Topic)
			if len(records) != 2 {
				t.Fatalf("the topic has %d records", len(records))
			}
			j.key.check(t, records[1].Key)
			j.value.check(t, records[1].Value)
			if j.Format == "avro" && !slices.Equal(records[0].Key, records[1].Key) {
				t.Errorf("Weir's key is %q and Python's %q, so they would go to different partitions", records[0].Key, records[1].Key)
			}

			client, values := must(sr.NewClient(sr.URLs(j.URL))), j.subject("value", j.value.record)
			subjects, want := must(client.Subjects(t.Context())), []string{j.subject("key", j.key.record), values, j.reference}
			if !slices.Equal(slices.Sorted(slices.Values(subjects)), slices.Sorted(slices.Values(want))) {
				t.Errorf("the subjects are %q, want %q", subjects, want)
			}
			if versions := must(client.SubjectVersions(t.Context(), values)); fmt.Sprint(versions) != "[1 2]" {
				t.Errorf("%s has the versions %v, want Weir's and Python's", values, versions)
			}
		})
	}
}

func (j *job) subject(field, record string) string {
	return map[string]string{"topic": j.Topic + "-" + field, "record": record, "topic-record": j.Topic + "-" + record}[j.Strategy]
}
