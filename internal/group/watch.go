package group

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// A watcher evicts the peers whose beats have stopped. See the essay in beat.go.
type watcher struct {
	*beater
	warm func(plan.TaskID) bool

	heard map[assign.Post]sighting
	// lookedAt is when the last look at this assignment's posts ended.
	lookedAt time.Time
	// No silence counts before calmFrom.
	calmFrom time.Time
}

// A sighting is a beat, and when it was first read.
type sighting struct {
	beat
	at time.Time
	// settled means that the broker has answered a request to evict its member.
	settled bool
}

func (w *watcher) forget() { w.heard, w.lookedAt = map[assign.Post]sighting{}, time.Time{} }

// prompt is the most time between looks that shows all to be well with the broker and the
// member. A request that took longer would also hold up the member's own beats.
func (w *watcher) prompt() time.Duration { return 2 * w.interval() }

// look follows one of the member's own beats, and is given its outcome.
func (w *watcher) look(ctx context.Context, view View, outcome error) {
	if len(view.Watches) == 0 || w.denied {
		return
	}
	if errors.Is(outcome, kerr.RebalanceInProgress) || errors.Is(outcome, kerr.IllegalGeneration) { // the peers cannot beat either
		w.forget()
		return
	}
	asked := w.cluster.Now()
	var beats map[assign.Post]beat
	if outcome == nil {
		beats, outcome = w.read(ctx, view.Watches)
	}
	now := w.cluster.Now()
	if outcome != nil || !w.lookedAt.IsZero() && now.Sub(w.lookedAt) > w.prompt() {
		// What held this member up may hold a peer for one more request, and its next try.
		w.calmFrom = now.Add(2 * w.least)
	}
	w.lookedAt = now
	if outcome != nil {
		return
	}
	for _, peer := range view.Watches {
		latest, seen := beats[peer.Post], w.heard[peer.Post]
		if latest != seen.beat {
			w.heard[peer.Post] = sighting{beat: latest, at: now}
			continue
		}
		silence := min(asked.Sub(seen.at), asked.Sub(w.calmFrom))
		cold := slices.ContainsFunc(peer.Tasks, func(id plan.TaskID) bool { return !w.warm(id) })
		if seen.generation == view.Generation && seen.allowance > 0 && silence >= seen.allowance && !seen.settled && !cold {
			seen.settled = w.evict(ctx, view, peer.Instance, seen)
			w.heard[peer.Post] = seen
		}
	}
}

func (w *watcher) read(ctx context.Context, watches []assign.Watch) (map[assign.Post]beat, error) {
	var asked []kmsg.OffsetFetchRequestGroupTopic
	for _, peer := range watches {
		i := slices.IndexFunc(asked, func(t kmsg.OffsetFetchRequestGroupTopic) bool { return t.Topic == peer.Post.Topic })
		if i < 0 {
			i, asked = len(asked), append(asked, kmsg.OffsetFetchRequestGroupTopic{Topic: peer.Post.Topic})
		}
		asked[i].Partitions = append(asked[i].Partitions, peer.Post.Partition)
	}
	ctx, cancel := w.cluster.WithTimeout(ctx, w.prompt())
	defer cancel()
	answer, err := fetchOffsets(ctx, w.own, w.AppID, asked, false)
	beats := map[assign.Post]beat{}
	for _, topic := range answer {
		for _, p := range topic.Partitions {
			if p.ErrorCode == 0 && p.Metadata != nil {
				beats[assign.Post{Topic: topic.Topic, Partition: p.Partition}] = parseBeat(*p.Metadata)
			}
		}
	}
	return beats, err
}

// evict reports whether the broker's answer is final. It gives no instance ID, for which
// some brokers would remove whichever member has that now.
func (w *watcher) evict(ctx context.Context, view View, instance string, last sighting) (settled bool) {
	ctx, cancel := w.cluster.WithTimeout(ctx, w.prompt())
	defer cancel()
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group = w.AppID
	request.Members = []kmsg.LeaveGroupRequestMember{{MemberID: last.memberID, Reason: new("its beats have stopped, says " + w.InstanceID)}}
	response, err := request.RequestWith(ctx, w.own)
	if err == nil && len(response.Members) == 1 {
		response.ErrorCode = cmp.Or(response.ErrorCode, response.Members[0].ErrorCode)
	}
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	switch {
	case err == nil:
		w.cluster.Log().Warn("evicted a silent instance from the group", "instance", instance, "silence", w.cluster.Now().Sub(last.at).Round(time.Millisecond))
		w.hurry(view)
	case kafka.Refused(err):
		w.cluster.Log().Warn("could not evict a silent instance, so its session must time out", "instance", instance, "error", err)
	case !errors.Is(err, kerr.UnknownMemberID): // else it has gone, or restarted
		return false
	}
	return true
}

// hurry spares the member the wait for its next heartbeat, unless it has heard already.
func (m *Member) hurry(of View) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.joining && m.view.Generation == of.Generation {
		m.Rejoin()
	}
}
