package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/wire/names"
)

// A family stands for the outputs that a sink chooses among as it runs. It is that sink's
// Topic, and has what they have in common. It is not among the graph's topics, so nothing
// looks for it in Kafka.

// UseFamily returns the family with that name, which is new unless a sink has it.
func (g *Graph) UseFamily(name string) *Topic {
	t := g.Family(name)
	if t == nil {
		g.checkName("a topic's name", name)
		t = &Topic{Name: name, Role: External, Kafka: "<" + name + ">"} // which no topic can be
		t.Family = t
	}
	return t
}

// Families returns all that the graph has.
func (g *Graph) Families() (families []*Topic) {
	for _, n := range g.Nodes {
		if n.Kind == Sink && n.Topic.Family != nil && !slices.Contains(families, n.Topic) {
			families = append(families, n.Topic)
		}
	}
	return families
}

// Family returns the one with that name, or nil.
func (g *Graph) Family(name string) *Topic {
	return find(g.Families(), func(t *Topic) bool { return t.Name == name })
}

// ownNames matches what follows the app's ID in the names of Weir's own topics, in any
// version and generation.
var ownNames = regexp.MustCompile(`^(.+-changelog|.+-repartition|resend-\d+|` +
	strings.Join([]string{names.Backups, names.DeadLetters, names.Late, names.Manifest, names.Resent, names.LoadProgress}, "|") + `)(-g\d+)?$`)

// anyAppsNames matches those that are taken for an app's own, whatever its ID.
var anyAppsNames = regexp.MustCompile(`-(changelog|repartition|` + names.Backups + `)(-g\d+)?$`)

// Choose returns a member of a bound graph's family, by Kafka's name for it, with the size
// that it would be created with.
func (g *Graph) Choose(family *Topic, name string) (*Topic, error) {
	if err := names.Check("the chosen topic", name[:min(len(name), 256)]); err != nil {
		return nil, err
	}
	rest, prefixed := strings.CutPrefix(name, g.App.ID+"-")
	switch declared := find(g.Topics, func(t *Topic) bool { return t.Kafka == name }); {
	case strings.HasPrefix(name, "__"):
		return nil, fmt.Errorf("the chosen topic %s has a name like those of Kafka's own: choose another", name)
	case prefixed && ownNames.MatchString(rest), name == g.App.Manifest,
		declared != nil && (declared.IsInternal() || declared == g.DeadLetters || declared == g.Late):
		return nil, fmt.Errorf("the chosen topic %s has a name that Weir keeps for the app's own: choose another", name)
	case anyAppsNames.MatchString(name):
		return nil, fmt.Errorf("the chosen topic %s has a name like those in which apps keep their state: choose another", name)
	case declared != nil && (declared.Reader != nil || declared.Feeds != nil):
		return nil, fmt.Errorf("the chosen topic %s is an input of the app: choose another, or write to it with To", name)
	}
	t := *family
	t.Kafka = strings.Clone(name) // it may be part of a large record
	t.Name, t.Partitions, t.UsersOwn = t.Kafka, g.App.Partitions, true
	return &t, nil
}
