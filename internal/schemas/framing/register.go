package framing

import (
	"cmp"
	"fmt"
)

// A registration finds the IDs of a schema and of its references, and registers those that
// have none. It asks only about their own subjects, as a user may have rights on no other.
type registration struct {
	client *Client
	format Type
	links  map[string]link // by name
}

// idOf takes references that Gather has passed. It fails for no record's fault.
func (c *Client) idOf(format Type, subject, text string, references []Reference) (int32, error) {
	r := registration{c, format, map[string]link{}}
	found, err := r.enter(subject, text, references, false)
	if err != nil {
		return 0, wait("%w", err)
	}
	c.memory.noteGiven(schemaID{contextOf(subject), *found.ID})
	return *found.ID, nil
}

// LookOnly has no codec of this one's registry register a schema, until the result is called.
func (c *Codec[T]) LookOnly() (end func()) {
	c.client.lookers.Add(1)
	return func() { c.client.lookers.Add(-1) }
}

func (r registration) enter(subject, text string, references []Reference, needsVersion bool) (document, error) {
	schema := document{Schema: text}
	if r.format != Avro { // the oldest registries know no other, nor the field
		schema.Type = r.format
	}
	for _, reference := range references {
		l, err := r.linkTo(contextOf(subject), reference)
		if err != nil {
			return document{}, err
		}
		schema.References = append(schema.References, l)
	}
	found, err := r.client.post(subjectPath(subject), schema)
	// A user who may write to a subject need not be allowed to read it.
	if !r.client.options.ReadOnly && r.client.lookers.Load() == 0 && (isAbsence(err) || refusalIn(err).isDenial()) {
		found, err = r.client.post(subjectPath(subject)+"/versions", schema)
		if err == nil && needsVersion && found.Version == 0 {
			found, err = r.client.post(subjectPath(subject), schema)
		}
	}
	if err != nil {
		return found, fmt.Errorf("the schema registry gives no ID for the schema of %s: %w%s", subject, err, r.fixFor(err))
	}
	return found, nil
}

func (r registration) linkTo(context string, reference Reference) (link, error) {
	if l, done := r.links[reference.Name]; done {
		return l, nil
	}
	subject := cmp.Or(reference.Subject, reference.Name)
	found, err := r.enter(within(context, subject), reference.Schema, reference.References, true)
	r.links[reference.Name] = link{reference.Name, subject, found.Version}
	return r.links[reference.Name], err
}

func (r registration) fixFor(err error) string {
	switch code := refusalIn(err).Code; {
	case isAbsence(err) && r.client.options.ReadOnly:
		return ": register this very schema there, or unset ReadOnly"
	case code == incompatible, code == incompatibleSchema:
		return ": make the schema compatible with the subject's earlier ones, change the subject's compatibility level, or use another subject"
	case code == invalidSchema:
		return ": mend the schema, and give a Reference for all that it refers to"
	case code == notPermitted:
		return ": put the subject in READWRITE mode, or use a schema that it has"
	}
	return ""
}
