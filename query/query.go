// Package query reads a running app's committed state. Any instance can be asked, and
// takes the question to those that have the answer.
package query

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/wire/argument"
	"github.com/weirstream/weir/kstore"
)

// A Client asks one instance.
type Client struct {
	// URL is that of the instance's HTTP server.
	URL string
	// Token is the one in its --http-token-file, if it has one.
	Token string
	// HTTP, if nil, is [http.DefaultClient].
	HTTP *http.Client
}

// ErrUnavailable means that a task is moving or being restored. Ask again shortly.
var ErrUnavailable = errors.New("the state is not available now")

func ask[T any](ctx context.Context, c Client, route, name string, args url.Values) (T, error) {
	address := strings.TrimRight(c.URL, "/") + "/api/v1/" + route + "/" + url.PathEscape(name) + "?" + args.Encode()
	answer, err := api.Ask[T](ctx, cmp.Or(c.HTTP, http.DefaultClient), address, c.Token, nil)
	if api.StatusOf(err) == http.StatusServiceUnavailable {
		err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return answer, err
}

// absence returns the answer that a key is not there, or nil for any other.
func absence(err error) *api.Error {
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Absent {
		return refusal
	}
	return nil
}

func encode[T any](c codec.Codec[T], value T) (string, error) {
	encoded, err := c.Append(nil, value)
	return hex.EncodeToString(encoded), err
}

func decode[T any](c codec.Codec[T], quotedHex json.RawMessage) (value T, err error) {
	encoded, err := hex.DecodeString(strings.Trim(string(quotedHex), `"`))
	if err != nil {
		return value, err
	}
	return c.Decode(encoded)
}

// Get returns a key's value, and whether it has one. A windowed aggregate's store is an
// error: use [Windows].
func Get[K, V any](ctx context.Context, c Client, store *kstore.Definition[K, V], key K, with ...Option) (value V, found bool, err error) {
	encoded, err := encode(store.Keys(), key)
	if err != nil {
		return value, false, err
	}
	args := url.Values{"key": {encoded}, "encoding": {"hex"}}
	options(with).begin(args)
	entry, err := ask[api.Entry](ctx, c, "stores", store.Name(), args)
	if absent := absence(err); absent != nil {
		options(with).note(absent.Staleness)
		return value, false, nil
	}
	if err == nil {
		options(with).note(entry.Staleness)
		value, err = decode(store.Values(), entry.Value)
	}
	return value, err == nil, err
}

// An Entry is a key of a store and its value.
type Entry[K, V any] struct {
	Key   K
	Value V
}

// All yields a store's entries in the order of their encoded keys. They are fetched a
// page at a time, so later ones may be of later commits. An error ends them.
func All[K, V any](ctx context.Context, c Client, store *kstore.Definition[K, V], with ...Option) iter.Seq2[Entry[K, V], error] {
	return scan(ctx, c, store, nil, with)
}

// Range is [All] for the keys from one up to, but not including, another.
func Range[K, V any](ctx context.Context, c Client, store *kstore.Definition[K, V], from, to K, with ...Option) iter.Seq2[Entry[K, V], error] {
	return scan(ctx, c, store, map[string]K{"from": from, "to": to}, with)
}

const pageEntries = "1000"

func scan[K, V any](ctx context.Context, c Client, store *kstore.Definition[K, V], bounds map[string]K, with options) iter.Seq2[Entry[K, V], error] {
	return func(yield func(Entry[K, V], error) bool) {
		args := url.Values{"encoding": {"hex"}, "limit": {pageEntries}}
		with.begin(args)
		for name, key := range bounds {
			encoded, err := encode(store.Keys(), key)
			args.Set(name, encoded)
			if err != nil {
				yield(Entry[K, V]{}, err)
				return
			}
		}
		for more := true; more; {
			page, err := ask[api.Page](ctx, c, "stores", store.Name(), args)
			if err != nil {
				yield(Entry[K, V]{}, err)
				return
			}
			with.note(page.Staleness)
			for _, e := range page.Entries {
				key, keyErr := decode(store.Keys(), e.Key)
				value, err := decode(store.Values(), e.Value)
				if err = errors.Join(keyErr, err); !yield(Entry[K, V]{key, value}, err) || err != nil {
					return
				}
			}
			args.Set("cursor", page.Next)
			more = page.Next != ""
		}
	}
}

// A Window is one key's result so far in a window that is still open.
type Window[V any] struct {
	Start, End int64
	Value      V
}

// Windows returns a key's open windows that start from one time up to, but not
// including, another. The store is that of a windowed aggregate. Its keys and values
// travel as JSON, whatever its codecs.
func Windows[K, V any](ctx context.Context, c Client, store *kstore.Definition[K, V], key K, from, to int64) ([]Window[V], error) {
	text, err := argument.Format(key)
	if err != nil {
		return nil, err
	}
	args := url.Values{"key": {text}, "from": {strconv.FormatInt(from, 10)}, "to": {strconv.FormatInt(to, 10)}}
	answer, err := ask[struct{ Value []Window[V] }](ctx, c, "stores", store.Name(), args)
	if absence(err) != nil {
		return nil, nil
	}
	return answer.Value, err
}

// Call runs a function that the app has added with processor.Function.
func Call[R any](ctx context.Context, c Client, function string, args url.Values) (R, error) {
	return ask[R](ctx, c, "call", function, args)
}
