package storage

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/weirstream/weir/config"
)

const callTimeout = 2 * time.Minute

// Bounded returns a storage whose calls end with their contexts, or after two minutes, even if
// those of the one inside do not: a folder's hang with its mount, and a user's own may. A call
// that is given up may still take effect.
func Bounded(inside config.Storage) config.Storage { return bounded{inside} }

type bounded struct{ inside config.Storage }

func (b bounded) Put(ctx context.Context, name string, blob []byte) error {
	blob = bytes.Clone(blob)
	_, err := await(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, b.inside.Put(ctx, name, blob) })
	return err
}

func (b bounded) Get(ctx context.Context, name string) ([]byte, error) {
	return await(ctx, func(ctx context.Context) ([]byte, error) { return b.inside.Get(ctx, name) })
}

func (b bounded) List(ctx context.Context, prefix string) ([]string, error) {
	return await(ctx, func(ctx context.Context) ([]string, error) { return b.inside.List(ctx, prefix) })
}

func (b bounded) Delete(ctx context.Context, name string) error {
	_, err := await(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, b.inside.Delete(ctx, name) })
	return err
}

func await[T any](ctx context.Context, call func(context.Context) (T, error)) (none T, _ error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = call(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, fmt.Errorf("the storage has not answered: %w", ctx.Err())
	}
}
