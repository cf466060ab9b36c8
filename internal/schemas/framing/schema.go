package framing

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Type is a format, as the registry spells it.
type Type string

// The formats.
const (
	Avro     Type = "AVRO"
	Protobuf Type = "PROTOBUF"
	JSON     Type = "JSON"
)

// RecordName stands in a subject for the record's name. No real subject has a control character.
const RecordName = "\x00record\x00"

const (
	maxDepth      = 64
	maxReferences = 1000
)

// A Schema is a text with all that it refers to.
type Schema struct {
	Type Type
	Text string
	// Imports has each name once, and after those that it refers to.
	Imports []Import
}

// An Import is a text under the name by which another refers to it.
type Import struct{ Name, Text string }

// A Reference is a schema that another refers to.
type Reference struct {
	// Name is an Avro type's full name, the path in a Protobuf import, or the URL in a $ref.
	Name string
	// Subject is where it is registered. It is Name if empty.
	Subject string
	// Schema is its text.
	Schema string
	// References are those that it has itself.
	References []Reference
}

// A descent is a walk through references, which visits each name once.
type descent struct {
	within  []string
	imports []Import
}

// enter returns a name's import if it has been visited. Otherwise leave must follow.
func (d *descent) enter(name string) (*Import, error) {
	seen := slices.IndexFunc(d.imports, func(i Import) bool { return i.Name == name })
	switch {
	case seen >= 0:
		return &d.imports[seen], nil
	case slices.Contains(d.within, name):
		return nil, fmt.Errorf("the references form a cycle: %s, %s", strings.Join(d.within, ", "), name)
	case len(d.within) == maxDepth:
		return nil, fmt.Errorf("the references are more than %d deep", maxDepth)
	case len(d.imports)+len(d.within) == maxReferences:
		return nil, fmt.Errorf("there are more than %d references", maxReferences)
	}
	d.within = append(d.within, name)
	return nil, nil
}

func (d *descent) leave(text string) {
	last := len(d.within) - 1
	d.imports = append(d.imports, Import{d.within[last], text})
	d.within = d.within[:last]
}

// Gather returns a schema of the user's.
func Gather(t Type, text string, references []Reference) (Schema, error) {
	var d descent
	err := d.gather(references)
	return Schema{t, text, d.imports}, err
}

func (d *descent) gather(references []Reference) error {
	for _, r := range references {
		if r.Name == "" || r.Schema == "" {
			return errors.New("a reference needs a Name and a Schema")
		}
		seen, err := d.enter(r.Name)
		switch {
		case err != nil:
			return err
		case seen != nil && seen.Text != r.Schema:
			return fmt.Errorf("two references are named %s, and their schemas differ", r.Name)
		case seen != nil:
			continue
		}
		if err := d.gather(r.References); err != nil {
			return err
		}
		d.leave(r.Schema)
	}
	return nil
}

// fetch asks for the schema with an ID, whatever is remembered of it.
func (c *Client) fetch(id schemaID) (Schema, error) {
	found, err := c.get(id.path())
	switch {
	case isAbsence(err):
		return Schema{}, fmt.Errorf("the registry has no schema %d", id.number)
	case err != nil:
		return Schema{}, wait("asking the registry for schema %d: %w", id.number, err)
	}
	var d descent
	if err := c.follow(&d, id.context, found.References); err != nil {
		return Schema{}, fmt.Errorf("schema %d: %w", id.number, err)
	}
	return Schema{cmp.Or(found.Type, Avro), found.Schema, d.imports}, nil
}

// follow lets the first version that it meets of a name stand for all, as Confluent's writers do.
func (c *Client) follow(d *descent, context string, links []link) error {
	for _, l := range links {
		seen, err := d.enter(l.Name)
		if err != nil {
			return err
		}
		if seen != nil {
			continue
		}
		subject := within(context, l.Subject)
		found, err := c.get(fmt.Sprintf("%s/versions/%d?deleted=true", subjectPath(subject), l.Version))
		switch {
		case isAbsence(err), refusalIn(err).Code == invalidVersion:
			return fmt.Errorf("the registry lacks its reference %s, version %d of %s", l.Name, l.Version, subject)
		case err != nil:
			return wait("asking the registry for version %d of %s: %w", l.Version, subject, err)
		}
		if err := c.follow(d, contextOf(subject), found.References); err != nil {
			return err
		}
		d.leave(found.Schema)
	}
	return nil
}
