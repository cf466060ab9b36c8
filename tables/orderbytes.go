package tables

// Append writes bytes that sort as the order has the rows, and that begin no other row's.
func (o Order[K, V]) Append(dst []byte, key K, row V) ([]byte, error) { return o.append(dst, key, row) }

// String describes the order, as in "descending integers".
func (o Order[K, V]) String() string { return o.meaning }
