package avrobind

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/twmb/avro"
)

// A Schema is a parsed schema. It never changes.
type Schema struct {
	library     *avro.Schema
	root        *node
	fingerprint string
}

// Parse parses a schema, after the texts of those that it refers to, dependencies first.
func Parse(text string, references ...string) (*Schema, error) {
	return parse(newMender(), text, references)
}

// ParseWriter is [Parse] for another's schema. It drops the defaults, which only a reader's
// schema needs, and which a writer need not have checked.
func ParseWriter(text string, references ...string) (*Schema, error) {
	mender := newMender()
	mender.dropsDefaults = true
	return parse(mender, text, references)
}

func parse(mender *mender, text string, references []string) (*Schema, error) {
	var (
		s     Schema
		cache avro.SchemaCache
		err   error
	)
	named := namedTypes{}
	for _, text := range slices.Concat(references, []string{text}) {
		s.library, err = cache.Parse(mender.mend(text), avro.WithLaxNames(nil)) // no name is in the bytes
		if err == nil {
			s.root, err = named.link(s.library.Root(), "")
		}
		if err != nil {
			return nil, fmt.Errorf("the Avro schema cannot be used: %w", err)
		}
	}
	hash := sha256.New()
	s.root.describe(hash, map[*node]bool{})
	s.fingerprint = hex.EncodeToString(hash.Sum(nil))
	return &s, nil
}

// Name returns the full name of the top-level type, or "" if it is not a named type.
func (s *Schema) Name() string { return s.root.name }

// Fingerprint is the same for schemas that have the same names, types and logical types.
// Docs, aliases, defaults, other properties and spacing do not count.
func (s *Schema) Fingerprint() string { return s.fingerprint }

// Library returns the schema as the library has it.
func (s *Schema) Library() *avro.Schema { return s.library }

type kind int

const (
	nullKind kind = iota
	booleanKind
	intKind
	longKind
	floatKind
	doubleKind
	bytesKind
	stringKind
	enumKind
	fixedKind
	arrayKind
	mapKind
	recordKind
	unionKind
)

var kindNames = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string", "enum", "fixed", "array", "map", "record", "union"}

// A node is one type of a schema. References are resolved, so a recursive schema is a
// cycle, and every cycle passes through a record.
type node struct {
	kind             kind
	name             string // the full name of a record, an enum or a fixed
	aliases          []string
	logical          string // empty if it is unknown or misplaced, as Avro then ignores it
	invalidDecimal   bool   // so its bytes are no text, though they have no logical type
	precision, scale int
	size             int
	symbols          []string
	fallback         string // the default symbol
	element          *node  // of an array or a map
	branches         []*node
	fields           []field
}

type field struct {
	*avro.SchemaField
	node *node
}

func (n *node) isScalar() bool  { return booleanKind <= n.kind && n.kind <= fixedKind }
func (n *node) isInteger() bool { return n.kind == intKind || n.kind == longKind }
func (n *node) isFloat() bool   { return n.kind == floatKind || n.kind == doubleKind }
func (n *node) isDecimal() bool { return n.logical == "decimal" || n.logical == "big-decimal" }

// label names a branch of a union.
func (n *node) label() string {
	if n.name == "" && n.logical != "" {
		return kindNames[n.kind] + "." + n.logical
	}
	return cmp.Or(n.name, kindNames[n.kind])
}

func (n *node) String() string {
	switch {
	case n.kind == unionKind:
		return fmt.Sprint("union ", n.branches)
	case n.logical == "decimal":
		return fmt.Sprintf("decimal(%d,%d)", n.precision, n.scale)
	case n.invalidDecimal:
		return kindNames[n.kind] + " of an invalid decimal"
	case n.kind == fixedKind && n.logical == "":
		return fmt.Sprintf("fixed(%d) %s", n.size, n.name)
	}
	return cmp.Or(n.logical, strings.TrimSpace(kindNames[n.kind]+" "+n.name))
}

func (n *node) describe(w io.Writer, seen map[*node]bool) {
	if seen[n] {
		fmt.Fprintf(w, "(%q)", n.name)
		return
	}
	seen[n] = true
	fmt.Fprintf(w, "(%s %q %q %d %d %d %q", kindNames[n.kind], n.name, n.logical, n.precision, n.scale, n.size, n.symbols)
	if n.element != nil {
		n.element.describe(w, seen)
	}
	for _, branch := range n.branches {
		branch.describe(w, seen)
	}
	for _, f := range n.fields {
		fmt.Fprintf(w, " %q", f.Name)
		f.node.describe(w, seen)
	}
	fmt.Fprint(w, ")")
}

func fullName(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func splitName(full string) (namespace, name string) {
	dot := strings.LastIndexByte(full, '.')
	return full[:max(dot, 0)], full[dot+1:]
}

type namedTypes map[string]*node

// link turns the library's tree, whose references are names, into nodes.
func (named namedTypes) link(s *avro.SchemaNode, namespace string) (_ *node, err error) {
	n := &node{kind: kind(slices.Index(kindNames, s.Type))}
	switch {
	case s.Type == "error" && s.Name != "":
		n.kind = recordKind
	case n.kind < 0, isNamedAs(n.kind, s):
		return named.find(namespace, s.Type)
	case s.Props[wrapperProperty] != nil && len(s.Fields) == 1:
		return named.link(&s.Fields[0].Type, namespace)
	}
	if n.kind == recordKind || n.kind == enumKind || n.kind == fixedKind {
		n.name, n.aliases = fullName(s.Namespace, s.Name), s.Aliases
		if known := named[n.name]; known != nil { // the library copies in what a reference defines
			return known, nil
		}
		named[n.name] = n
		namespace, _ = splitName(n.name)
	}
	switch n.kind {
	case arrayKind:
		n.element, err = named.link(s.Items, namespace)
	case mapKind:
		n.element, err = named.link(s.Values, namespace)
	case unionKind:
		n.branches = make([]*node, len(s.Branches))
		for i := 0; i < len(s.Branches) && err == nil; i++ {
			n.branches[i], err = named.link(&s.Branches[i], namespace)
		}
	case recordKind:
		n.fields = make([]field, len(s.Fields))
		for i := 0; i < len(s.Fields) && err == nil; i++ {
			n.fields[i].SchemaField = &s.Fields[i]
			n.fields[i].node, err = named.link(&s.Fields[i].Type, namespace)
		}
	case enumKind:
		n.symbols, n.fallback = s.Symbols, s.EnumDefault
	default:
		err = n.takeAttributes(s)
	}
	return n, err
}

// isNamedAs tells a reference to a type with a kind's name, such as a record "map", from that kind.
func isNamedAs(k kind, s *avro.SchemaNode) bool {
	return k >= enumKind && s.Name == "" && s.Items == nil && s.Values == nil && s.Branches == nil
}

func (named namedTypes) find(namespace, name string) (*node, error) {
	n := cmp.Or(named[fullName(namespace, name)], named[name])
	if n == nil {
		return nil, fmt.Errorf("the type %s is used before it is defined", name)
	}
	return n, nil
}

func (n *node) takeAttributes(s *avro.SchemaNode) error {
	if n.kind == fixedKind {
		n.size = s.Size
	}
	n.invalidDecimal = s.Props[invalidProperty] != nil
	if n.carries(s.LogicalType) {
		n.logical = s.LogicalType
	}
	if n.logical == "decimal" {
		claimed, _ := s.Props[precisionProperty].(int64)
		n.precision, n.scale = max(s.Precision, int(claimed)), s.Scale
	}
	if n.scale > maxScale {
		return fmt.Errorf("a decimal has a scale of %d, and the most is %d", n.scale, maxScale)
	}
	return nil
}

func (n *node) carries(logical string) bool {
	switch logical {
	case "decimal":
		return n.kind == bytesKind || n.kind == fixedKind
	case "big-decimal":
		return n.kind == bytesKind
	case "uuid":
		return n.kind == stringKind || n.size == 16
	case "duration":
		return n.size == 12
	case "date", "time-millis":
		return n.kind == intKind
	}
	return n.kind == longKind && units[logical].measure != noMeasure
}
