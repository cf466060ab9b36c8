package value_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/protobuf"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/internal/wire/encoding"
)

func audit[T any](c codec.Codec[T], v T) error { return value.NewAuditor(c).Check(v) }

func auditJSON[T any](v T) error { return audit(codec.JSON[T](), v) }

func lossOf[T any]() string { return encoding.Of(codec.JSON[T]()).Loses() }

type (
	Left     struct{ ID int }
	Right    struct{ ID int }
	inner    struct{ N int }
	harmless struct {
		inner
		mu     sync.Mutex
		_      int
		memo   string `weir:"cache"`
		At     time.Time
		Days   map[time.Time]int
		Empty  []int          `json:",omitempty"`
		None   map[string]int `json:",omitempty"`
		Zero   *int           `json:",omitempty"`
		Big    *big.Int
		IP     net.IP
		Raw    json.RawMessage
		Wait   time.Duration
		Ratio  *big.Rat
		Number json.Number
		Parent *harmless
	}
)

func TestWhatChangesNoResultIsLetThrough(t *testing.T) {
	now := time.Now().In(time.FixedZone("east", 3600))
	v := &harmless{
		inner: inner{1}, memo: "x", At: time.Now(), Days: map[time.Time]int{now: 1}, Empty: []int{}, None: map[string]int{}, Zero: new(0),
		Big: big.NewInt(7), IP: net.IP{127, 0, 0, 1}, Raw: json.RawMessage(`{ "a": 1 }`), Wait: 1001, Ratio: big.NewRat(4, 2),
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	messages := protobuf.Codec[*structpb.Value]()
	err := errors.Join(auditJSON(v), audit(codec.Named("own", codec.Float64), math.NaN()), audit(messages, structpb.NewStringValue("a")), audit(messages, nil))
	if loss := lossOf[*harmless](); err != nil || loss != "" {
		t.Error(err, loss)
	}
}

func TestWhatATypeShowsIsNamed(t *testing.T) {
	type (
		skipped struct {
			N int `json:"-"`
		}
		twins struct {
			Left
			Right
		}
		deep    struct{ ByName map[string][]struct{ n int } }
		pointed struct{ *inner }
	)
	for want, got := range map[string]string{
		"skipped.N": lossOf[skipped](), "Right.ID": lossOf[twins](), ".n, which is unexported": lossOf[deep](),
		"pointed.inner": lossOf[pointed](), "fmt.Stringer": lossOf[[]fmt.Stringer](),
		"keep pointers in the map": lossOf[map[string]big.Int](),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from %q", want, got)
		}
	}
}

func TestWhatOnlyAValueShowsIsNamed(t *testing.T) {
	type stamped struct {
		time.Time
		Count int
	}
	type hidden struct {
		time.Time
		count int
	}
	seconds := codec.Func(func(dst []byte, at time.Time) ([]byte, error) { return codec.Int64.Append(dst, at.Unix()) },
		func(src []byte) (time.Time, error) {
			n, err := codec.Int64.Decode(src)
			return time.Unix(n, 0), err
		})
	for want, err := range map[string]error{
		"stamped.Count": auditJSON(stamped{time.Now(), 1}),
		"hidden.count":  auditJSON(hidden{time.Now(), 1}),
		"goes in as int64 and comes back as float64": auditJSON([]any{int64(1)}),
		"comes back as nil":                          auditJSON(struct{ List *[]int }{new([]int)}),
		"time.Time comes back different":             audit(seconds, time.Unix(1, 1)),
	} {
		if !errors.As(err, new(*value.LossError)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is missing from %v", want, err)
		}
	}
}

func TestTheSampleThinsAndNeverEnds(t *testing.T) {
	checks := 0
	counted := value.Audited(codec.Func(codec.Int64.Append, func(src []byte) (int64, error) {
		checks++
		n, err := codec.Int64.Decode(src)
		return min(n, 1e6), err
	}))
	n, err := int64(0), error(nil)
	for ; err == nil && n < 2e6; n++ {
		_, err = counted.Append(nil, n)
	}
	if n <= 1e6 || n > 1e6+2000 || checks > 2000 {
		t.Errorf("%d checks found the first bad value at %d, want it soon after a million: %v", checks, n, err)
	}
}

func TestEveryValueOfADoubtfulTypeIsChecked(t *testing.T) {
	auditor := value.NewAuditor(codec.JSON[[]any]())
	for range 5000 {
		if err := auditor.Check([]any{1.0}); err != nil {
			t.Fatal(err)
		}
	}
	if auditor.Check([]any{1}) == nil {
		t.Error("an int was let through")
	}
}
