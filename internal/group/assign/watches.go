package assign

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

// A Post is a partition that no task reads, so that the group's offset for it is free
// to carry one member's beats.
type Post struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
}

// A Watch is a member's duty to notice that a peer has stopped beating.
type Watch struct {
	Instance string `json:"instance"`
	Post     Post   `json:"post"`
	// Tasks has those of the peer's that the member stands by for.
	Tasks []plan.TaskID `json:"tasks,omitempty"`
}

// PostsOf returns the partition counts of a sized graph's topics that can be posts.
func PostsOf(g *plan.Graph) map[string]int32 {
	posts := map[string]int32{}
	for _, t := range g.Topics {
		if t.Reader == nil && (t.Role == plan.Changelog || t.Role == plan.Backup) {
			posts[t.Kafka] = t.Partitions
		}
	}
	return posts
}

// setWatches has each member that runs tasks watched by those that could take them over.
// There is a post for each task with state, so their owners are served first.
func setWatches(members []*member) {
	beating := slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return len(m.Posts) == 0 })
	if len(beating) < 2 {
		return
	}
	standbys, taken := map[plan.TaskID][]*member{}, map[Post]bool{}
	for _, m := range beating {
		for _, id := range m.assignment.Standby {
			standbys[id] = append(standbys[id], m)
		}
	}
	for _, owner := range beating {
		shares := map[*member][]plan.TaskID{}
		for _, id := range owner.assignment.Active {
			for _, m := range standbys[id] {
				shares[m] = append(shares[m], id)
			}
		}
		for _, m := range beating {
			if shares[m] != nil {
				m.watch(owner, shares[m], taken)
			}
		}
	}
	for i, owner := range beating { // any member can take over tasks with no state
		hasState := func(id plan.TaskID) bool { return owner.stage(id.Stage).Stateful }
		if active := owner.assignment.Active; len(active) > 0 && !slices.ContainsFunc(active, hasState) {
			beating[(i+1)%len(beating)].watch(owner, nil, taken)
		}
	}
}

func (m *member) watch(owner *member, tasks []plan.TaskID, taken map[Post]bool) {
	if owner.assignment.Post == (Post{}) {
		post, found := owner.freePost(taken)
		if !found {
			return
		}
		owner.assignment.Post, taken[post] = post, true
	}
	m.assignment.Watches = append(m.assignment.Watches, Watch{Instance: owner.Instance, Post: owner.assignment.Post, Tasks: tasks})
}

func (r *Report) freePost(taken map[Post]bool) (_ Post, found bool) {
	for _, topic := range slices.Sorted(maps.Keys(r.Posts)) {
		for partition := range r.Posts[topic] {
			if post := (Post{topic, partition}); !taken[post] {
				return post, true
			}
		}
	}
	return Post{}, false
}
