package assign_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/group/assign"
)

func TestEachOwnerHasAPostOfItsOwnAndAWatcher(t *testing.T) {
	for _, size := range []struct {
		members    int
		partitions int32
	}{{2, 1}, {3, 2}, {5, 12}, {100, 200}} {
		stages := []assign.Stage{{Name: "plain", Partitions: size.partitions}, {Name: "state", Partitions: size.partitions, Stateful: true}}
		reports := make([]assign.Report, size.members)
		for i := range reports {
			posts := map[string]int32{"changelog": size.partitions, "backups": 1}
			reports[i] = assign.Report{Version: assign.Version, Instance: fmt.Sprint(i), Stages: stages, Standbys: 1, Posts: posts}
		}
		assignments, owners, watched, watches := assign.Balance(reports), map[assign.Post]string{}, map[string]bool{}, 0
		for i, a := range assignments {
			if other, taken := owners[a.Post]; taken || a.Post == (assign.Post{}) {
				t.Fatalf("%+v: member %d has the post %v, as does %q", size, i, a.Post, other)
			}
			owners[a.Post] = reports[i].Instance
		}
		for i, a := range assignments {
			for _, w := range a.Watches {
				if owners[w.Post] != w.Instance || w.Instance == reports[i].Instance || len(w.Tasks) > 0 && !slices.Contains(a.Standby, w.Tasks[0]) {
					t.Fatalf("%+v: member %d has %+v", size, i, w)
				}
				watched[w.Instance] = true
				watches++
			}
		}
		if len(watched) != size.members || watches > int(size.partitions)+size.members {
			t.Errorf("%+v: %d members are watched, by %d watches", size, len(watched), watches)
		}
	}
}
