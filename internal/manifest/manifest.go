// Package manifest keeps, in a topic of its own, all that an app's stored bytes depend
// on, and refuses a version that differs in any way that is not known to be safe.
//
// [Review] is the judgement, which needs only [Logs]. [Admit] puts it into effect on a
// cluster, and its [Admission] holds an instance to it for as long as it runs.
package manifest

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/task/trial"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/internal/wire/names"
)

// Version is the newest version of the manifest.
const Version = 2

// A Manifest describes one generation of an app's state, over all the versions that have
// run on it. What a version leaves out stays here, as another may be running, or come back.
type Manifest struct {
	Version int `json:"version"`
	// At is the offset that its record must have to count.
	At  int64  `json:"at"`
	App string `json:"app,omitempty"`

	Generation     int `json:"generation,omitempty"`
	SinkGeneration int `json:"sinkGeneration,omitempty"`
	// Moved is plan.App's, and Reserved the highest generation that a move has begun to write.
	Moved    int    `json:"moved,omitempty"`
	Reserved int    `json:"reserved,omitempty"`
	Move     *Move  `json:"move,omitempty"`
	Pause    *Pause `json:"pause,omitempty"`
	// Rollbacks has those on the way to this state, and Savepoints is the last plan.App's that had any.
	Rollbacks  []Rollback `json:"rollbacks,omitempty"`
	Savepoints string     `json:"savepoints,omitempty"`
	// Loads has those on the way to this state, oldest first.
	Loads []Load `json:"loads,omitempty"`
	// Unstarted means that state has been loaded into an app that has yet to choose where it begins.
	Unstarted bool `json:"unstarted,omitempty"`
	// Term rises with each change for which the instances that are running must start again.
	Term int `json:"term,omitempty"`
	// Arrangement does so too, for an input that is carried or a repartition that is sorted
	// from then on, and for a query's second filter. Those are safe while the instances are at it.
	Arrangement int `json:"arrangement,omitempty"`
	// Reloads counts the times that the global stores have had to be loaded afresh.
	Reloads   int        `json:"reloads,omitempty"`
	Migration *Migration `json:"migration,omitempty"`
	// Unchecked means that an instance of an earlier release, which checks no key, may be running.
	Unchecked bool `json:"unchecked,omitempty"`

	// BackupsID is that of the topic of backups. Where positions have been committed without
	// it, Unbacked is set, and Backups has them as they were found.
	BackupsID string            `json:"backupsId,omitempty"`
	Unbacked  bool              `json:"unbacked,omitempty"`
	Backups   map[string]string `json:"backups,omitempty"`

	Inputs map[string]*Input `json:"inputs"` // all that tasks read, by Kafka's names
	Stores map[string]*Store `json:"stores"`
	// Outputs are the topics that the app has written while it did not read them.
	Outputs []string `json:"outputs,omitempty"`
	// Mirrors has the plan.Derivation of each output that has a table's changes.
	Mirrors map[string]string `json:"mirrors,omitempty"`
	// Queries has what queries write, by Kafka's names, and what they keep, by "store:" and its name.
	Queries map[string]Query `json:"queries,omitempty"`
	// Dialects has those in which keys are written, for each store, topic and home.
	Dialects map[string][]Dialect `json:"dialects,omitempty"`
	Returns  []plan.Return        `json:"returns,omitempty"`
	// Sinks has each sink that there has been, and whether its store has exactly what it
	// would get from a replay: all the records of others in its topic, and no more.
	Sinks map[string]bool `json:"sinks,omitempty"`
	// Retired has the internal topics of the generation before, which may be left to delete.
	Retired []string `json:"retired,omitempty"`
	Trials  []Trial  `json:"trials,omitempty"` // of the last few versions

	Erasures plan.Erasures `json:"erasures,omitzero"`
}

// An Input is a topic that tasks read.
type Input struct {
	ID    string `json:"id,omitempty"`
	Stage string `json:"stage,omitempty"`
	// Start has the offsets at which the generation began. A partition that is not listed
	// began at its earliest.
	Start []int64 `json:"start,omitempty"`
	// Began is what Start was before the first move, and Placed the last generation in which its
	// keys went to other tasks.
	Began  []int64 `json:"began,omitempty"`
	Placed int     `json:"placed,omitempty"`
	// Replaced is the generation in which it took the place of another topic.
	Replaced int `json:"replaced,omitempty"`
	// Committed has the partitions for which the group must have offsets.
	Committed []int32 `json:"committed,omitempty"`
	// Dropped is set while the last version to be admitted does not read it.
	Dropped bool `json:"dropped,omitempty"`
	// Floors has the watermarks that its stage had reached when it was added, or moved.
	Floors []int64 `json:"floors,omitempty"`
	// Tallies has the rest of the positions at which a move began the generation.
	Tallies []Tally      `json:"tallies,omitempty"`
	Formers plan.Formers `json:"formers,omitempty"`
	// Lapses means that it is carried only until it has been read up to Until. Meanwhile no
	// input is read beyond its own.
	Lapses bool    `json:"lapses,omitempty"`
	Until  []int64 `json:"until,omitempty"`
	// Void has the bare offsets that the generation before left in the group.
	Void       map[int32]int64 `json:"void,omitempty"`
	Partitions int32           `json:"partitions,omitempty"`
	// Grouping is that of a repartition that is not by key.
	Grouping string `json:"grouping,omitempty"`
	// Home says which task has each of its keys, and Carried why they must be brought there.
	Home    *Placement `json:"home,omitempty"`
	Carried string     `json:"carried,omitempty"`
	// Stray is the record for which it was carried, in this generation or one before.
	Stray *Stray `json:"stray,omitempty"`
	// Handover says, by partition, how far it had been read directly.
	Handover map[int32]Handover `json:"handover,omitempty"`

	// Unmarked is set if the app may have written to it without saying so.
	Unmarked  *Unmarked      `json:"unmarked,omitempty"`
	Leftovers plan.Leftovers `json:"leftovers,omitzero"`

	// Queue is set on a repartition or a plan.Return.
	Queue *Queue `json:"queue,omitempty"`
}

// A Stray is where a record lies that is not at its home.
type Stray struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}

// Unmarked says where an app's own records may lack wire.WriterHeader.
type Unmarked struct {
	// Below is nil for as long as more of them may come.
	Below []int64 `json:"below,omitempty"`
}

// A Queue is one of Weir's own topics, whose records are half processed.
type Queue struct {
	Name   string        `json:"name"`
	Keys   encoding.Name `json:"keys,omitzero"`
	Values encoding.Name `json:"values,omitzero"`
	Way    *Way          `json:"way,omitempty"` // nil if it is not known
	// Shelf is the store in which its records wait, if it is read in order.
	Shelf     string `json:"shelf,omitempty"`
	Abandoned bool   `json:"abandoned,omitempty"`
}

// A Store is a store with a changelog. A field that is empty takes the first value that it meets.
type Store struct {
	ChangelogID string         `json:"changelogId,omitempty"`
	Kind        plan.StoreKind `json:"kind"`
	Split       plan.Split     `json:"split,omitempty"`
	Keys        encoding.Name  `json:"keys,omitzero"`
	Values      encoding.Name  `json:"values,omitzero"`
	Settings    string         `json:"settings,omitempty"`
	Emits       string         `json:"emits,omitempty"`
	// Layout is the user's for windows, whose Settings are their operator's.
	Layout string `json:"layout,omitempty"`
	// Past has the ID of each plan.Form that is known to be earlier than its own.
	Past []string `json:"past,omitempty"`
	// TTL is the one that its deadlines are reckoned by, or zero if its keys have none.
	TTL time.Duration `json:"ttl,omitempty"`
	// Nullable has the fields that a captured table's rows may be without.
	Nullable []string `json:"nullable,omitempty"`
	// Inherited is plan.Store's.
	Inherited *int64 `json:"inherited,omitempty"`

	// Inputs has the topics of its stage whose records reach it, and how they place keys.
	Inputs map[string]Placement `json:"inputs"`
	// Sources is, for a table, all that its rows come from.
	Sources map[string]Source `json:"sources,omitempty"`
	// Derivation is its plan.Derivation.
	Derivation string `json:"derivation,omitempty"`
	Way        *Way   `json:"way,omitempty"`
	// Whereabouts say whether a query may go by a key's home.
	Whereabouts Whereabouts `json:"whereabouts,omitempty"`

	// Dropped is set while the last version to be admitted lacks it.
	Dropped   bool `json:"dropped,omitempty"`
	Abandoned bool `json:"abandoned,omitempty"`
	// EmptyAt has ends of its changelog at which, dropped, it was found to hold nothing.
	EmptyAt []int64 `json:"emptyAt,omitempty"`
}

// A Placement is what decides which task has a key. It is zero where a store does not depend on it.
type Placement struct {
	Width    int32           `json:"width,omitempty"`
	Rules    partition.Rules `json:"rules,omitempty"`
	Grouping string          `json:"grouping,omitempty"`
	Keys     encoding.Name   `json:"keys,omitzero"`
}

// A Source is an input, or a store of results, that a table is made from.
type Source struct {
	// LeftAt is how far it had come when a version went on with it and without the table.
	LeftAt []int64 `json:"leftAt,omitempty"`
}

// A Trial has how one version of the app has fared, by entry.
type Trial struct {
	Version  string                   `json:"version"`
	Verdicts map[string]trial.Verdict `json:"verdicts"`
}

func newManifest() *Manifest {
	return &Manifest{Version: Version, Inputs: map[string]*Input{}, Stores: map[string]*Store{}}
}

// Decode reads a manifest of any version.
func Decode(encoded []byte) (*Manifest, error) {
	const what = "the app's manifest"
	var head struct{ Version int }
	_ = json.Unmarshal(encoded, &head) // anything else reads as 0, which is refused
	if err := wire.CheckVersion(what, head.Version, Version); err != nil {
		return nil, err
	}
	decode := decodeCurrent
	if head.Version == 1 {
		decode = migrate
	}
	m, ok := decode(encoded)
	if !ok {
		return nil, fmt.Errorf("%s is %w", what, wire.ErrMalformed)
	}
	return m, nil
}

func decodeCurrent(encoded []byte) (m *Manifest, ok bool) {
	m = newManifest()
	err := json.Unmarshal(encoded, m)
	return m, err == nil && m.Inputs != nil && m.Stores != nil &&
		!slices.Contains(slices.Collect(maps.Values(m.Inputs)), nil) && !slices.Contains(slices.Collect(maps.Values(m.Stores)), nil)
}

// Encode writes what Decode reads.
func (m *Manifest) Encode() []byte {
	encoded, _ := json.Marshal(m) // it has no type that can fail
	return encoded
}

// clone returns an empty manifest for nil.
func (m *Manifest) clone() *Manifest {
	if m == nil {
		return newManifest()
	}
	clone, _ := decodeCurrent(m.Encode())
	return clone
}

// Input returns what is known of a topic, which may be nothing. The manifest may be nil.
func (m *Manifest) Input(t *plan.Topic) Input {
	if m == nil || m.Inputs[t.Kafka] == nil {
		return Input{}
	}
	return *m.Inputs[t.Kafka]
}

// InternalTopics returns Weir's own topics of every version, in order.
func (m *Manifest) InternalTopics(appID string) []string {
	app := plan.App{ID: appID, Generation: m.Generation}
	var internal []string
	for name, input := range m.Inputs {
		if input.Queue != nil {
			internal = append(internal, name)
		}
	}
	for name := range m.Stores {
		internal = append(internal, app.TopicName(plan.Changelog, name), app.TopicName(plan.Backup, names.Backups))
	}
	for _, r := range m.Returns {
		internal = append(internal, app.TopicName(plan.Resend, r.Name))
	}
	slices.Sort(internal)
	return slices.Compact(internal)
}

func idOf(t *plan.Topic) string { return hex.EncodeToString(t.ID[:]) }

// NoteIDs records the IDs of a graph's topics, once they all exist.
func (m *Manifest) NoteIDs(g *plan.Graph) {
	for _, t := range g.Topics {
		switch {
		case t.Reader != nil:
			m.Inputs[t.Kafka].ID = idOf(t)
		case t.Role == plan.Backup:
			m.BackupsID = idOf(t)
		case t.Role == plan.Changelog:
			m.Stores[t.Backs.Name].ChangelogID = idOf(t)
		}
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
