package secrets

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
)

// Other programs renew these files while the app runs, and seldom in one step: a file is
// empty for a moment, or a certificate is new before its key is. So files are read for each
// use, and while they cannot be used, what they last held is. That is kept for the process,
// since a running app makes new clients too.
var kept sync.Map // of *renewal, by source

type source struct{ kind, path, keyPath string }

type renewal[T any] struct {
	mu sync.Mutex
	// value was made from texts, unless they are nil.
	texts [][]byte
	value T
	// fault is the last that was logged.
	fault string
}

// renewed returns what some files hold, which is the same value until they change.
func renewed[T any](log *slog.Logger, from source, parse func(texts [][]byte) (T, error)) (T, error) {
	found, _ := kept.LoadOrStore(from, new(renewal[T]))
	r := found.(*renewal[T])
	r.mu.Lock()
	defer r.mu.Unlock()
	switch err := r.load(from, parse); {
	case err == nil:
		r.fault = ""
	case r.texts == nil:
		return r.value, err
	case err.Error() != r.fault:
		r.fault = err.Error()
		cmp.Or(log, slog.Default()).Warn("going on with the last "+from.kind+" until its file is mended", "error", err)
	}
	return r.value, nil
}

func (r *renewal[T]) load(from source, parse func([][]byte) (T, error)) error {
	var texts [][]byte
	for _, path := range []string{from.path, cmp.Or(from.keyPath, from.path)} {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		// PEM's readers pass over a last block that has no end, and a chain would lose it.
		if r.texts != nil && bytes.Count(text, []byte("-----BEGIN ")) > bytes.Count(text, []byte("-----END ")) && !slices.ContainsFunc(r.texts, sameAs(text)) {
			return fmt.Errorf("%s is cut short", path)
		}
		texts = append(texts, text)
	}
	if slices.EqualFunc(texts, r.texts, bytes.Equal) {
		return nil
	}
	value, err := parse(texts)
	if err == nil {
		r.texts, r.value = texts, value
	}
	return err
}

func sameAs(text []byte) func([]byte) bool {
	return func(other []byte) bool { return bytes.Equal(text, other) }
}
