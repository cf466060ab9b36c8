package value

import "reflect"

// Footprint returns about how many bytes of memory a value refers to, beyond its own. It
// costs nothing for each element of a slice of numbers.
func Footprint[T any](v *T) int {
	var s scale
	return s.behind(reflect.ValueOf(v).Elem())
}

// A scale has the places that it has counted.
type scale map[place]bool

// A map's slots are from half full to seven eighths, and it has eight at least.
const mapHeader, minSlots, slotsPerEntry = 48, 8, 2

func (s *scale) behind(v reflect.Value) (bytes int) {
	switch t := v.Type(); t.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Struct:
		for i := 0; i < v.NumField() && !isLeftAlone(t); i++ {
			bytes += s.behind(v.Field(i))
		}
	case reflect.Slice:
		return v.Cap()*int(t.Elem().Size()) + s.behindElements(v)
	case reflect.Array:
		return s.behindElements(v)
	case reflect.Map:
		if s.isNew(v) {
			return mapHeader + max(minSlots, slotsPerEntry*v.Len())*int(1+t.Key().Size()+t.Elem().Size()) + s.behindEntries(v)
		}
	case reflect.Pointer:
		if s.isNew(v) && !isLive(t.Elem()) {
			return int(t.Elem().Size()) + s.behind(v.Elem())
		}
	case reflect.Interface:
		if !v.IsNil() {
			return int(v.Elem().Type().Size()) + s.behind(v.Elem())
		}
	default:
	}
	return bytes
}

func isNumber(t reflect.Type) bool { return t.Kind() <= reflect.Complex128 }

func (s *scale) behindElements(v reflect.Value) (bytes int) {
	for i := 0; i < v.Len() && !isNumber(v.Type().Elem()); i++ {
		bytes += s.behind(v.Index(i))
	}
	return bytes
}

func (s *scale) behindEntries(v reflect.Value) (bytes int) {
	for key, elem := range v.Seq2() {
		bytes += s.behind(key) + s.behind(elem)
	}
	return bytes
}

func (s *scale) isNew(reference reflect.Value) bool {
	if reference.IsNil() || (*s)[placeOf(reference)] {
		return false
	}
	if *s == nil {
		*s = scale{}
	}
	(*s)[placeOf(reference)] = true
	return true
}
