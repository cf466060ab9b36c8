// Package assign shares an app's tasks among the members of its group.
//
// The members' messages are those of Kafka's consumer protocol, so that the usual
// tools show owners and lag. What is particular to Weir is JSON in their user data.
package assign

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// Version is the newest version of the messages that this release speaks.
const Version = 1

// A Report is what a member says when it joins. Every release must be able to
// read every other's, so later versions may only add fields.
type Report struct {
	// Version is the newest that the member speaks. The leader answers in the
	// lowest of all the members'.
	Version  int    `json:"version"`
	Instance string `json:"instance"`
	// URL is where it answers queries, if it does.
	URL string `json:"url,omitempty"`
	// Joins differs each time, or the broker would take a rejoin for a repeat.
	Joins       int      `json:"joins"`
	Fingerprint string   `json:"fingerprint"`
	Stages      []Stage  `json:"stages"`
	Stores      []string `json:"stores,omitempty"`
	Standbys    int      `json:"standbys,omitempty"`
	// Arranges says that it follows the manifest in carrying inputs and sorting repartitions.
	Arranges bool `json:"arranges,omitempty"`
	// Posts has the partition counts of the topics where it can beat. A member with none
	// neither beats nor watches.
	Posts map[string]int32 `json:"posts,omitempty"`
	// Active has the tasks that the member may still commit for, as of Generation.
	Active     []plan.TaskID `json:"active,omitempty"`
	Generation int32         `json:"generation"`
	Copies     []Copy        `json:"copies,omitempty"`
}

// A Stage is one that the member can run. In a rolling upgrade members differ.
type Stage struct {
	Name       string `json:"name"`
	Partitions int32  `json:"partitions"`
	Stateful   bool   `json:"stateful,omitempty"`
	// Inputs has each topic's partition count.
	Inputs map[string]int32 `json:"inputs"`
}

// A Copy is a task's state on the member's disk.
type Copy struct {
	Task plan.TaskID `json:"task"`
	// Offset is the sum of its stores' changelog offsets.
	Offset int64 `json:"offset"`
	// Warm means that it is following its changelogs, and has caught up.
	Warm bool `json:"warm,omitempty"`
}

// An Assignment is the leader's answer to one member.
type Assignment struct {
	Version int `json:"version"`
	// Fingerprint is the one that the member reported. After a restart the broker
	// repeats the old assignment, and this is how a changed app notices.
	Fingerprint string        `json:"fingerprint"`
	Active      []plan.TaskID `json:"active,omitempty"`
	Standby     []plan.TaskID `json:"standby,omitempty"`
	// Warming has the standbys that the member is to take over once they are warm.
	Warming []plan.TaskID `json:"warming,omitempty"`
	// Rejoin says that the member has tasks to give up, and must rejoin after.
	Rejoin bool `json:"rejoin,omitempty"`
	// Post is where the member is to beat, if a peer watches it.
	Post    Post    `json:"post,omitzero"`
	Watches []Watch `json:"watches,omitempty"`
}

// StagesOf describes a sized graph.
func StagesOf(g *plan.Graph) (stages []Stage) {
	for _, s := range g.Stages {
		stage := Stage{Name: s.Name, Partitions: s.Partitions, Stateful: len(s.Stores) > 0, Inputs: map[string]int32{}}
		for _, input := range s.Inputs {
			stage.Inputs[input.Kafka] = input.Partitions
		}
		stages = append(stages, stage)
	}
	return stages
}

// StoresOf returns the names of a graph's stores.
func StoresOf(g *plan.Graph) (stores []string) {
	for _, s := range g.Stores {
		stores = append(stores, s.Name)
	}
	return stores
}

func (r *Report) stage(name string) Stage {
	if i := slices.IndexFunc(r.Stages, func(s Stage) bool { return s.Name == name }); i >= 0 {
		return r.Stages[i]
	}
	return Stage{}
}

// Encode returns the metadata of a JoinGroup request.
func (r *Report) Encode() []byte {
	metadata := kmsg.NewConsumerMemberMetadata()
	for _, s := range r.Stages {
		metadata.Topics = append(metadata.Topics, slices.Sorted(maps.Keys(s.Inputs))...)
	}
	metadata.UserData, _ = json.Marshal(r) // it has no type that can fail
	return metadata.AppendTo(nil)
}

// Encode returns the assignment of a SyncGroup request, for the member that made
// the report.
func (a *Assignment) Encode(report *Report) []byte {
	partitions := map[string][]int32{}
	for _, id := range a.Active {
		for topic, count := range report.stage(id.Stage).Inputs {
			if id.Partition < count {
				partitions[topic] = append(partitions[topic], id.Partition)
			}
		}
	}
	assignment := kmsg.NewConsumerMemberAssignment()
	for _, topic := range slices.Sorted(maps.Keys(partitions)) {
		assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: topic, Partitions: partitions[topic]})
	}
	assignment.UserData, _ = json.Marshal(a)
	return assignment.AppendTo(nil)
}

const maxPartitions = 100_000

// DecodeReport reads a member's metadata.
func DecodeReport(encoded []byte) (r Report, err error) {
	var metadata kmsg.ConsumerMemberMetadata
	if metadata.ReadFrom(encoded) != nil || json.Unmarshal(metadata.UserData, &r) != nil || r.Version < 1 ||
		slices.ContainsFunc(r.Stages, func(s Stage) bool { return s.Partitions < 0 || s.Partitions > maxPartitions }) {
		return Report{}, fmt.Errorf("a member's metadata is %w", wire.ErrMalformed)
	}
	return r, nil
}

// DecodeAssignment reads an assignment. An empty one has no tasks and no fingerprint.
func DecodeAssignment(encoded []byte) (a Assignment, err error) {
	if len(encoded) == 0 {
		return a, nil
	}
	var assignment kmsg.ConsumerMemberAssignment
	if assignment.ReadFrom(encoded) != nil || json.Unmarshal(assignment.UserData, &a) != nil {
		a = Assignment{}
	}
	return a, wire.CheckVersion("the group's assignment", a.Version, Version)
}
