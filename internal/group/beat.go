package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// Noticing a death before the session ends
//
// Brokers allow no session under 6 s by default, and show no one else's heartbeats. So a
// member that has standbys also beats: it commits, as itself, the metadata of an offset
// that no task uses, its post. Its standbys read that, and one that finds it unchanged for
// as long as the beat itself allows makes the member leave the group.
//
// That is only a guess. It is harmless because the broker treats it as the end of a
// session: it refuses the member's commits from then on. And it is rare:
//
//   - A watcher beats too, and counts silence only while its own beats are stored promptly.
//     Reading would prove too little, as a coordinator that cannot replicate still answers.
//   - It evicts only the member ID in a beat of this generation. So a member that does not
//     beat, or may not, is safe, and so is one that has restarted.
//   - A member doubles its allowance whenever it loses its place, until only its session
//     counts. One that stops with its place kept withdraws the allowance.
//
// Queries pass no such fence, so they need a lease, which lasts for the allowance from the
// sending of the last stored beat. It can be wrong only if a request to evict is delayed by
// more than the time between beats, and then only until the member's next heartbeat.
//
// A topic of beats would have every member read every other's, and need permissions of its
// own. A connection between peers would need a port, and tell nothing about who can commit.

const (
	// firstAllowance is the silence that a member allows until it has lost its place.
	firstAllowance = time.Second
	// beatsPerAllowance lets a member be late by three beats.
	beatsPerAllowance = 4
	// A member that has been punctual for forgiveAfter halves its allowance.
	forgiveAfter = 10 * time.Minute
)

// A beat is what a post holds.
type beat struct {
	generation int32
	count      int
	// allowance is the silence after which the member may be evicted. Zero is never.
	allowance time.Duration
	memberID  string
}

// Positions have another prefix, so no release takes a beat for one.
const beatFormat = "weir-beat 1 %d %d %d %q"

func (b beat) String() string {
	return fmt.Sprintf(beatFormat, b.generation, b.count, b.allowance.Milliseconds(), b.memberID)
}

// parseBeat returns the zero beat for anything else, which allows no eviction.
func parseBeat(metadata string) (b beat) {
	var millis int32
	if _, err := fmt.Sscanf(metadata, beatFormat, &b.generation, &b.count, &millis, &b.memberID); err != nil || millis < 0 || b.memberID == "" {
		return beat{}
	}
	b.allowance = time.Duration(millis) * time.Millisecond
	return b
}

// A beater sends one member's beats.
type beater struct {
	*Member
	// own has connections on which no other request can hold a beat up.
	own kafka.Cluster
	// shared is the post of all members that only watch.
	shared assign.Post
	// least is the first allowance, and the longest that a beat is waited for.
	least time.Duration

	allowance     time.Duration
	punctualSince time.Time
	count         int
	// stored is when the last beat that the broker accepted was sent.
	stored time.Time
	// last is the view that was adopted last.
	last View
	// denied lasts until the next assignment.
	denied bool
}

// Beat runs beside Run until the context ends, and is idle unless the assignment has a
// post or watches. Warm says whether a standby has caught up, and must not block.
func (m *Member) Beat(ctx context.Context, app plan.App, warm func(plan.TaskID) bool) {
	least := min(firstAllowance, m.SessionTimeout/3)
	b := &beater{Member: m, shared: assign.Post{Topic: app.Manifest}, least: least, allowance: least}
	w := &watcher{beater: b, warm: warm}
	// A beat that was cut short could land on top of the last.
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	for ctx.Err() == nil {
		view, began := m.View(), m.cluster.Now()
		if b.adopt(view) {
			w.forget()
		}
		if b.denied || view.Post == (assign.Post{}) && len(view.Watches) == 0 {
			_ = m.cluster.Wait(ctx, m.assigned, host.Forever)
			continue
		}
		w.look(ctx, view, b.beat(lasting, view))
		_ = m.cluster.Wait(ctx, m.assigned, max(0, b.interval()-m.cluster.Now().Sub(began)))
	}
	if view := m.View(); !view.lease.IsZero() {
		_ = b.send(lasting, view, 0) // else it is evicted, as after a crash
	}
}

func (b *beater) interval() time.Duration { return b.least / beatsPerAllowance }

// adopt reports whether a view has another assignment than the last.
func (b *beater) adopt(view View) bool {
	if view.Tenure == b.last.Tenure && view.Generation == b.last.Generation {
		return false
	}
	if view.Tenure != b.last.Tenure && b.last.Post != (assign.Post{}) && b.allowance < b.SessionTimeout {
		b.allowance, b.punctualSince = 2*b.allowance, b.cluster.Now()
		b.cluster.Log().Info("peers will wait longer before they take this instance for dead", "silence", min(b.allowance, b.SessionTimeout))
	}
	b.last, b.denied = view, false
	return true
}

// beat invites eviction only once the view has a lease, which takes a stored beat.
func (b *beater) beat(ctx context.Context, view View) error {
	sent, first := b.cluster.Now(), view.lease.IsZero()
	allowance := b.allowance
	if first {
		allowance = 0
	}
	err := b.send(ctx, view, allowance)
	if kafka.Refused(err) {
		b.deny(err)
	}
	if err != nil {
		return err
	}
	gap := b.cluster.Now().Sub(b.stored)
	b.stored = sent
	switch {
	case gap >= b.allowance/2:
		b.punctualSince = sent
	case b.allowance > b.least && sent.Sub(b.punctualSince) >= forgiveAfter:
		b.allowance, b.punctualSince = b.allowance/2, sent
	}
	// After a gap as long as the allowance, an eviction may be on its way.
	if view.Post != (assign.Post{}) && b.allowance < b.SessionTimeout && (first || gap < b.allowance) {
		b.setLease(view, sent.Add(b.allowance))
	}
	return nil
}

func (b *beater) send(ctx context.Context, view View, allowance time.Duration) (err error) {
	if b.own == nil {
		if b.own, err = b.cluster.Fork(ctx); err != nil {
			return err
		}
	}
	ctx, cancel := b.cluster.WithTimeout(ctx, b.least)
	defer cancel()
	b.count++
	post, partition := cmp.Or(view.Post, b.shared), kmsg.NewOffsetCommitRequestTopicPartition()
	// Kafka's tools take NoOffset for no commit, and so show no lag for it.
	partition.Partition, partition.Offset = post.Partition, NoOffset
	partition.Metadata = new(beat{view.Generation, b.count, allowance, view.MemberID}.String())
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.InstanceID, request.MemberID, request.Generation = b.AppID, &b.InstanceID, view.MemberID, view.Generation
	request.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: post.Topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{partition}}}
	response, err := request.RequestWith(ctx, b.own)
	if err != nil {
		return err
	}
	return Acknowledged(request.Topics, response.Topics)
}

func (b *beater) deny(err error) {
	b.denied = true
	if !errors.Is(err, kerr.FencedInstanceID) { // which is Run's to judge
		b.cluster.Log().Warn("the broker refuses this instance's beats, so a death is noticed only after the session timeout", "error", err)
		b.setLease(b.last, time.Time{})
	}
}

func (m *Member) setLease(of View, until time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.view.Tenure == of.Tenure && m.view.Generation == of.Generation {
		m.view.lease = until
	}
}
