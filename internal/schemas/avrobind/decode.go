package avrobind

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/weirstream/weir/internal/wire/encoding"
)

// A decoder reads into a value that is settable and zero.
type decoder func(in *input, v reflect.Value) error

// decoders compiles the decoders of one codec. In its methods, w is a type of the writer's
// schema and r is the reader's.
type decoders struct {
	// schemaless says that r only stands in for a reader's schema, and changes with the writer's.
	schemaless bool
	compiled   map[decoderKey]*compiled[decoder]
}

type decoderKey struct {
	w, r *node
	t    reflect.Type
}

func newDecoders(schemaless bool) *decoders {
	return &decoders{schemaless, map[decoderKey]*compiled[decoder]{}}
}

func failing(err error) decoder { return func(*input, reflect.Value) error { return err } }

// of returns a decoder even with an error, which each value then gets.
func (d *decoders) of(w, r *node, t reflect.Type) (decoder, error) {
	c := d.compiled[decoderKey{w, r, t}]
	if c == nil {
		c = new(compiled[decoder])
		d.compiled[decoderKey{w, r, t}] = c
		c.run, c.err = d.compile(w, r, t)
		if c.err != nil {
			c.run = failing(c.err)
		}
	}
	if c.run == nil { // a recursive type
		return func(in *input, v reflect.Value) error { return c.run(in, v) }, nil
	}
	return c.run, c.err
}

func (d *decoders) compile(w, r *node, t reflect.Type) (decoder, error) {
	switch k := t.Kind(); {
	case w.kind == unionKind:
		return d.fromUnion(w, r, t)
	case r.kind == unionKind:
		return d.intoUnion(w, r, t)
	case w.isScalar() != r.isScalar(), !w.isScalar() && (w.kind != r.kind || !r.answersTo(w.name)):
		return nil, incompatible(w, r)
	case r.kind == nullKind && (encoding.CanBeNil(t) || t.Size() == 0):
		return func(*input, reflect.Value) error { return nil }, nil
	case isAny(t):
		return d.natural(w, r)
	case k == reflect.Pointer:
		decode, err := d.of(w, r, t.Elem())
		return allocating(t, decode), err
	case r.isScalar():
		return d.scalar(w, r, t)
	case r.kind == arrayKind && k == reflect.Slice:
		return d.array(w, r, t)
	case r.kind == mapKind && k == reflect.Map && bindKey(t.Key()).set != nil:
		return d.entries(w, r, t)
	case r.kind == recordKind && k == reflect.Struct:
		return d.structRecord(w, r, t)
	case r.kind == recordKind && hasStringKeys(t):
		return d.mapRecord(w, r, t)
	}
	return nil, mismatch(r, t)
}

func allocating(pointer reflect.Type, decode decoder) decoder {
	return func(in *input, v reflect.Value) error {
		v.Set(reflect.New(pointer.Elem()))
		return decode(in, v.Elem())
	}
}

// natural reads into an interface.
func (d *decoders) natural(w, r *node) (decoder, error) {
	t := r.natural()
	decode, err := d.of(w, r, t)
	return func(in *input, v reflect.Value) error {
		if w.size > len(in.rest) { // before there is room made for it
			return errShort
		}
		value := reflect.New(t).Elem()
		err := decode(in, value)
		v.Set(value)
		return err
	}, err
}

func (d *decoders) scalar(w, r *node, t reflect.Type) (decoder, error) {
	b := bind(r, t)
	switch {
	case b.set == nil:
		return nil, mismatch(r, t)
	case b.bare && d.schemaless:
		return nil, fmt.Errorf("the type %v and Avro's %v do not share a unit: use %v, or read with a schema of your own", t, r, r.natural())
	case !sameScalar(w, r):
		convert := convert(w, r)
		if convert == nil {
			return nil, incompatible(w, r)
		}
		b = binding{set: b.set}.through(nil, func(s scalar) (scalar, error) {
			s, err := convert(s)
			if err != nil {
				return s, err
			}
			return s, r.check(s)
		})
	}
	return func(in *input, v reflect.Value) error {
		s, err := in.scalar(w)
		if err != nil {
			return err
		}
		return b.set(v, s)
	}, nil
}

func (d *decoders) array(w, r *node, t reflect.Type) (decoder, error) {
	decode, err := d.of(w.element, r.element, t.Elem())
	empty := reflect.MakeSlice(t, 0, 0) // not nil, which would be written as null
	trusted := 1 + 4096/int(t.Elem().Size()+1)
	return func(in *input, v reflect.Value) error {
		v.Set(empty)
		return in.elements(func(left int) error {
			length := v.Len()
			if length == v.Cap() {
				v.Grow(min(left, trusted))
			}
			v.SetLen(length + 1)
			return decode(in, v.Index(length))
		})
	}, err
}

func (d *decoders) entries(w, r *node, t reflect.Type) (decoder, error) {
	setKey := bindKey(t.Key()).set
	decode, err := d.of(w.element, r.element, t.Elem())
	return func(in *input, v reflect.Value) error {
		v.Set(reflect.MakeMap(t))
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		return in.elements(func(int) error {
			key.SetZero()
			value.SetZero()
			text, err := in.bytes()
			if err == nil {
				err = setKey(key, scalar{b: text})
			}
			if err == nil {
				err = decode(in, value)
			}
			if err != nil {
				return err
			}
			length := v.Len()
			v.SetMapIndex(key, value)
			if v.Len() == length {
				return fmt.Errorf("the map has the key %.64q twice", text)
			}
			return nil
		})
	}, err
}

// A place is where a field of the reader's record goes. The zero place is nowhere.
type place struct {
	t reflect.Type
	// within makes a decoder of the field into one that is given the whole record.
	within func(decoder) decoder
}

func (d *decoders) structRecord(w, r *node, t reflect.Type) (decoder, error) {
	matched, left := match(r, t, d.schemaless)
	needed := slices.IndexFunc(left, func(m member) bool { return m.name != "" && !m.expendable && !encoding.CanBeNil(m.Type) })
	if d.schemaless && needed >= 0 {
		return nil, &fieldError{left[needed].name, fmt.Errorf("the writer's %v lacks it: make %v.%s a pointer", w, t, left[needed].Name)}
	}
	places := make([]place, len(matched))
	for i, m := range matched {
		if m != nil {
			places[i] = place{m.Type, func(decode decoder) decoder {
				return func(in *input, v reflect.Value) error { return decode(in, m.settable(v)) }
			}}
		}
	}
	return d.record(w, r, places)
}

func (d *decoders) mapRecord(w, r *node, t reflect.Type) (decoder, error) {
	places := make([]place, len(r.fields))
	for i, f := range r.fields {
		places[i] = place{t.Elem(), func(decode decoder) decoder { return underKey(t, f.Name, decode) }}
	}
	decode, err := d.record(w, r, places)
	return func(in *input, v reflect.Value) error {
		v.Set(reflect.MakeMapWithSize(t, len(places)))
		return decode(in, v)
	}, err
}

// underKey reads an element of a map.
func underKey(t reflect.Type, name string, decode decoder) decoder {
	key := reflect.ValueOf(name).Convert(t.Key())
	return func(in *input, v reflect.Value) error {
		value := reflect.New(t.Elem()).Elem()
		err := decode(in, value)
		v.SetMapIndex(key, value)
		return err
	}
}

// record reads the writer's fields in its order, and then the defaults of those it lacks.
func (d *decoders) record(w, r *node, places []place) (decoder, error) {
	type step struct {
		name   string
		decode decoder
	}
	steps := make([]step, 0, len(w.fields))
	for _, f := range w.fields {
		steps = append(steps, step{f.Name, func(in *input, _ reflect.Value) error { return in.skip(f.node) }})
	}
	for i, source := range sources(w, r) {
		var decode decoder
		var err error
		switch f, place := r.fields[i], places[i]; {
		case source < 0 && !f.HasDefault:
			err = errors.New("the writer's schema lacks it: give it a default in the reader's")
		case place.t == nil:
		case source < 0:
			decode, err = d.byDefault(f, place.t)
			steps = append(steps, step{f.Name, place.within(decode)})
		default:
			decode, err = d.of(w.fields[source].node, f.node, place.t)
			steps[source] = step{f.Name, place.within(decode)}
		}
		if err != nil {
			return nil, &fieldError{r.fields[i].Name, err}
		}
	}
	return func(in *input, v reflect.Value) error {
		if err := in.enter(); err != nil {
			return err
		}
		for _, step := range steps {
			if err := step.decode(in, v); err != nil {
				return &fieldError{step.name, err}
			}
		}
		in.depth--
		return nil
	}, nil
}

// byDefault decodes the default anew each time, so that no two values share memory.
func (d *decoders) byDefault(f field, t reflect.Type) (decoder, error) {
	encoded, err := f.encodedDefault()
	if err != nil {
		return nil, err
	}
	decode, err := d.of(f.node, f.node, t)
	return func(in *input, v reflect.Value) error {
		rest, parts := in.rest, in.parts
		in.rest, in.parts = encoded, inputOf(encoded).parts
		err := decode(in, v)
		in.rest, in.parts = rest, parts
		return err
	}, err
}
