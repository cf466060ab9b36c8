package protofile

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weirstream/weir/codec"
)

// A Fit checks the bytes of one message before they are read as another.
//
// Protobuf's bytes carry only a field's number and size. A reader that declares the field
// otherwise cuts an int64 to an int32, keeps the last of a list, or sets the value aside as
// unknown and gives zero, all with no error. Yet most values of a changed field do come
// through, and a record may not have it at all. So the two declarations are compared once, to
// find the fields in doubt, and each record is then searched for only those. With none in
// doubt, which is usual, the Fit is nil and costs nothing.
type Fit struct {
	fields map[protowire.Number]*change
}

// A change is a field as it is written and as it is read.
type change struct {
	written, read protoreflect.FieldDescriptor
	// hopeless, if set, is why no value comes through.
	hopeless string
	// single means that the reader keeps only one of what the writer may give several times.
	single bool
	inner  *Fit // for a message
}

type comparison struct {
	fits     map[[2]protoreflect.MessageDescriptor]*Fit
	doubtful bool
}

// Compare returns the Fit for reading one message as another.
func Compare(written, read protoreflect.MessageDescriptor) *Fit {
	c := comparison{fits: map[[2]protoreflect.MessageDescriptor]*Fit{}}
	fit := c.messages(written, read)
	if !c.doubtful {
		return nil
	}
	return fit
}

func (c *comparison) messages(written, read protoreflect.MessageDescriptor) *Fit {
	pair := [2]protoreflect.MessageDescriptor{written, read}
	if fit, seen := c.fits[pair]; seen || written == read {
		return fit
	}
	fit := &Fit{fields: map[protowire.Number]*change{}}
	c.fits[pair] = fit
	for i := range written.Fields().Len() {
		w := written.Fields().Get(i)
		r, namesake := read.Fields().ByNumber(w.Number()), read.Fields().ByName(w.Name())
		switch {
		case namesake != nil && namesake != r && (r == nil || written.Fields().ByName(r.Name()) != nil):
			c.doubtful = true
			fit.fields[w.Number()] = &change{written: w, read: namesake, hopeless: fmt.Sprintf("is written as number %d and read as number %d", w.Number(), namesake.Number())}
		case r != nil:
			fit.fields[w.Number()] = c.fields(w, r)
		}
	}
	return fit
}

func (c *comparison) fields(w, r protoreflect.FieldDescriptor) *change {
	ch := &change{written: w, read: r}
	ch.single = isRepeated(w) && !isRepeated(r) || oneofOf(r) != "" && oneofOf(r) != oneofOf(w)
	same := w.Kind() == r.Kind()
	switch {
	case isUnresolved(w) || isUnresolved(r):
		if !strings.HasSuffix("."+typeOf(w), "."+typeOf(r)) && !strings.HasSuffix(typeOf(r), "."+typeOf(w)) {
			ch.hopeless = ch.mismatch()
		}
		same = true
	case w.Message() != nil && r.Message() != nil && standsFor(w.Message(), r.Message()):
		ch.inner = c.messages(w.Message(), r.Message())
	case r.Message() != nil, w.Message() != nil && r.Kind() != protoreflect.BytesKind:
		ch.hopeless = ch.mismatch()
	case w.Enum() != nil && r.Enum() != nil:
		same = !isRenumbered(w.Enum(), r.Enum())
	}
	c.doubtful = c.doubtful || !same || ch.single || ch.hopeless != ""
	return ch
}

func isRepeated(f protoreflect.FieldDescriptor) bool { return f.Cardinality() == protoreflect.Repeated }

func oneofOf(f protoreflect.FieldDescriptor) protoreflect.Name {
	if oneof := f.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		return oneof.Name()
	}
	return ""
}

// isUnresolved reports whether only the name of a field's type is known.
func isUnresolved(f protoreflect.FieldDescriptor) bool {
	return f.Message() != nil && f.Message().IsPlaceholder() || f.Enum() != nil && f.Enum().IsPlaceholder()
}

func typeOf(f protoreflect.FieldDescriptor) string {
	switch {
	case f.Message() != nil:
		return strings.TrimPrefix(string(f.Message().FullName()), "*.") // which marks a relative name
	case f.Enum() != nil:
		return strings.TrimPrefix(string(f.Enum().FullName()), "*.")
	}
	return f.Kind().String()
}

// standsFor tells a message that was renamed from another in its place. A Duration has the
// fields of a Timestamp, so the well-known ones go by name alone.
func standsFor(written, read protoreflect.MessageDescriptor) bool {
	if written.Name() == read.Name() {
		return true
	}
	for i := range written.Fields().Len() {
		w := written.Fields().Get(i)
		if r := read.Fields().ByNumber(w.Number()); r == nil || r.Name() != w.Name() {
			return false
		}
	}
	return written.Fields().ByName("seconds") == nil || !isBuiltIn(written.ParentFile().Path()) && !isBuiltIn(read.ParentFile().Path())
}

func isRenumbered(written, read protoreflect.EnumDescriptor) bool {
	for i := range written.Values().Len() {
		if changesMeaning(written, read, written.Values().Get(i).Number()) {
			return true
		}
	}
	return false
}

// changesMeaning allows a value to be new or renamed, but not to be moved, or another enum's.
func changesMeaning(written, read protoreflect.EnumDescriptor, number protoreflect.EnumNumber) bool {
	value := written.Values().ByNumber(number)
	if value == nil {
		return false
	}
	if namesake := read.Values().ByName(value.Name()); namesake != nil {
		return namesake.Number() != number
	}
	return written.Name() != read.Name()
}

func (c *change) mismatch() string {
	return fmt.Sprintf("is written as %s and read as %s", typeOf(c.written), typeOf(c.read))
}

func (c *change) refuse(why string) error {
	return fmt.Errorf("the field %s %s: give it the same declaration in both, or a new name and number", c.read.FullName(), why)
}

var errTooDeep = fmt.Errorf("the message nests more than %d deep", codec.MaxJSONDepth)

// Check returns an error that names the first field that would not be read as it was written.
func (f *Fit) Check(message []byte) error { return f.check(message, 0) }

func (f *Fit) check(message []byte, depth int) error {
	if f == nil {
		return nil
	}
	if depth > codec.MaxJSONDepth {
		return errTooDeep
	}
	var taken map[protoreflect.Descriptor]*change // the places that hold one value
	for len(message) > 0 {
		number, wire, size := protowire.ConsumeField(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		_, _, tag := protowire.ConsumeTag(message)
		c, value := f.fields[number], message[tag:size]
		message = message[size:]
		if c == nil {
			continue
		}
		if err := c.check(wire, value, depth); err != nil {
			return err
		}
		if !c.single {
			continue
		}
		place := protoreflect.Descriptor(c.read)
		if oneofOf(c.read) != "" {
			place = c.read.ContainingOneof()
		}
		if first := taken[place]; first != nil && (first != c || isRepeated(c.written)) {
			return c.refuse("is one of several values that are written where only one is read")
		}
		if taken == nil {
			taken = map[protoreflect.Descriptor]*change{}
		}
		taken[place] = c
	}
	return nil
}

func (c *change) check(wire protowire.Type, value []byte, depth int) error {
	if c.hopeless != "" {
		return c.refuse(c.hopeless)
	}
	if isUnresolved(c.written) || isUnresolved(c.read) {
		return nil
	}
	want := wireOf(c.read.Kind())
	switch {
	case c.read.Message() != nil && wire == want && wire == protowire.StartGroupType:
		value, _ = protowire.ConsumeGroup(c.written.Number(), value)
		return c.inner.check(value, depth+1)
	case c.read.Message() != nil && wire == want:
		value, _ = protowire.ConsumeBytes(value)
		return c.inner.check(value, depth+1)
	case wireOf(c.written.Kind()) != want, wire != want && wire != protowire.BytesType, c.read.Message() != nil:
		return c.refuse(c.mismatch())
	case want == protowire.BytesType:
		value, _ = protowire.ConsumeBytes(value)
		if c.read.Kind() == protoreflect.StringKind && c.written.Kind() != protoreflect.StringKind && !utf8.Valid(value) {
			return c.refuse(c.mismatch() + ", and is not UTF-8")
		}
		return nil
	case wire == protowire.BytesType && !isRepeated(c.read):
		return c.refuse("is written as a list and read as one value")
	case wire == protowire.BytesType:
		value, _ = protowire.ConsumeBytes(value)
	}
	return c.checkNumbers(want, value)
}

var errNumber = errors.New("a list of numbers is cut short")

func (c *change) checkNumbers(wire protowire.Type, numbers []byte) error {
	for len(numbers) > 0 {
		bits, size := consumeNumber(wire, numbers)
		if size < 0 {
			return errNumber
		}
		numbers = numbers[size:]
		if meaning(c.written.Kind(), bits) != meaning(c.read.Kind(), bits) {
			return c.refuse(c.mismatch() + ", which would change its value")
		}
		if w, r := c.written.Enum(), c.read.Enum(); w != nil && r != nil && changesMeaning(w, r, protoreflect.EnumNumber(bits)) {
			return c.refuse(fmt.Sprintf("has the value %s, whose number means another in %s", w.Values().ByNumber(protoreflect.EnumNumber(bits)).Name(), r.FullName()))
		}
	}
	return nil
}
