package formats

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/manifest"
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
		if logged := len(manifest.Of(with.Graph).Stores) > 0; logged && slices.Equal(with.finish(app), without.finish(app)) {
			t.Error("the results are the same with no state")
		}
	})
}

func TestTheManifestAndTheGroupsMessagesStillFit(t *testing.T) {
	eachSample(t, func(t *testing.T, app subject, stored *sample) {
		s := newSite(t, app.App)
		old, err := manifest.Decode(stored.Manifest)
		s.check(err)
		if current := manifest.Of(s.Graph); !reflect.DeepEqual(old.Inputs, current.Inputs) || !reflect.DeepEqual(old.Stores, current.Stores) {
			t.Errorf("the manifest was\n%+v\nand is\n%+v", old, current)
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

func TestASinksCursorKeepsItsKey(t *testing.T) {
	cursor := processor.Cursor{App: "app", Sink: "sink", TopicID: [16]byte{15: 1}, Partition: 2}
	if got, want := cursor.String(), "app:sink:00000000000000000000000000000001:2"; got != want {
		t.Errorf("it is %s, and was %s", got, want)
	}
}
