package jsonschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/weirstream/weir/internal/schemas/framing"
)

const (
	root = "registry:///(schema)"
	// The validator reckons with exact fractions, so a short number could cost it much.
	maxDigits = 1000
)

// compile takes nil for Go's regular expressions.
func compile(schema framing.Schema, regexps validator.RegexpEngine) (*validator.Schema, error) {
	compiler := validator.NewCompiler()
	compiler.DefaultDraft(validator.Draft7)
	compiler.UseRegexpEngine(regexps)
	compiler.UseLoader(loader(schema))
	compiled, err := compiler.Compile(root)
	if err != nil {
		return nil, fmt.Errorf("the JSON Schema cannot be used: %w", err)
	}
	loader(schema).restoreDefaults(compiled)
	return compiled, nil
}

// lenientRegexp lets anything match a writer's pattern that Go cannot run, such as one that
// looks ahead. The value is no less exact for that.
func lenientRegexp(pattern string) (validator.Regexp, error) {
	if compiled, err := regexp.Compile(pattern); err == nil {
		return compiled, nil
	}
	return regexp.Compile("")
}

// A loader replaces the validator's own, which would open files.
type loader framing.Schema

// Load gets a URL that is already resolved against an $id, so it takes the longest name that ends it.
func (l loader) Load(url string) (any, error) {
	if url == root {
		return parse([]byte(l.Text))
	}
	var best framing.Import
	for _, imported := range l.Imports {
		name := strings.TrimLeft(strings.TrimSuffix(imported.Name, "#"), "./")
		if (url == name || strings.HasSuffix(url, "/"+name)) && len(name) > len(best.Name) {
			best = framing.Import{Name: name, Text: imported.Text}
		}
	}
	if best.Name == "" {
		return nil, errors.New("the schema has no reference of that name, and nothing else is fetched")
	}
	return parse([]byte(best.Text))
}

func parse(text []byte) (any, error) {
	document, err := validator.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	return document, checkNumbers(document)
}

func checkNumbers(document any) error {
	switch document := document.(type) {
	case json.Number:
		_, exponent, scaled := strings.Cut(strings.ToLower(string(document)), "e")
		power, err := strconv.Atoi(exponent)
		if len(document) > maxDigits || scaled && (err != nil || power > maxDigits || power < -maxDigits) {
			return faultf("is a number of more than %d digits", maxDigits)
		}
	case []any:
		for i, item := range document {
			if err := checkNumbers(item); err != nil {
				return under(strconv.Itoa(i), err)
			}
		}
	case map[string]any:
		for name, property := range document {
			if err := checkNumbers(property); err != nil {
				return under(name, err)
			}
		}
	}
	return nil
}

func validate(schema *validator.Schema, document any, excused excuse) error {
	err := violation(schema, document, excused)
	if err == nil {
		return nil
	}
	_, reasons, _ := strings.Cut(err.Error(), "\n") // the first line has only the root's URL
	return fmt.Errorf("the value does not satisfy the JSON Schema: %.1000s", strings.Join(strings.Fields(strings.TrimPrefix(reasons, "- ")), " "))
}

// An excuse says which failures do not count. Nil excuses none.
type excuse func(*validator.ValidationError) bool

func violation(schema *validator.Schema, document any, excused excuse) error {
	err := schema.Validate(document)
	if invalid, ok := errors.AsType[*validator.ValidationError](err); ok && excused != nil && excused.covers(invalid) {
		return nil
	}
	return err
}

func (e excuse) covers(invalid *validator.ValidationError) bool {
	switch invalid.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		return slices.ContainsFunc(invalid.Causes, e.covers)
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		return len(invalid.Causes) > 0 && !slices.ContainsFunc(invalid.Causes, func(cause *validator.ValidationError) bool { return !e.covers(cause) })
	}
	return e(invalid)
}

// isAddition excuses a property that the schema does not know.
func isAddition(invalid *validator.ValidationError) bool {
	switch invalid.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		return true
	case *kind.FalseSchema:
		return strings.HasSuffix(invalid.SchemaURL, "/unevaluatedProperties")
	}
	return false
}

// declarations are schemas that may speak of one place in a value.
type declarations []*validator.Schema

// all adds the schemas that these are made of.
func (d declarations) all() declarations { return declarations(nil).with(branchesOf, d...) }

func branchesOf(s *validator.Schema) declarations {
	return slices.Concat(declarations{s.Then, s.Else}, s.AnyOf, s.OneOf)
}

func (d declarations) with(branches func(*validator.Schema) declarations, schemas ...*validator.Schema) declarations {
	for _, s := range schemas {
		if s != nil && !slices.Contains(d, s) {
			d = append(d, s).with(branches, s.Ref).with(branches, s.AllOf...).with(branches, branches(s)...)
		}
	}
	return d
}

func (d declarations) property(name string) (found declarations) {
	for _, s := range d {
		property, declared := s.Properties[name]
		if !declared {
			property, _ = s.AdditionalProperties.(*validator.Schema)
		}
		found = append(found, property)
	}
	return found
}

func (d declarations) item(i int) (found declarations) {
	for _, s := range d {
		each, _ := s.Items.(*validator.Schema)
		tuple, _ := s.Items.([]*validator.Schema)
		if s.PrefixItems != nil {
			tuple = s.PrefixItems
		}
		if i < len(tuple) {
			found = append(found, tuple[i])
			continue
		}
		found = append(found, each, s.Items2020)
	}
	return found
}

// declares reports whether there is a property that a field of Go's takes, in any case.
func (d declarations) declares(field string) bool {
	for _, s := range d {
		for name := range s.Properties {
			if strings.EqualFold(name, field) {
				return true
			}
		}
	}
	return false
}
