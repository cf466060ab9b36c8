package value

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/cmplx"
	"reflect"
	"time"

	"github.com/weirstream/weir/internal/wire/encoding"
)

// A change is the first place at which a value differs from what its codec gave back. It
// never quotes the data, which may be private.
type change struct{ path, how string }

func changed(how string) *change { return &change{how: how} }

func (c *change) under(step string) *change {
	if c != nil {
		c.path = step + c.path
	}
	return c
}

// A comparison is reflect.DeepEqual without the differences that change no result: nil
// against empty, NaN, one instant in two zones, locks, and the private fields of a type
// that encodes itself. It has the pointers that it has followed.
type comparison map[place]bool

// compare takes addressable values of one type.
func (c comparison) compare(was, is reflect.Value) *change {
	t := was.Type()
	if equal, ok := equalByItsOwnRule(was, is); ok {
		return unless(equal)
	}
	switch t.Kind() {
	case reflect.Struct:
		return c.compareFields(was, is)
	case reflect.Slice, reflect.Array:
		return c.compareElements(was, is)
	case reflect.Map:
		return c.compareEntries(was, is)
	case reflect.Pointer:
		return c.comparePointers(was, is)
	case reflect.Interface:
		if was.IsNil() || is.IsNil() {
			return unless(was.IsNil() == is.IsNil())
		}
		if was.Elem().Type() != is.Elem().Type() {
			return changed(fmt.Sprintf("goes in as %v and comes back as %v", was.Elem().Type(), is.Elem().Type()))
		}
		return c.compare(addressable(was.Elem()), addressable(is.Elem()))
	case reflect.Float32, reflect.Float64:
		return unless(was.Equal(is) || !was.Equal(was) && !is.Equal(is))
	case reflect.Complex64, reflect.Complex128:
		return unless(was.Equal(is) || cmplx.IsNaN(was.Complex()) && cmplx.IsNaN(is.Complex()))
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return unless(was.IsNil() || !is.IsNil())
	default:
		return unless(was.Equal(is))
	}
}

func unless(equal bool) *change {
	if equal {
		return nil
	}
	return changed("comes back different")
}

// equalByItsOwnRule uses a method Equal(T) bool, as time.Time and net.IP have.
func equalByItsOwnRule(was, is reflect.Value) (equal, ok bool) {
	t := was.Type()
	switch {
	case t.PkgPath() == "":
		return false, false
	case t == reflect.TypeFor[json.RawMessage](): // its spaces may go, and nil becomes null
		return true, true
	case t == reflect.TypeFor[json.Number]() && was.Len() == 0: // it is written as 0
		return true, true
	case t == reflect.TypeFor[time.Time]():
		a, _ := reflect.TypeAssert[time.Time](was)
		b, _ := reflect.TypeAssert[time.Time](is)
		return a.Equal(b), true
	}
	method := was.Addr().MethodByName("Equal")
	for _, other := range []reflect.Value{is, is.Addr()} {
		if method.IsValid() && method.Type() == reflect.FuncOf([]reflect.Type{other.Type()}, []reflect.Type{reflect.TypeFor[bool]()}, false) {
			return method.Call([]reflect.Value{other})[0].Bool(), true
		}
	}
	if cmp := was.Addr().MethodByName("Cmp"); t.PkgPath() == "math/big" && cmp.IsValid() {
		return cmp.Call([]reflect.Value{is.Addr()})[0].Int() == 0, true
	}
	return false, false
}

func (c comparison) compareFields(was, is reflect.Value) *change {
	t := was.Type()
	ownsPrivate := encodesItself(t)
	for i := range t.NumField() {
		f := t.Field(i)
		if encoding.NeedsNoKeeping(f) || ownsPrivate && !f.IsExported() {
			continue
		}
		if found := c.compare(fieldOf(was, i), fieldOf(is, i)); found != nil {
			return found.under("." + f.Name)
		}
	}
	return nil
}

func isMessage(t reflect.Type) bool {
	_, ok := reflect.PointerTo(t).MethodByName("ProtoReflect")
	return ok
}

func encodesItself(t reflect.Type) bool { return encoding.HasMarshaler(t) || isMessage(t) }

func (c comparison) compareElements(was, is reflect.Value) *change {
	if was.Len() != is.Len() {
		return changed("comes back with another length")
	}
	if was.Type().Elem() == reflect.TypeFor[byte]() {
		return unless(bytes.Equal(was.Bytes(), is.Bytes()))
	}
	for i := range was.Len() {
		if found := c.compare(was.Index(i), is.Index(i)); found != nil {
			return found.under("[…]")
		}
	}
	return nil
}

func (c comparison) compareEntries(was, is reflect.Value) *change {
	if was.Len() != is.Len() {
		return changed("comes back with another length")
	}
	for key, elem := range was.Seq2() {
		other := is.MapIndex(key)
		if !other.IsValid() { // == is stricter than this comparison, as it is with times
			other = c.find(key, is)
		}
		if !other.IsValid() {
			return changed("comes back with other keys")
		}
		if found := c.compare(addressable(elem), addressable(other)); found != nil {
			return found.under("[…]")
		}
	}
	return nil
}

func (comparison) find(wanted, in reflect.Value) reflect.Value {
	for key, elem := range in.Seq2() {
		if (comparison{}).compare(addressable(wanted), addressable(key)) == nil {
			return elem
		}
	}
	return reflect.Value{}
}

func (c comparison) comparePointers(was, is reflect.Value) *change {
	elem := was.Type().Elem()
	switch {
	case was.Pointer() == is.Pointer(), c[placeOf(was)]:
		return nil
	case was.IsNil() && isMessage(elem): // to Protobuf, nil is the empty message
		return c.compare(reflect.New(elem).Elem(), is.Elem())
	case was.IsNil():
		return changed("goes in as nil and does not come back so")
	case is.IsNil():
		return changed("comes back as nil")
	}
	c[placeOf(was)] = true
	return c.compare(was.Elem(), is.Elem())
}
