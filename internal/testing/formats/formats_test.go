package formats

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
)

func TestAnAppGoesOnFromItsChangelogs(t *testing.T) {
	eachSample(t, func(t *testing.T, app subject, stored *sample) {
		s := newSite(t, app.App)
		s.loadTopics(stored, true)
		s.expectResults(app, stored)
	})
}

func TestAnAppGoesOnFromItsStateDirectory(t *testing.T) {
	eachSample(t, func(t *testing.T, app subject, stored *sample) {
		s := newSite(t, app.App)
		s.loadTopics(stored, false)
		s.loadFiles(stored)
		s.expectResults(app, stored)
		if identity := stored.Files[app.Name+"/0/slot.json"]; !strings.Contains(string(identity), s.slot.InstanceID) {
			t.Errorf("the instance of %s is now %s", identity, s.slot.InstanceID)
		}
	})
}

// Otherwise the other tests would pass with any stored data unread.
func TestTheResultsDependOnTheSamplesState(t *testing.T) {
	eachSample(t, func(t *testing.T, app subject, stored *sample) {
		with, without := newSite(t, app.App), newSite(t, app.App)
		with.loadTopics(stored, true)
		without.loadTopics(stored, false)
		if logged := with.Graph.Backups != nil; logged && slices.Equal(with.finish(app), without.finish(app)) {
			t.Error("the results are the same with no state")
		}
	})
}

func TestTheManifestAndTheGroupsMessagesStillFit(t *testing.T) {
	eachSample(t, func(t *testing.T, app subject, stored *sample) {
		s := newSite(t, app.App)
		s.loadTopics(stored, true)
		old, err := manifest.Decode(stored.Manifest)
		s.check(err)
		current := s.cluster.Manifest
		for name, was := range old.Inputs {
			if is := current.Inputs[name]; is.ID != was.ID || is.Stage != was.Stage || (is.Queue == nil) != (was.Queue == nil) {
				t.Errorf("%s was %+v, and is %+v", name, was, is)
			}
		}
		for name, was := range old.Stores {
			if is := current.Stores[name]; is.Dropped || is.ChangelogID != was.ChangelogID || is.Settings != was.Settings {
				t.Errorf("the store %s was %+v, and is %+v", name, was, is)
			}
		}
		if current.Term != old.Term {
			t.Error("this version could not run beside that one")
		}
		report, err := assign.DecodeReport(stored.Report)
		s.check(err)
		assignment, err := assign.DecodeAssignment(stored.Assignment)
		s.check(err)
		if !reflect.DeepEqual(report.Stages, assign.StagesOf(s.Graph)) || len(report.Copies) != 1 || len(assignment.Active) != len(s.Graph.Tasks()) {
			t.Errorf("a member of that version says %+v, and is told %+v", report, assignment)
		}
	})
}

func TestOnlyAJoinOfVersion1InheritsAWatermark(t *testing.T) {
	eachSample(t, func(t *testing.T, app subject, stored *sample) {
		old, err := manifest.Decode(stored.Manifest)
		s := newSite(t, app.App)
		s.check(err)
		s.loadTopics(stored, true)
		s.check(s.cluster.Admit(s.Graph, s.Settings, nil)) // it outlasts the migration
		for _, store := range s.Graph.Stores {
			want := old.Migrating() && store.Split == plan.ByJoinSide
			if got := store.Inherited; (got != nil) != want || want && *got <= processor.NoTime {
				t.Errorf("%s inherits %v", store.Name, got)
			}
		}
	})
}

func TestASinksCursorKeepsItsKey(t *testing.T) {
	cursor := processor.Cursor{App: "app", Sink: "sink", TopicID: [16]byte{15: 1}, Partition: 2}
	if got, want := cursor.String(), "app:sink:00000000000000000000000000000001:2"; got != want {
		t.Errorf("it is %s, and was %s", got, want)
	}
}
