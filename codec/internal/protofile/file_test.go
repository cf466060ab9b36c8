package protofile_test

import (
	"fmt"
	"testing"

	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weirstream/weir/codec/internal/protoexact"
	"github.com/weirstream/weir/codec/internal/protofile"
	"github.com/weirstream/weir/internal/schemas/framing"
)

func TestOptionsDecideWhatIsRead(t *testing.T) {
	const proto2, edition = `syntax = "proto2";`, `edition = "2023";`
	for _, c := range []struct{ text, bytes, want string }{
		{proto2 + `message M { optional int32 f = 1 [default = -5]; }`, "", "-5"},
		{proto2 + `message M { optional double f = 1 [default = inf]; }`, "", "+Inf"},
		{proto2 + `message M { optional bytes f = 1 [default = "\377\\"]; }`, "", "[255 92]"},
		{proto2 + `message M { optional E f = 1 [(unknown) = 1, default = B]; enum E { A = 0; B = 4; } }`, "", "4"},
		{edition + `message M { string f = 1 [default = "EUR"]; }`, "", "EUR"},
		{edition + `option features.enum_type = CLOSED; message M { E f = 1; } enum E { A = 3; }`, "", "3"},
		{edition + `message M { E f = 1; enum E { option features.enum_type = CLOSED; A = 3; } }`, "", "3"},
		{edition + `message M { int32 f = 1; M next = 2 [features.message_encoding = DELIMITED]; }`, "\x08\x07\x13\x14", "7"},
		{edition + `import "google/type/date.proto"; option features.message_encoding = DELIMITED;
			message M { int32 f = 1; map<int32, M> m = 2; google.type.Date d = 3; }`, "\x08\x07\x12\x02\x08\x01", "7"},
		{proto2 + `import "google/type/month.proto"; message M { optional int32 f = 1; optional google.type.Month m = 2 [default = MAY]; }`, "\x08\x07", "7"},
	} {
		file, err := protofile.Parse(framing.Schema{Text: c.text})
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
			continue
		}
		written := file.Messages().Get(0)
		m, err := protoexact.Decode[*dynamicpb.Message](dynamicpb.NewMessageType(written), []byte(c.bytes))
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
			continue
		}
		if got := fmt.Sprint(m.Get(written.Fields().Get(0))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.text, got, c.want)
		}
	}
}
