package lines

import "github.com/weirstream/weir/internal/plan"

// lookOnly keeps a graph's codecs from registering their schemas, until the result is called. A dump
// encodes what it shows, and may be run with a version that has not been deployed.
func lookOnly(g *plan.Graph) (end func()) {
	var (
		codecs []plan.Codec
		ends   []func()
	)
	for _, s := range g.Stores {
		codecs = append(codecs, s.Keys, s.Values)
	}
	for _, t := range g.Topics {
		codecs = append(codecs, t.Keys, t.Values)
	}
	for _, c := range codecs {
		for _, part := range c.Encoding.InKey(nil) {
			if registers, does := part.Dialects.(interface{ LookOnly() func() }); does {
				ends = append(ends, registers.LookOnly())
			}
		}
	}
	return func() {
		for _, end := range ends {
			end()
		}
	}
}
