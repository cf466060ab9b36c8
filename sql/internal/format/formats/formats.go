// Package formats opens a table's format by its name, and checks its options.
package formats

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/ianaindex"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/format/debezium"
	"github.com/weirstream/weir/sql/internal/format/delimited"
	"github.com/weirstream/weir/sql/internal/format/raw"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// A Definition is what a table says of the format of its keys or of its values.
type Definition struct {
	// Name is the option that names it, such as 'value.format' = 'json'.
	Name syntax.Option
	// Options may be all of the table's. It takes those that begin with [Prefix].
	Options []syntax.Option
	// Row has the fields under the names that records have for them, and At where each was declared.
	Row *types.Type
	At  []syntax.Pos
	// Zone is that of a TIMESTAMP_LTZ whose text has no offset.
	Zone *time.Location
}

// Prefix returns what begins the keys of a format's own options, such as "value.json.".
func Prefix(name syntax.Option) string {
	return strings.TrimSuffix(name.Key, "format") + name.Value + "."
}

// openers may return anything once the options have a mistake.
var openers = map[string]func(*options) format.Format{
	"json": openJSON, "csv": openCSV, "raw": openRaw, "debezium-json": openDebeziumJSON,
	"avro-confluent": openAvro, "debezium-avro-confluent": openDebeziumAvro,
}

// Names returns those of the formats.
func Names() []string { return slices.Sorted(maps.Keys(openers)) }

// Open returns a format.Plain or a format.Changelog, and contacts no registry. Each option with
// the prefix is honoured or refused. Its errors are *syntax.Error.
func Open(d Definition) (format.Format, error) {
	open := openers[d.Name.Value]
	if open == nil {
		hint := cmp.Or(syntax.Suggest(d.Name.Value, Names()), ": there are "+strings.Join(Names(), ", "))
		return nil, syntax.Errorf(d.Name.ValuePos, "the format '%s' is not supported%s", d.Name.Value, hint)
	}
	o := &options{Definition: d, prefix: Prefix(d.Name)}
	f := open(o)
	if err := o.verdict(); err != nil {
		return nil, err
	}
	return f, nil
}

// checkColumns refuses the first that a format cannot hold.
func (o *options) checkColumns(holds func(*types.Type) bool, which string) {
	for i, f := range o.Row.Fields {
		if !holds(f.Type) {
			o.fail(o.At[i], "the format %s cannot hold %s, which is %v: it takes %s", o.Name.Value, f.Name, f.Type, which)
		}
	}
}

func (o *options) json() format.JSONOptions {
	o.refuseIgnoring()
	o.only("encode.decimal-as-plain-number", true, "leave it out, as a decimal is always written as a plain number")
	return format.JSONOptions{
		Zone:      o.Zone,
		ISO:       o.choice("timestamp-format.standard", "SQL", "ISO-8601") == 1,
		OmitNulls: o.flag("encode.ignore-null-fields"),
		NullKeys:  format.NullKeys(o.choice("map-null-key.mode", "FAIL", "DROP", "LITERAL")),
		NullKey:   o.text("map-null-key.literal", "null"),
	}
}

func openJSON(o *options) format.Format {
	json := o.json()
	json.FailOnMissing = o.flag("fail-on-missing-field")
	o.flag("decode.json-parser.enabled") // which of Flink's two readers gives the same rows
	return json.Of(o.Row)
}

func openDebeziumJSON(o *options) format.Format {
	f := debezium.JSON(o.Row, o.json())
	if o.flag("schema-include") { // records are read with a schema or without, whatever it says
		return readOnly{f, fmt.Errorf("'%sschema-include' is only for reading: leave it out", o.prefix)}
	}
	return f
}

type readOnly struct {
	format.Changelog
	why error
}

func (r readOnly) CanWrite() error { return r.why }

func openRaw(o *options) format.Format {
	settings := raw.Options{LittleEndian: o.choice("endianness", "big-endian", "little-endian") == 1}
	if option, ok := o.find("charset"); ok && !strings.EqualFold(strings.Replace(option.Value, "-", "", 1), "UTF8") {
		settings.Charset, _ = ianaindex.IANA.Encoding(option.Value) // it is nil for one that is known and has no code, too
		if settings.Charset == nil {
			o.fail(option.ValuePos, "the charset '%s' is not supported: use a name such as UTF-8, UTF-16LE, ISO-8859-1 or GBK", option.Value)
		}
	}
	if len(o.Row.Fields) != 1 {
		o.fail(o.Name, "the format raw has one column, and not %d: use json or csv for several", len(o.Row.Fields))
		return nil
	}
	o.checkColumns(raw.Holds, "text, bytes, a boolean, an integer or a float")
	return settings.Of(o.Row.Fields[0])
}

func openCSV(o *options) format.Format {
	o.refuseIgnoring()
	o.only("allow-comments", false, "each record is a row, and one that is not is set aside")
	o.only("write-bigdecimal-in-scientific-notation", false, "leave it out, as a decimal is always written as a plain number")
	csv := delimited.Options{Between: o.text("array-element-delimiter", ";"), Null: o.text("null-literal", ""), Zone: o.Zone}
	csv.Separator, csv.Quote, csv.Escape = o.character("field-delimiter", ","), o.character("quote-character", `"`), o.character("escape-character", "")
	csv.Trims = o.flag("trim-spaces")
	if o.flag("disable-quote-character") {
		csv.Quote = ""
		o.refuse("quote-character", "quotes are disabled")
	}
	switch {
	case csv.Separator == csv.Quote, csv.Separator == csv.Escape, csv.Quote == csv.Escape && csv.Quote != "":
		o.fail(o.Name, "the delimiter, the quote and the escape of the format csv must differ")
	case csv.Between == "":
		o.fail(o.Name, "'%sarray-element-delimiter' is empty", o.prefix)
	case strings.ContainsAny(csv.Null, csv.Separator+csv.Quote+csv.Escape+"\r\n"):
		o.fail(o.Name, "'%snull-literal' must not have the delimiter, the quote, the escape or a line break in it", o.prefix)
	}
	o.checkColumns(delimited.Holds, "simple types, and arrays and rows of those")
	return csv.Of(o.Row)
}

// character takes one as it is, or as Java escapes it: \t or \u0001.
func (o *options) character(name, fallback string) string {
	option, ok := o.find(name)
	if !ok {
		return fallback
	}
	text := option.Value
	if unescaped, err := strconv.Unquote(`"` + text + `"`); err == nil {
		text = unescaped
	}
	if utf8.RuneCountInString(text) != 1 || text == "\n" || text == "\r" {
		o.fail(option.ValuePos, "'%s' must be one character, and not a line break", option.Key)
	}
	return text
}
