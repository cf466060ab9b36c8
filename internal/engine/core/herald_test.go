package core

import (
	"fmt"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
)

// announce seals a task with a watermark, and checks what its commit tells the readers.
func (s *script) announce(id plan.TaskID, topic *plan.Topic, watermark int64, want string) {
	s.t.Helper()
	epoch := &task.Epoch{Task: id, Announcements: []task.Announcement{{Topic: topic, Announcement: wire.Announcement{Task: id.Partition, Watermark: watermark}}}}
	s.Returned(s.turns[id], Outcome{Epoch: epoch})
	s.expect(fmt.Sprintf("commit [%s]", id))
	got := ""
	for _, a := range epoch.Announcements {
		got += fmt.Sprintf("%d:%d ", a.Task, a.Watermark)
	}
	if got != want {
		s.t.Fatalf("%s is at %d, and the readers are told %q; want %q", id, watermark, got, want)
	}
	s.Committed()
}

func (s *script) rises(id plan.TaskID, topic *plan.Topic, watermark int64, want string) {
	s.t.Helper()
	s.after(time.Second)
	s.work(id)
	s.expect("seal " + id.String())
	s.announce(id, topic, watermark, want)
	s.decide()
	s.ends(id, task.Status{})
}

func TestAnInstanceAnnouncesItsLowestWatermarkWhenThatRises(t *testing.T) {
	s, topic := running(t, 1, p0, p1), new(plan.Topic)
	s.rises(p0, topic, 10, "0:10 ")
	s.rises(p1, topic, 30, "1:10 ")
	s.rises(p1, topic, 40, "")
	s.rises(p0, topic, 20, "0:20 1:20 ")

	s.assign(assign.Assignment{Active: []plan.TaskID{p1}})
	if s.expect("seal " + p0.String()); !s.turns[p0].Repeat {
		t.Error("a task that leaves may have no last commit")
	}
	s.announce(p0, topic, 25, "0:25 1:40 ")
}

func TestAReaderThatKeepsOrderHearsEachTask(t *testing.T) {
	s, topic := running(t, 1, p0, p1), &plan.Topic{Shelf: new(plan.Store)}
	s.rises(p0, topic, 10, "0:10 ")
	s.rises(p1, topic, 30, "1:30 ")
}

func TestATaskThatFailsHoldsNoOtherBack(t *testing.T) {
	s, topic := running(t, 1, p0, p1), new(plan.Topic)
	s.rises(p0, topic, 10, "0:10 ")
	s.rises(p1, topic, 30, "1:10 ")
	s.Wake(p0)
	s.decide()
	s.Returned(s.turns[p0], Outcome{Err: restore.ErrOutrun})
	if s.decide(); !s.turns[p1].Repeat {
		t.Error("the other task is not asked to announce")
	}
}

func TestARunToTheEndWaitsForEachTasksFirstWatermark(t *testing.T) {
	s, topic := newScript(t, 1), new(plan.Topic)
	s.graph.Stages[0].Nodes = []*plan.Node{{Kind: plan.Sink, Timed: true, Topic: topic}}
	s.assign(assign.Assignment{Active: []plan.TaskID{p0}})
	s.decide()
	s.WriterRenewed(0, nil)
	s.decide()
	s.Opened(p0)
	s.decide()
	s.ends(p0, task.Status{Changed: true, Unannounced: true})
	if s.expect("seal " + p0.String()); s.Announced() {
		t.Error("it has yet to commit")
	}
	if s.announce(p0, topic, 10, "0:10 "); !s.Announced() {
		t.Error("it has committed")
	}
}

func TestATaskThatIsRevokedWhileItSealsHoldsNoOtherBack(t *testing.T) {
	s, topic := running(t, 1, p0, p1), new(plan.Topic)
	s.rises(p0, topic, 10, "0:10 ")
	s.rises(p1, topic, 30, "1:10 ")
	s.after(time.Second)
	s.work(p0)
	s.expect("seal " + p0.String())
	s.assign(assign.Assignment{Active: []plan.TaskID{p1}})
	s.decide()
	s.Returned(s.turns[p0], Outcome{})
	s.decide()
	if s.expect("seal " + p0.String()); !s.turns[p0].Repeat {
		t.Error("it is not asked for its last word")
	}
	s.Returned(s.turns[p0], Outcome{}) // as when its operators are closed
	if s.decide(); !s.turns[p1].Repeat {
		t.Error("the other task is not asked to announce")
	}
}
