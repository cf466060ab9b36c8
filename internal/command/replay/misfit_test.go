package replay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/command/replay"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql"
)

// query makes the app one that aggregates a table by key, and runs nothing.
func (s *site) query(table, aggregate string) {
	script, err := sql.Compile("totals.sql", fmt.Sprintf(`
		CREATE TABLE %[1]s (k STRING, n INT) WITH ('connector' = 'kafka', 'topic' = '%[1]s', 'format' = 'json');
		CREATE TABLE %[1]s_totals (k STRING, n BIGINT, PRIMARY KEY (k) NOT ENFORCED)
			WITH ('connector' = 'upsert-kafka', 'topic' = '%[1]s-totals', 'key.format' = 'json', 'value.format' = 'json');
		INSERT INTO %[1]s_totals SELECT k, %[2]s(n) FROM %[1]s GROUP BY k;`, table, aggregate))
	s.Check(err)
	s.app, s.Settings.Topics = script.Build, nil
	s.Check(sql.Configure(&s.Settings, s.app))
}

// sum runs a query on a new table with one row.
func (s *site) sum(table string) {
	s.Kafka.Create(table, 2, false)
	s.write(table, `a={"k":"a","n":1}`)
	s.query(table, "SUM")
	s.feed()
}

func joinsAll(t *processor.Topology) { joining(text("input").Read(t)).To(text("output")) }

func (s *site) wantMisfit(saved *cut.Cut, why string) {
	s.T.Helper()
	_, err := s.tryRestore(saved, replay.Options{})
	s.wantSaid(fmt.Sprint(err), "the savepoint does not fit this version", why, "that it was taken of")
	if strings.Contains(err.Error(), "replay") {
		s.T.Errorf("it says: %v", err)
	}
}

func TestASavepointOfAnotherQueryIsNotToBeReplayed(t *testing.T) {
	s := newSite(t, nil)
	s.sum("orders")
	saved := s.save()
	s.query("orders", "MAX")
	s.wantMisfit(saved, "the query that writes orders-totals has changed")
}

func TestASavepointWithAnotherCodecIsNotToBeReplayed(t *testing.T) {
	s := newSite(t, joinsAll)
	s.feed("a=1")
	saved := s.save()
	s.app = func(t *processor.Topology) {
		count := func(n int64, _ string) (int64, error) { return n + 1, nil }
		processor.Fold(text("input").Read(t), kstore.Define("all", codec.String, codec.Int64), count).To(simrig.Numbers("counts"))
	}
	s.wantMisfit(saved, "declare a migration")
}

func TestASavepointOfAnotherFileIsRefused(t *testing.T) {
	s := newSite(t, nil)
	s.sum("orders")
	saved := s.save()
	s.Settings.AppID = "other"
	s.Kafka.Create("clicks", 2, false)
	s.query("clicks", "SUM")
	s.wantAsked(saved, "the savepoint is of app,", "none of its stores or inputs")
}

func TestAPlanSaysThatTwoIDsShareAnOutput(t *testing.T) {
	s := newSite(t, joinsAll)
	s.feed("a=1")
	saved := s.save()
	for id, topics := range map[string]map[string]string{"app": nil, "apart": nil, "beside": {"output": "app-output"}} {
		s.Settings.AppID, s.Settings.Topics = id, topics
		says := s.restore(saved)
		if strings.Contains(says, "app-output is also the output of app") != (topics != nil) {
			t.Errorf("the plan for %s says: %s", id, says)
		}
	}
}

func TestAQuestionAboutRowsSaysThatTheyAreTheOtherIDs(t *testing.T) {
	bad := new(bool)
	s := newSite(t, spoiling(bad))
	saved := s.spoil(bad)
	s.Settings.AppID, s.Settings.Topics = "beside", map[string]string{"output": "app-output"}
	s.wantAsked(saved, "app-output is also the output of app", "--topics output=TOPIC", "--rows output=withdraw", "--rows output=keep")
}
