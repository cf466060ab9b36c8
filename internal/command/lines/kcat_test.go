package lines_test

import (
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

func TestKcatsQuotesAreTheCodecsIfThatIsJSON(t *testing.T) {
	s := newSite(t, func(t *processor.Topology) {
		in := processor.NewTopic("in", codec.String, codec.String).Read(t)
		in.ToTable(kstore.Define("json", codec.JSON[string](), codec.JSON[string]()))
		in.ToTable(kstore.Define("plain", codec.String, codec.String))
	})
	printed := []string{`{"key":"\"a\"","payload":"\"Ann\""}`, `{"key":"b","payload":"12"}`}
	s.load("json", printed...)
	s.has("json", `{"key":"a","value":"Ann"}`, `{"key":"b","value":"12"}`)
	s.load("plain", printed...)
	s.has("plain", `{"key":"\"a\"","value":"\"Ann\""}`, `{"key":"b","value":"12"}`)
}
