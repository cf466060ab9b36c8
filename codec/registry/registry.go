// Package registry has codecs for the schema registry's wire format: a zero byte, the
// schema's ID, and then Avro or Protobuf.
//
// The registry is asked once for each schema. While it cannot be reached, records wait
// and are tried again, and none becomes a dead letter.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/host/secrets"
	"github.com/weirstream/weir/internal/task/retryable"
)

// A task waits for the registry this long at a time.
const timeout = 3 * time.Second

// Options say how to reach a registry.
type Options struct {
	URL string
	// User and PasswordFile are for basic authentication.
	User, PasswordFile string
	// TLS has the files for an https URL.
	TLS config.TLS
	// ReadOnly looks a codec's schema up when it first writes, and does not register it.
	ReadOnly bool
}

// A Registry makes codecs. It connects when one is first used.
type Registry struct {
	client   *sr.Client
	readOnly bool
}

// Open returns a registry.
func Open(options Options) (*Registry, error) {
	files := secrets.TLSFiles{CA: options.TLS.CAFile, Cert: options.TLS.CertFile, Key: options.TLS.KeyFile}
	if _, err := files.Config(); err != nil {
		return nil, err
	}
	with := []sr.ClientOpt{sr.URLs(options.URL), sr.HTTPClient(&http.Client{Transport: &secrets.Transport{Files: files, Base: &http.Transport{Proxy: http.ProxyFromEnvironment}}})}
	if options.PasswordFile != "" {
		if _, err := secrets.Password(nil, options.PasswordFile); err != nil {
			return nil, err
		}
		with = append(with, sr.PreReq(func(r *http.Request) error {
			password, err := secrets.Password(nil, options.PasswordFile)
			r.SetBasicAuth(options.User, password)
			return err
		}))
	}
	client, err := sr.NewClient(with...)
	return &Registry{client: client, readOnly: options.ReadOnly}, err
}

// idOf fails for no record's fault, so any failure holds the partition.
func (r *Registry) idOf(subject string, schema sr.Schema) (int, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	ask := r.client.CreateSchema
	if r.readOnly {
		ask = r.client.LookupSchema
	}
	found, err := ask(ctx, subject, schema)
	if err != nil {
		return 0, retryable.Error{Err: fmt.Errorf("the schema registry gives no ID for the schema of %s: %w", subject, err)}
	}
	return found.ID, nil
}

func (r *Registry) schemaOf(id int) (sr.Schema, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	schema, err := r.client.SchemaByID(ctx, id)
	if refusal, ok := errors.AsType[*sr.ResponseError](err); ok && refusal.ErrorCode == sr.ErrSchemaNotFound.Code {
		return schema, fmt.Errorf("the registry has no schema %d", id)
	}
	if err != nil {
		return schema, retryable.Error{Err: fmt.Errorf("asking the registry for schema %d: %w", id, err)}
	}
	return schema, nil
}
