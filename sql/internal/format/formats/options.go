package formats

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weirstream/weir/sql/internal/syntax"
)

// options are those of one format. They remember which names have been asked for, so that any
// other is refused, and their first mistake.
type options struct {
	Definition
	prefix string
	known  []string
	err    error
}

// find returns the option with any of the names, of which the first is the usual one.
func (o *options) find(names ...string) (found syntax.Option, ok bool) {
	for _, name := range names {
		o.known = append(o.known, o.prefix+name)
	}
	for _, option := range o.Options {
		name, ours := strings.CutPrefix(option.Key, o.prefix)
		if !ours || !slices.Contains(names, name) {
			continue
		}
		if ok {
			o.fail(option, "'%s' says what '%s' does: leave one out", option.Key, found.Key)
		}
		found, ok = option, true
	}
	return found, ok
}

func (o *options) fail(at syntax.Node, message string, args ...any) {
	o.err = cmp.Or(o.err, syntax.Errorf(at, message, args...))
}

func (o *options) text(name, fallback string) string {
	if option, ok := o.find(name); ok {
		return option.Value
	}
	return fallback
}

// choice returns which of the values an option has, in any case. The first is the default.
func (o *options) choice(name string, values ...string) int {
	option, ok := o.find(name)
	if !ok {
		return 0
	}
	return o.among(option, values...)
}

func (o *options) among(option syntax.Option, values ...string) int {
	i := slices.IndexFunc(values, func(value string) bool { return strings.EqualFold(value, option.Value) })
	if i < 0 {
		o.fail(option.ValuePos, "'%s' must be '%s'", option.Key, strings.Join(values, "' or '"))
	}
	return max(i, 0)
}

func (o *options) flag(name string) bool { return o.choice(name, "false", "true") == 1 }

// only refuses a flag that is given with the other value.
func (o *options) only(name string, value bool, why string) {
	if option, ok := o.find(name); ok && (o.among(option, "false", "true") == 1) != value {
		o.fail(option, "'%s' = '%s' is not supported: %s", option.Key, option.Value, why)
	}
}

// refuse is for an option that is never honoured.
func (o *options) refuse(name, why string) {
	if option, ok := o.find(name); ok {
		o.fail(option, "'%s' is not supported: %s", option.Key, why)
	}
}

func (o *options) refuseIgnoring() {
	o.only("ignore-parse-errors", false, "leave it out, as a record that cannot be read is set aside and the rest go on; --on-error chooses otherwise")
}

// verdict puts an unknown option first, as it may be a misspelling of one that is missing.
func (o *options) verdict() error {
	for _, option := range o.Options {
		if name, ours := strings.CutPrefix(option.Key, o.prefix); ours && !slices.Contains(o.known, option.Key) {
			return syntax.Errorf(option, "the format %s has no option '%s'%s", o.Name.Value, option.Key, o.suggest(name))
		}
	}
	return o.err
}

// suggest compares names without the prefix, which would make any two look alike.
func (o *options) suggest(name string) string {
	names := make([]string, len(o.known))
	for i, key := range o.known {
		names[i] = key[len(o.prefix):]
	}
	if near := syntax.Suggest(name, names); near != "" {
		return strings.Replace(near, `"`, `"`+o.prefix, 1)
	}
	if i := slices.IndexFunc(names, func(known string) bool { return strings.HasPrefix(known, name+".") }); i >= 0 {
		return syntax.Suggest(o.known[i], o.known[i:i+1])
	}
	return ""
}
