package plan

// checkCodecs refuses a codec whose type shows that Weir could not read back what it
// wrote. An output may leave out what it likes. So may a global store, whose values have
// most often come through the same codec already: each of those is checked as it is stored.
func (g *Graph) checkCodecs() {
	check := func(what, name string, codecs ...Codec) {
		for _, c := range codecs {
			if loss := c.Encoding.Loses(); loss != "" {
				g.Refuse("the codec of %s %q must give back what it is given, but %s", what, name, loss)
			}
		}
	}
	for _, s := range g.Stores {
		if s.Kind != Global {
			check("store", s.Name, s.Keys, s.Values)
		}
	}
	for _, t := range g.TopicsWhere(func(t *Topic) bool { return t.Role == Repartition }) {
		check("repartition", t.Name, t.Keys, t.Values)
	}
}
