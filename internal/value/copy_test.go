package value_test

import (
	"container/list"
	"errors"
	"io"
	"math/big"
	"net/netip"
	"reflect"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/value"
)

type nested struct {
	counts map[string][]int
	Boxed  any
	Pair   [2]*int
	Big    *big.Int
	Next   *nested
}

func newNested() *nested {
	n := &nested{counts: map[string][]int{"a": {1}}, Boxed: []byte{1}, Pair: [2]*int{new(1)}, Big: big.NewInt(1)}
	n.Next = n
	return n
}

func TestACopySharesNothing(t *testing.T) {
	original := newNested()
	clone := value.Cloner[*nested]()(original)
	if !reflect.DeepEqual(clone, original) || clone.Next != clone {
		t.Fatalf("the copy is %+v", clone)
	}
	clone.counts["a"][0], clone.Boxed.([]byte)[0], *clone.Pair[0] = 2, 2, 2
	clone.Big.Add(clone.Big, clone.Big)
	if !reflect.DeepEqual(original, newNested()) {
		t.Errorf("the original has become %+v", original)
	}
}

func TestACopyOfALinkedListWorks(t *testing.T) {
	original := list.New()
	original.PushBack(1)
	clone := value.Cloner[*list.List]()(original)
	clone.PushBack(2)
	if clone.Front().Next() != clone.Back() || clone.Back().Next() != nil || original.Front().Next() != nil {
		t.Error("the lists are tangled")
	}
}

func TestACopyOfAMessageIsAMessage(t *testing.T) {
	original := &structpb.ListValue{Values: []*structpb.Value{structpb.NewStringValue("a")}}
	want := proto.Clone(original)
	clone := value.Cloner[*structpb.ListValue]()(original)
	if !proto.Equal(clone, want) {
		t.Fatalf("the copy is %v", clone)
	}
	clone.Values[0].Kind.(*structpb.Value_StringValue).StringValue = "b"
	if !proto.Equal(original, want) {
		t.Errorf("the original has become %v", original)
	}
}

type locked struct {
	sync.Mutex
	Counts map[string]int
}

func TestWhatHasAnIdentityIsCopiedOnlyByACodec(t *testing.T) {
	type holder struct {
		Cache *locked
		Zone  *time.Location
		Err   error
	}
	original := holder{&locked{Counts: map[string]int{"a": 1}}, time.Local, io.EOF}
	if clone := value.Cloner[holder]()(original); clone.Cache != original.Cache || clone.Zone != time.Local || !errors.Is(clone.Err, io.EOF) {
		t.Errorf("the copy is %+v", clone)
	}
	clone, err := value.NewCopier(codec.JSON[*locked]()).Copy(original.Cache)
	if err != nil || clone == original.Cache || clone.Counts["a"] != 1 {
		t.Error(clone, err)
	}
}

func TestAFlatTypeHasNoCopier(t *testing.T) {
	type flat struct {
		name string
		at   time.Time
		from netip.Addr
		sums [3]float64
	}
	if value.Cloner[flat]() != nil || value.NewCopier[flat](nil) != nil {
		t.Errorf("%+v would be copied", flat{"", time.Time{}, netip.Addr{}, [3]float64{}})
	}
}

func TestAReplacementCopiesOnlyWhatIsNew(t *testing.T) {
	type queue struct{ Items, Last []int }
	old := queue{Items: append(make([]int, 0, 8), 1, 2)}
	given := queue{Items: append(old.Items[1:], 3), Last: []int{3}}
	got, err := value.NewCopier[queue](nil).Replacement(old, given)
	if err != nil || !reflect.DeepEqual(got, given) || &got.Items[0] != &old.Items[1] || &got.Last[0] == &given.Last[0] {
		t.Error(got, err)
	}
}
