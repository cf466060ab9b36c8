package core

import (
	"testing"
	"time"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// A crowd is a script whose tasks each fill their buffers in one turn, while they have a backlog.
type crowd struct {
	*script
	ids     []plan.TaskID
	backlog map[plan.TaskID]int // in turns
	full    map[plan.TaskID]bool
	starved bool // of records, though they are behind
	// lent counts the shares that have been filled since the last commit.
	lent, mostLent, mostBorrowed int64
}

func newCrowd(t *testing.T, tasks, backlog int) *crowd {
	c := &crowd{backlog: map[plan.TaskID]int{}, full: map[plan.TaskID]bool{}}
	for p := range int32(tasks) {
		id := plan.TaskID{Stage: "s", Partition: p}
		c.ids, c.backlog[id] = append(c.ids, id), backlog
	}
	c.script = newScript(t, 1)
	c.assign(assign.Assignment{Active: c.ids})
	c.decide()
	c.WriterRenewed(0, nil)
	c.after(time.Second)
	c.decide()
	for _, id := range c.ids {
		c.Opened(id)
	}
	return c
}

// advance ends every turn and commit that is under way, and returns the tasks that have worked.
func (c *crowd) advance() (worked []plan.TaskID) {
	c.after(10 * time.Millisecond)
	if c.committer.busy() {
		c.Committed()
		c.lent = 0
	}
	c.decide()
	for _, id := range c.ids {
		if !c.roster.byID[id].lent {
			continue
		}
		var outcome Outcome
		turn := c.turns[id]
		switch {
		case turn.Seal:
			outcome.Epoch, c.full[id] = &task.Epoch{Task: id}, false
		case !turn.Rests && !c.starved && !c.full[id] && c.backlog[id] > 0:
			c.backlog[id]--
			worked, c.full[id], c.lent = append(worked, id), true, c.lent+1+turn.Borrowed
			c.mostLent, c.mostBorrowed = max(c.mostLent, c.lent), max(c.mostBorrowed, turn.Borrowed)
		}
		behind := c.backlog[id] > 0
		outcome.Status = task.Status{Full: c.full[id], Changed: c.full[id], More: behind && !c.full[id] && (turn.Rests || !c.starved), Behind: behind}
		c.Returned(turn, outcome)
	}
	return worked
}

func TestCrowdedTasksTakeTurnsWithEachOthersMemory(t *testing.T) {
	const tasks, backlog = 40, 6
	c := newCrowd(t, tasks, backlog)
	for left, rounds := tasks*backlog, 0; left > 0; rounds++ {
		if left -= len(c.advance()); rounds > 100*tasks*backlog {
			t.Fatalf("%d turns are never given", left)
		}
		for _, id := range c.ids {
			if c.backlog[id] > c.backlog[c.ids[0]]+2 || c.backlog[id] < c.backlog[c.ids[0]]-2 {
				t.Fatalf("some tasks are ahead of others: %v", c.backlog)
			}
		}
	}
	if c.mostBorrowed != tasks/2-1 || c.mostLent > tasks {
		t.Errorf("a task has borrowed %d shares, and one commit has had %d of the %d", c.mostBorrowed, c.mostLent, tasks)
	}
}

func TestATaskThatKeepsUpNeverRests(t *testing.T) {
	c := newCrowd(t, 40, 100)
	light := c.ids[0]
	for c.backlog[light] = 0; c.rota.members == nil; {
		c.advance()
	}
	for range 20 {
		c.backlog[light] = 1
		c.Wake(light)
		for rounds := 0; c.backlog[light] > 0; rounds++ {
			if c.advance(); c.roster.byID[light].resting || rounds > 50 {
				t.Fatalf("it has waited for %d rounds", rounds)
			}
		}
	}
}

func TestAFewTasksNeverRest(t *testing.T) {
	c := newCrowd(t, 7, 20)
	for range 200 {
		if c.advance(); c.rota.members != nil {
			t.Fatal("seven tasks are in shifts")
		}
	}
}

func TestAShiftThatWaitsForABrokerSoonGivesWay(t *testing.T) {
	c := newCrowd(t, 40, 100)
	for c.rota.members == nil {
		c.advance()
	}
	c.starved = true
	first, rounds := c.rota.shift, 0
	for ; c.rota.shift < first+5; rounds++ {
		c.advance()
	}
	if took := time.Duration(rounds) * 10 * time.Millisecond; took > 3*longestShift {
		t.Errorf("five shifts with nothing to read took %v", took)
	}
}
