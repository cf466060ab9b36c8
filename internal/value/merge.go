package value

// Vetter returns a function to call with the first value of a total, or nil if there is
// no need. That value meets no merge, so a NaN would become the total, and a merge that
// refuses one would then refuse every later record. The function shows the merge such a
// value at once. A merge that has a use for infinities goes on taking them.
func Vetter[T any](merge func(T, T) T) func(T) {
	nonFinite, clone := nonFinite[T](), Cloner[T]()
	if nonFinite == nil {
		return nil
	}
	return func(v T) {
		switch {
		case !nonFinite(v):
		case clone == nil:
			merge(v, v)
		default:
			merge(clone(v), clone(v))
		}
	}
}
