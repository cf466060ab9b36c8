package testrig

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// kcatFormat gives lengths first, so keys and values may hold any bytes.
const kcatFormat = `%p %o %T %K %S\n%k%s`

// Kcat is [ReadTopic] through kcat, whose librdkafka shares no code with Weir's
// client. The records have no headers, and may include some written during the call.
func Kcat(t testing.TB, brokers []string, topic string) []*kgo.Record {
	t.Helper()
	awaitStable(t, brokers, topic)
	kcat := Start(t, "kcat", "-C", "-b", strings.Join(brokers, ","), "-t", topic, "-o", "beginning", "-e", "-q",
		"-X", "isolation.level=read_committed", "-X", "fetch.wait.max.ms=50", "-f", kcatFormat)
	if code := kcat.Wait(patience); code != 0 {
		t.Fatalf("kcat exited with code %d", code)
	}
	var records []*kgo.Record
	for output := bufio.NewReader(strings.NewReader(kcat.Stdout())); ; {
		if _, err := output.Peek(1); err != nil {
			break
		}
		record, err := parseKcatRecord(output)
		check(t, "parse kcat's output", err)
		record.Topic = topic
		records = append(records, record)
	}
	sortRecords(records)
	return records
}

// awaitStable waits for the transactions now open to end: kcat would take the
// start of one for the end of its partition.
func awaitStable(t testing.TB, brokers []string, topic string) {
	t.Helper()
	admin := Admin(t, brokers)
	defer admin.Close()
	ends := awaitOffsets(t, topic, admin.ListEndOffsets)
	Eventually(t, patience, func() error {
		for partition, stable := range awaitOffsets(t, topic, admin.ListCommittedOffsets) {
			if stable.Offset < ends[partition].Offset {
				return fmt.Errorf("a transaction is open on %s/%d at offset %d", topic, partition, stable.Offset)
			}
		}
		return nil
	})
}

func parseKcatRecord(output *bufio.Reader) (*kgo.Record, error) {
	var record kgo.Record
	var millis int64
	var keyLen, valueLen int
	_, err := fmt.Fscanln(output, &record.Partition, &record.Offset, &millis, &keyLen, &valueLen)
	if err != nil {
		return nil, err
	}
	record.Timestamp = time.UnixMilli(millis)
	if record.Key, err = readNullable(output, keyLen); err != nil {
		return nil, err
	}
	record.Value, err = readNullable(output, valueLen)
	return &record, err
}

func readNullable(r io.Reader, length int) ([]byte, error) {
	if length < 0 {
		return nil, nil
	}
	field := make([]byte, length)
	_, err := io.ReadFull(r, field)
	return field, err
}
