package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

const rebuild = "stop every instance and run `replay --from earliest` to rebuild the state, or start afresh with another --app-id"

const rescale = "stop every instance and run `rescale`, which moves them"

// An Applicant is an instance that asks to run a graph.
type Applicant struct {
	InstanceID string
	// Start is where it would begin, if the app is new.
	Start config.Start
	OnGap config.GapPolicy
	// Abandon names the stores and repartitions that it means to leave behind.
	Abandon []string
}

func refuse(format string, args ...any) error {
	return kafka.Permanent{Err: fmt.Errorf(format, args...)}
}

// A review compares one version with what the app has stored. Each check reads was, and
// records the version in is.
type review struct {
	Applicant
	*evidence
	graph   *plan.Graph
	was, is *Manifest

	problems []error
	// solitary is the first change that is safe only while no other version runs.
	solitary string
	// unplaced is nil unless the state is about to be moved. It gets the homes whose keys lie by
	// no rule that the graph could run with.
	unplaced map[*plan.Home]bool
}

// Review fits a bound graph whose external topics are sized to what is stored, which may
// be nil. It returns the manifest under which the graph can run, still without the IDs of
// new topics. An error that is no refusal means that it cannot tell yet.
func Review(stored *Manifest, g *plan.Graph, logs Logs, applicant Applicant) (*Manifest, error) {
	return reviewWith(stored, g, logs, applicant, nil)
}

func reviewWith(stored *Manifest, g *plan.Graph, logs Logs, applicant Applicant, unplaced map[*plan.Home]bool) (*Manifest, error) {
	r := &review{Applicant: applicant, graph: g, was: stored.clone(), is: stored.clone(), unplaced: unplaced}
	r.evidence = newEvidence(logs, applicant.InstanceID, r.was.of(g))
	if err := stored.CheckFinished(); err != nil {
		return nil, err
	}
	if err := r.was.CheckName(g, applicant.Abandon); err != nil {
		return nil, err
	}
	if err := r.checkQueries(); err != nil { // the other checks would speak of an edit in the engine's terms
		return nil, err
	}
	if err := r.holdDialects(speakersOf(g)); err != nil { // early, as homes are learned from keys
		return nil, err
	}
	if err := cmp.Or(r.is.fit(g, r.evidence, teacher{r.learn, r.sorts}), r.result()); err != nil {
		return nil, err
	}
	if err := r.holdDialects(homeSpeakers(g)); err != nil {
		return nil, err
	}
	g.Unpaused = g.HasPauses() && !r.was.isNew() && r.earlierReleaseRuns()
	if g.App.Name != "" {
		r.is.App = g.App.Name
	}
	r.is.Savepoints = cmp.Or(g.App.Savepoints, r.was.Savepoints)
	if stored == nil {
		r.checkUnused()
	}
	// What is wrong with the topics themselves would only make the rest report more.
	for _, checks := range [][]func(){
		{r.checkInternalTopics, r.checkInputs},
		{r.checkInheritedHomes, r.checkStores, r.checkTables, r.checkDerivations, r.checkQueues, r.noteAbandoned, r.checkDropped, r.checkOwed},
		{r.noteUnmarked, r.noteSinks, r.noteFloors, r.noteGrowth, r.noteBackups, r.noteUnchecked},
		{r.checkAlone, r.checkArrangement},
	} {
		for _, check := range checks {
			check()
		}
		if err := r.result(); err != nil {
			return nil, err
		}
	}
	r.is.Migration, r.is.Move = nil, nil // so a move that is under way will fail
	return r.is, nil
}

func (r *review) result() error {
	if r.err != nil {
		return r.err
	}
	return errors.Join(r.problems...)
}

func (r *review) refuse(format string, args ...any) {
	problem := refuse(format, args...)
	if !slices.ContainsFunc(r.problems, func(known error) bool { return known.Error() == problem.Error() }) {
		r.problems = append(r.problems, problem)
	}
}

// needSolitude notes a change that two versions cannot share.
func (r *review) needSolitude(format string, args ...any) {
	if r.solitary == "" {
		r.solitary = fmt.Sprintf(format, args...)
	}
}

func (r *review) checkAlone() {
	if r.solitary == "" {
		return
	}
	r.is.Term++
	if len(r.others()) > 0 {
		r.refuse("this version %s, so it cannot run beside the one that is running: stop every instance first", r.solitary)
	}
}

// checkArrangement has the instances that are running take up a new one.
func (r *review) checkArrangement() {
	if r.is.Arrangement != r.was.Arrangement && r.earlierReleaseRuns() {
		r.fail(errEarlierRelease)
	}
}

// Abandons also matches the stores and repartitions that an operator names after one.
func (a Applicant) Abandons(name string) bool {
	return slices.ContainsFunc(a.Abandon, func(given string) bool { return name == given || strings.HasPrefix(name, given+"-") })
}

// mainStore returns the store that an operator's other stores are named after.
func (r *review) mainStore(name string) string {
	for _, main := range sortedKeys(r.was.Stores) {
		kind := r.was.Stores[name].Kind
		if strings.HasPrefix(name, main+"-") && (kind == plan.Upkeep || r.was.Stores[main].Kind == plan.Windows) {
			return main
		}
	}
	return name
}

func (r *review) changelog(store string) string { return r.graph.App.TopicName(plan.Changelog, store) }
