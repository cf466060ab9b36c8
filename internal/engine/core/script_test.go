package core

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// A script is a shell that only writes its orders down. A test tells the core what has
// happened, and then says what orders must follow.
type script struct {
	*Core
	t      *testing.T
	now    time.Time
	view   group.View
	orders []string
	turns  map[plan.TaskID]Turn
	// stopped is what Decide last returned.
	stopped error
}

var p0, p1, p2 = plan.TaskID{Stage: "s"}, plan.TaskID{Stage: "s", Partition: 1}, plan.TaskID{Stage: "s", Partition: 2}

func newScript(t *testing.T, threads int) *script {
	stage := &plan.Stage{Name: "s", Partitions: 3}
	stage.Stores = []*plan.Store{{Name: "counts", Stage: stage}}
	s := &script{t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), turns: map[plan.TaskID]Turn{}}
	s.Core = New(Config{
		Threads: threads, CommitInterval: 100 * time.Millisecond, BacklogCommitInterval: time.Second,
		FlushInterval: time.Hour, TidyInterval: 24 * time.Hour, CopyLifetime: time.Minute, EraseWithin: 24 * time.Hour,
	}, &plan.Graph{Stages: []*plan.Stage{stage}, Stores: stage.Stores}, recorder{s}, s.now)
	return s
}

// running returns a script whose tasks are open and have nothing to do.
func running(t *testing.T, threads int, ids ...plan.TaskID) *script {
	s := newScript(t, threads)
	s.assign(assign.Assignment{Active: ids})
	s.decide()
	s.WriterRenewed(0, nil)
	s.decide()
	for _, id := range ids {
		s.Opened(id)
		s.decide()
		s.ends(id, task.Status{})
	}
	s.decide()
	return s
}

func (s *script) assign(a assign.Assignment) {
	s.view = group.View{Tenure: s.view.Tenure, Assignment: a, Joined: true, Generation: s.view.Generation + 1}
}

func (s *script) after(d time.Duration) {
	s.now = s.now.Add(d)
	s.Tick(s.now)
}

func (s *script) decide() (orders string) {
	s.Tick(s.now)
	_, s.stopped = s.Decide(s.view)
	orders, s.orders = strings.Join(s.orders, "; "), nil
	return orders
}

func (s *script) expect(want string) {
	s.t.Helper()
	if got := s.decide(); got != want {
		s.t.Fatalf("\ngot  %s\nwant %s", got, want)
	}
}

func (s *script) ends(id plan.TaskID, status task.Status) {
	s.Returned(s.turns[id], Outcome{Status: status})
}

func (s *script) sealed(id plan.TaskID) {
	s.Returned(s.turns[id], Outcome{Epoch: &task.Epoch{Task: id}})
}

// work takes a task through a turn that leaves it with something to commit.
func (s *script) work(id plan.TaskID) {
	s.t.Helper()
	s.Wake(id)
	s.expect("run " + id.String())
	s.ends(id, task.Status{Changed: true})
}

// commit takes a task as far as a commit in flight.
func (s *script) commit(id plan.TaskID) {
	s.t.Helper()
	s.work(id)
	s.expect("seal " + id.String())
	s.sealed(id)
	s.expect(fmt.Sprintf("commit [%s]", id))
}

type recorder struct{ s *script }

func (r recorder) note(words ...any) {
	r.s.orders = append(r.s.orders, strings.TrimSpace(fmt.Sprintln(words...)))
}

func (recorder) Assigned(group.View)        {}
func (r recorder) Rejoin()                  { r.note("rejoin") }
func (r recorder) Open(ids []plan.TaskID)   { r.note("open", ids) }
func (r recorder) StandBy(id plan.TaskID)   { r.note("stand by for", id) }
func (r recorder) Cancel(id plan.TaskID)    { r.note("cancel", id) }
func (r recorder) Interrupt(id plan.TaskID) { r.note("interrupt", id) }
func (r recorder) CancelCommit()            { r.note("cancel the commit") }
func (r recorder) Flush()                   { r.note("flush") }
func (r recorder) Trim(cuts []kafka.Cut)    { r.note("trim to", cuts[0].Offset) }
func (r recorder) ListCopies()              { r.note("list copies") }
func (r recorder) Wipe(id CopyID)           { r.note("wipe", id) }

func (r recorder) Upload(ids []plan.TaskID, _ time.Time) { r.note("upload", ids) }
func (r recorder) Purge(_ time.Time, age time.Duration)  { r.note("purge, and compact within", age) }
func (r recorder) Refuse(rejection kafka.Rejection)      { r.note("refuse", string(rejection.Value)) }
func (r recorder) Ration(bytes int64)                    { r.note("ration", bytes) }

func (r recorder) RenewWriter(tenure group.Tenure, _ time.Duration) {
	r.note("renew the writer for", tenure)
}

func (r recorder) Release(held func(plan.TaskID) bool) {
	r.note("release all but", slices.DeleteFunc([]plan.TaskID{p0, p1, p2}, func(id plan.TaskID) bool { return !held(id) }))
}

func (r recorder) Lend(turn Turn) {
	r.s.turns[turn.ID] = turn
	verb := "run"
	if turn.Seal {
		verb = "seal"
	}
	r.note(verb, turn.ID, extras(&turn))
}

func (r recorder) Close(id plan.TaskID, last *Turn) { r.note("close", id, extras(last)) }

func extras(turn *Turn) (words string) {
	if turn == nil {
		return ""
	}
	for i, set := range []bool{turn.Committed != nil, turn.Drain, turn.Follow != nil, turn.WriteBack, turn.Queries, turn.Roll} {
		if set {
			words += []string{"+committed", "+drain", "+follow", "+writeBack", "+queries", "+roll"}[i]
		}
	}
	return words
}

func (r recorder) Commit(epochs []*task.Epoch) {
	var ids []plan.TaskID
	for _, epoch := range epochs {
		ids = append(ids, epoch.Task)
	}
	r.note("commit", ids)
}

func (r recorder) ListSavepoints()                { r.note("list savepoints") }
func (r recorder) Save(unless string)             { r.note("save unless", unless) }
func (r recorder) PruneSavepoints(names []string) { r.note("prune", names) }
func (r recorder) CancelSave()                    { r.note("cancel the save") }

func (r recorder) Place(stray *plan.Stray) { r.note("place", stray.Topic.Name) }
