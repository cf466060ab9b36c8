package task

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire/record"
)

// stores is a task's state.
type stores struct {
	state.Owner
	own     []*store
	all     []*state.Store // the global ones too
	globals []*state.Store
	version int64 // of the global stores, when their caches were last emptied
	// expecting is set while one may have keys to read ahead.
	expecting bool
}

type store struct {
	*state.Store
	changelog *plan.Topic
	// mark is what the copy will hold after the next write-back.
	mark state.Mark
}

func (s *stores) open(env *Env, id plan.TaskID) error {
	open := func(name string, partition int32) (*state.Store, error) {
		c, err := env.DB.Copy(name, partition)
		opened := state.NewStore(c, &s.Owner)
		s.all = append(s.all, opened)
		return opened, err
	}
	for _, def := range env.Graph.Stage(id.Stage).Stores {
		opened, err := open(def.Name, id.Partition)
		if err != nil {
			return err
		}
		opened.MaxBytes = def.Changelog.MaxRecordBytes - new(record.Raw).Size()
		opened.Table = def.Kind == plan.Rows
		s.own = append(s.own, &store{Store: opened, changelog: def.Changelog, mark: opened.Copy.Mark()})
	}
	for _, def := range env.Graph.Stores {
		if def.Source == nil {
			continue
		}
		opened, err := open(def.Name, 0)
		if err != nil {
			return err
		}
		opened.ReadOnly, s.globals = true, append(s.globals, opened)
	}
	s.version = env.GlobalVersion.Load()
	return nil
}

// openRest opens the stores that their processors have left until later, since keys may expire
// or be erased before then.
func (s *stores) openRest() {
	for _, store := range s.own {
		if open := store.changelog.Backs.Open; open != nil && !store.IsOpen() {
			open(store.Store)
		}
	}
}

func (s *stores) named(name string) *state.Store {
	return s.all[slices.IndexFunc(s.all, func(opened *state.Store) bool { return opened.Copy.Store == name })]
}

func (s *stores) seeGlobals(env *Env) {
	if version := env.GlobalVersion.Load(); version != s.version {
		s.version = version
		for _, opened := range s.globals {
			opened.Forget()
		}
	}
}

func (s *stores) prepare() error {
	for _, store := range s.own {
		if err := store.Prepare(); err != nil {
			return err
		}
	}
	return nil
}

func (s *stores) save(out *output) {
	for _, store := range s.own {
		store.Save(func(key string, change []byte) { out.addChange(store.changelog, store.Copy.Partition, key, change) })
	}
	s.DirtyBytes = 0
}

func (s *stores) rollback() {
	for _, opened := range s.all {
		opened.Rollback()
	}
	s.DirtyBytes = 0
}

// committed dates the marks by the commit and not by the flush: only a
// commit proves that no one else has been writing the changelog.
func (s *stores) committed(ends map[*plan.Topic]int64, began time.Time) {
	for _, store := range s.own {
		store.mark.Offset, store.mark.AsOf = max(store.mark.Offset, ends[store.changelog]), began
	}
}

// A mark that has only aged is rewritten this rarely, to spare an idle disk.
const markRefresh = time.Minute

func (s *stores) writeBack() (wrote bool, err error) {
	for _, store := range s.own {
		if store.Unwritten() || store.mark.AsOf.Sub(store.Copy.Mark().AsOf) > markRefresh {
			if err := store.WriteBack(store.mark); err != nil {
				return wrote, err
			}
			wrote = true
		}
	}
	return wrote, nil
}

// relieve shrinks the caches to well under their limit, so that the cost of a
// sweep is shared by many records. Changes that are not committed must stay.
func (s *stores) relieve(limit int64, settled bool) error {
	for target := limit * 3 / 4; s.CachedBytes > target; {
		before := s.CachedBytes
		for _, opened := range s.all {
			share := max(0.1, 1-float64(target)/float64(before))
			if !settled || !opened.Unwritten() {
				opened.Evict(share)
			} else if err := opened.Spill(share); err != nil {
				return err
			}
		}
		if s.CachedBytes == before {
			break
		}
	}
	if s.CachedBytes > limit && settled && s.DirtyBytes == 0 { // no commit would make room
		for _, store := range s.own {
			store.DropAhead()
		}
	}
	return nil
}
