package processor

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/weirstream/weir/internal/wire/encoding"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire/argument"
	"github.com/weirstream/weir/kstore"
)

// A Call is one use of a [Function].
type Call struct {
	gatherer
	args      map[string]string
	watermark int64
}

type gatherer = plan.Gathering

// Watermark returns how far event time has come in the partition that is being read.
// In a merge it is [NoTime].
func (c Call) Watermark() int64 { return c.watermark }

// Arg returns one of a call's arguments, or a default if it was not given. Strings
// and bytes are taken as they are, and other types are read as JSON.
func Arg[T any](c Call, name string, otherwise T) (T, error) {
	text, given := c.args[name]
	if !given {
		return otherwise, nil
	}
	value, err := argument.Parse[T](text)
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return value, err
}

// Function adds a named query, which any instance serves at /api/v1/call/NAME.
//
// Each is run on the committed state of every partition of the store, on whichever
// instance has it and beside the task. The store cannot be written. Merge is given the
// parts in order of partition. They and the result are sent as JSON, so they should be
// small. An error from either function refuses the call, and is shown to the caller.
//
// A function with its store's name also answers for the store's keys, each of which
// it gets as the argument "key". A null result then means that the key is absent.
func Function[K, V, P, R any](t *Topology, name string, store *kstore.Definition[K, V], each func(Call, *kstore.Store[K, V]) (P, error), merge func(Call, []P) (R, error)) {
	if loss := encoding.JSON(reflect.TypeFor[P]()).Loses(); loss != "" {
		t.graph().Refuse("the parts of the function %q are sent as JSON, but %s", name, loss)
	}
	t.graph().AddFunction(&plan.Function{
		Name: name, Store: store.Name(),
		Each: func(args map[string]string, watermark int64, scope state.Scope, gathering plan.Gathering) (json.RawMessage, error) {
			return asJSON(each(Call{gathering, args, watermark}, store.Open(scope)))
		},
		Merge: func(args map[string]string, encoded []json.RawMessage) (json.RawMessage, error) {
			parts := make([]P, len(encoded))
			for i := range parts {
				if err := json.Unmarshal(encoded[i], &parts[i]); err != nil {
					return nil, err
				}
			}
			return asJSON(merge(Call{nil, args, NoTime}, parts))
		},
	})
}

func asJSON[T any](value T, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}
