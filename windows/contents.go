package windows

import (
	"cmp"
	"iter"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// openWindowsOf returns what lets a command list all that queries would give.
func openWindowsOf[K, V, A, SK, SV any](a *aggregation[K, V, A], store *kstore.Definition[SK, SV], find func(*kstore.Store[SK, SV], search) iter.Seq2[openWindow[A], error]) *plan.OpenWindows {
	keysIn := keysInSlot
	if a.kind == session || a.kind == sliding {
		keysIn = keyInMoment
	}
	return &plan.OpenWindows{KeysIn: keysIn, Each: func(scope state.Scope, key []byte, watermark int64, visit func(plan.OpenWindow) error) error {
		for w, err := range find(store.Open(scope), search{key: key, from: processor.NoTime, to: -processor.NoTime, watermark: watermark, unlimited: true}) {
			if err != nil {
				return err
			}
			encoded, err := a.values.Append([]byte{}, w.Value)
			if err == nil {
				err = visit(plan.OpenWindow{Start: w.Start, End: w.End, Shown: a.show(w.Value), Encoded: encoded})
			}
			if err != nil {
				return err
			}
		}
		return nil
	}}
}

func keyInMoment(key, _ []byte, give func([]byte)) error {
	owner, _, err := readSized(key)
	if err == nil {
		give(owner)
	}
	return err
}

func keysInSlot(key, value []byte, give func([]byte)) error {
	at, err := slotCodec{}.Decode(key)
	switch {
	case err != nil, at.area != inSegments:
	case at.level == 0:
		give(at.key)
	case at.level >= firstPile:
		for chunk := value[min(1, len(value)):]; len(chunk) > 0; {
			owner, afterKey, keyErr := readSized(chunk)
			_, chunk, err = readSized(afterKey)
			if err = cmp.Or(keyErr, err); err != nil {
				return err
			}
			give(owner)
		}
	}
	return err
}
