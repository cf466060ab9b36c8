// Package plan is a topology without its types: the graph that the DSL builds,
// cut into stages and fitted to a cluster's topics.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/names"
)

// A Graph is a whole topology.
type Graph struct {
	Nodes     []*Node // parents come before their children
	Topics    []*Topic
	Stores    []*Store
	Functions []*Function
	Stages    []*Stage // set by Build, and again by Arrange
	Homes     []*Home  // set by Build
	// DeadLetters is always set by Build; Late only if a record can be late.
	DeadLetters, Late *Topic
	// Backups has a copy of each position that the state depends on, if there is state.
	Backups *Topic

	// App is set by Bind.
	App App
	// Unpaused is set while an instance of the first release runs, which could be given a task
	// and would not see that it has paused. Then no step pauses, and so none has a limit.
	Unpaused bool

	problems []error
}

// An App is where a graph lives in a cluster.
type App struct {
	// ID is the consumer group, and the prefix of the topics.
	ID string
	// Manifest is Kafka's name for the manifest's topic.
	Manifest string
	// Partitions is the size of the inputs and outputs that Weir creates.
	Partitions int32
	// Replicas, unless zero, and TopicConfigs are what the user wants of the topics that Weir creates.
	Replicas     int16
	TopicConfigs map[string]string
	// Guarantee and StampInputTime are the settings, which decide what the app needs of a cluster.
	Guarantee      config.Guarantee
	StampInputTime bool
	// Name is the program's own for the app, if it has one.
	Name string
	// Savepoints names their place, with no secret, and is empty if there is none.
	Savepoints string
	// Generation counts the times that its state has been replaced, and SinkGeneration is
	// the last in which its sinks began afresh.
	Generation, SinkGeneration int
	// Moved counts the generations before this one from which its state has come.
	Moved int
}

// Wrote reports whether a writer is the app, in a generation whose state it still has.
func (a App) Wrote(w wire.Writer) bool {
	return w.App == a.ID && a.Generation-a.Moved <= w.Generation && w.Generation <= a.Generation
}

// Writer returns how the app signs what it writes.
func (a App) Writer() wire.Writer { return wire.Writer{App: a.ID, Generation: a.Generation} }

// Resent returns Kafka's name for the topic that says which dead letters have been dealt with.
func (a App) Resent() string { return a.ID + "-" + names.Resent }

// TopicName returns Kafka's name for one of Weir's own topics.
func (a App) TopicName(role Role, name string) string {
	name = a.ID + "-" + name + map[Role]string{Repartition: "-repartition", Changelog: "-changelog"}[role]
	if a.Generation > 0 {
		name += "-g" + strconv.Itoa(a.Generation)
	}
	return name
}

// A Kind says what a node does.
type Kind int

// The kinds of node.
const (
	Source Kind = iota // reads Topic, which may be a repartition
	Step
	Sink // writes Topic, which may be a repartition
)

// A Node is one operator.
type Node struct {
	ID      int // its index in Graph.Nodes
	Kind    Kind
	Label   string // for people and metrics; unique once built, and never stored
	Parents []*Node
	Edges   []Edge
	Uses    []Resource
	Topic   *Topic
	Stores  []*Store
	Globals []*Store // the global stores that it reads
	Stage   *Stage
	PartOf  *Node // the one whose label its failures have, if the user did not add it

	// Table is set on a node that keeps the last value of each key that reaches it.
	Table bool
	// Keeps is the store of a node whose records are the changes of a table that it keeps there.
	Keeps  *Store
	shapes string // see Shaping
	// Folds is set on a node whose results each stand for many records.
	Folds bool
	// FeedsTable is set by Build if the node's records are changes to a table.
	FeedsTable bool
	// TakesCarriedRows is set by Build on a table whose changes are a carried input's records,
	// which no state has had a hand in.
	TakesCarriedRows bool
	// LooksUp is set on a node that only reads its stores.
	LooksUp bool
	// Rekeys is set on a node that may change keys, and Expands on one that may make many
	// records of one.
	Rekeys, Expands bool
	// Drops is set on a step of the DSL that passes only some records on.
	Drops bool
	// Erases is set on a node whose records erase their keys downstream. It reports whether a
	// store has keys of their type. MeetsErasures is set by Build on the way to each such store.
	Erases        func(*Store) bool
	MeetsErasures bool
	// LeadsToTies is set on a node whose records come to one that is BreakingTies.
	LeadsToTies bool
	// Screens is set on a node whose only state is the times of its eraser's requests.
	Screens bool
	wraps   bool // see Wrapping
	// Commits is set on a node that writes to an outside store.
	Commits bool
	// UsesTime is set on a node with timers on event time.
	UsesTime bool
	// ReportsLate is set on a node that finds records late by a rule of its own.
	ReportsLate bool
	// Revisions says whether its records replace earlier ones of their keys, and Aggregates
	// is set on a node that would count each of those that it is given.
	Revisions  Revisions
	Aggregates bool
	// Timed is set by Build if the node uses time or passes it to one that does.
	Timed bool

	// Asks and Temper are what an operator that Declares them has said of itself.
	Asks     Needs
	Temper   Temper
	Declares bool
	// Follower is set on a node that reads a table only as that changes, or its own records do.
	Follower bool
	// Needs is worked out from all that. An Eager node is flushed after each step.
	Needs Needs
	Eager bool
	// inLoop is set on a node that must keep order, or a record would wait for ever. See markLoops.
	inLoop bool
	// StepsShow is set on a node that leads to a buffer which gives a result for each step.
	StepsShow bool
	// Pauses is set on a node that can pause a step, if the results would be the same. See
	// Pausing for Reluctant.
	Pauses, Reluctant bool
	// Rank orders records that have one cause, and wait at different nodes.
	Rank int
	// Awaits has, for a source or an asynchronous step, those whose older records must go
	// first, since they meet its own where order counts.
	Awaits []*Node

	// ResultKeys and ResultValues encode what its timers emit, for a dead letter. Without
	// them that is JSON.
	ResultKeys, ResultValues Codec
	// RowEntry is set on a node that sets aside the rows that fail in it. ResultValues encodes those.
	RowEntry Entry
	// Pairs says that each of those holds two records.
	Pairs bool

	// Complete, if set, is called once the whole topology is known.
	Complete func()
	// Open sets the operator up in one task. It is called on children first.
	Open func(Operator) error
}

// An Operator is a node as it runs in one task.
type Operator interface{ Node() *Node }

// An Edge leads from one of a node's outputs to a child. The main output has
// no name.
type Edge struct {
	Output string
	To     *Node
}

// A Stage is a part of the graph that no repartition cuts.
type Stage struct {
	// Name is at first that of one of its inputs. The manifest then keeps it.
	Name       string
	Nodes      []*Node
	Inputs     []*Topic // by name
	Stores     []*Store
	Partitions int32 // set by Size
}

// A TaskID names one stage on one partition number.
type TaskID struct {
	Stage     string `json:"stage"`
	Partition int32  `json:"partition"`
}

func (id TaskID) String() string { return fmt.Sprintf("%s/%d", id.Stage, id.Partition) }

// Compare orders tasks by stage, and then by partition.
func (id TaskID) Compare(other TaskID) int {
	return cmp.Or(cmp.Compare(id.Stage, other.Stage), cmp.Compare(id.Partition, other.Partition))
}

// InputsOf returns the stage's inputs that have a partition with that number.
func (s *Stage) InputsOf(partition int32) []*Topic {
	return slices.DeleteFunc(slices.Clone(s.Inputs), func(t *Topic) bool { return partition >= t.Partitions })
}

// Stage returns the stage with that name, or nil.
func (g *Graph) Stage(name string) *Stage {
	return find(g.Stages, func(s *Stage) bool { return s.Name == name })
}

// Store returns the store with that name, or nil.
func (g *Graph) Store(name string) *Store {
	return find(g.Stores, func(s *Store) bool { return s.Name == name })
}

// Topic returns the topic with that role and name, or nil.
func (g *Graph) Topic(role Role, name string) *Topic {
	return find(g.Topics, func(t *Topic) bool { return t.Role == role && t.Name == name })
}

// TopicsWhere returns the topics that match.
func (g *Graph) TopicsWhere(match func(*Topic) bool) []*Topic {
	return slices.DeleteFunc(slices.Clone(g.Topics), func(t *Topic) bool { return !match(t) })
}

func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}

// Tasks returns every task of a graph that has been sized.
func (g *Graph) Tasks() (tasks []TaskID) {
	for _, s := range g.Stages {
		for partition := range s.Partitions {
			tasks = append(tasks, TaskID{Stage: s.Name, Partition: partition})
		}
	}
	return tasks
}
