package config

import "context"

// A Storage keeps named blobs outside Kafka: checkpoints, and savepoints. Names are paths with
// slashes, of letters, digits, '.', '_' and '-'. Any goroutine may call it.
type Storage interface {
	// Put stores a blob whole or not at all, in place of any with that name. It does not keep the bytes.
	Put(ctx context.Context, name string, blob []byte) error
	// Get returns a blob, or an error that is [io/fs.ErrNotExist].
	Get(ctx context.Context, name string) ([]byte, error)
	// List returns the names that begin with a prefix, in any order. It sees every Put that has returned.
	List(ctx context.Context, prefix string) ([]string, error)
	// Delete removes a blob, if it is there.
	Delete(ctx context.Context, name string) error
}

// A Place says where blobs are kept. The zero Place is none.
type Place struct {
	// URL is a folder or, in a program that imports kstore/s3 or kstore/hbase,
	// s3://BUCKET/PREFIX or hbase://HOST:PORT/TABLE/PREFIX.
	URL string
	// Storage, if set, is used instead.
	Storage Storage
}

// Given reports whether there is a place.
func (p Place) Given() bool { return p.URL != "" || p.Storage != nil }
