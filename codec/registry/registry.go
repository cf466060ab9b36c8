// Package registry has codecs for the schema registry's wire format: a zero byte, the
// schema's ID, and then Avro or Protobuf. Its package jsonschema has the third format.
//
// The registry is asked once for each schema. While it cannot be reached, records wait
// and are tried again, and none becomes a dead letter. An ID that it does not know is that
// record's error.
package registry

import (
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/host/secrets"
	"github.com/weirstream/weir/internal/schemas/framing"
)

// Options say how to reach a registry. Its files may be renewed under a running app.
type Options struct {
	// URL may have a user and a password, which no error shows.
	URL string
	// User and PasswordFile are for basic authentication.
	User, PasswordFile string
	// TokenFile has a bearer token.
	TokenFile string
	// TLS has the files for an https URL.
	TLS config.TLS
	// ReadOnly looks a codec's schema up when it first writes, and does not register it.
	ReadOnly bool
}

// A Registry makes codecs. It connects when one is first used.
type Registry framing.Client

// Open returns a registry.
func Open(options Options) (*Registry, error) {
	client, err := framing.NewClient(framing.Options{
		URL: options.URL, User: options.User, PasswordFile: options.PasswordFile, TokenFile: options.TokenFile, ReadOnly: options.ReadOnly,
		TLS: secrets.TLSFiles{CA: options.TLS.CAFile, Cert: options.TLS.CertFile, Key: options.TLS.KeyFile},
	})
	return (*Registry)(client), err
}

func (r *Registry) client() *framing.Client { return (*framing.Client)(r) }

// RecordName stands in a subject for the full name of the Avro record or the Protobuf message,
// or for the title of the JSON Schema. So Confluent's three strategies are:
//
//	"orders-key", "orders-value"     // topic
//	registry.RecordName              // record
//	"orders-" + registry.RecordName  // topic and record
const RecordName = framing.RecordName

// A Reference is a schema that another refers to. It is registered, or looked up, before that one.
//
//	Name       string      // an Avro type's full name, the path in an import, or the URL in a $ref
//	Subject    string      // Name if empty
//	Schema     string      // its text
//	References []Reference // those that it has itself
type Reference = framing.Reference
