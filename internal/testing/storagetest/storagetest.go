// Package storagetest checks that a config.Storage does what its interface says.
package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/config"
)

// Run checks a kind of storage. Open returns an empty one for each prefix, all in the same place.
func Run(t *testing.T, open func(t *testing.T, prefix string) config.Storage) {
	for name, test := range map[string]func(subject){
		"Blobs": blobs, "Lists": lists, "Writers": writers, "Names": names, "Cancelled": cancelled,
	} {
		t.Run(name, func(t *testing.T) { test(subject{t, open(t, name)}) })
	}
	t.Run("Neighbours", func(t *testing.T) {
		one, other := subject{t, open(t, "near/app")}, subject{t, open(t, "near/apple")}
		other.put("name", []byte("other"))
		one.expectNames("")
		one.expectMissing("name")
		one.delete("name")
		other.expect("name", []byte("other"))
	})
}

// ExpectError fails the test unless an error has each phrase, and does not pass for a missing blob.
func ExpectError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	lacks := func(phrase string) bool { return !strings.Contains(err.Error(), phrase) }
	if err == nil || errors.Is(err, fs.ErrNotExist) || slices.ContainsFunc(phrases, lacks) {
		t.Errorf("the error is %v, and should say %q", err, phrases)
	}
}

// ExpectErrors is ExpectError for a call of each method.
func ExpectErrors(t *testing.T, storage config.Storage, phrases ...string) {
	t.Helper()
	for _, err := range callAll(t.Context(), storage, "dir/name") {
		ExpectError(t, err, phrases...)
	}
}

func callAll(ctx context.Context, storage config.Storage, name string) []error {
	_, getErr := storage.Get(ctx, name)
	_, listErr := storage.List(ctx, name+"/")
	return []error{getErr, listErr, storage.Put(ctx, name, []byte("blob")), storage.Delete(ctx, name)}
}

type subject struct {
	*testing.T
	config.Storage
}

func (s subject) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s subject) put(name string, blob []byte) { s.Helper(); s.check(s.Put(s.Context(), name, blob)) }

func (s subject) delete(name string) { s.Helper(); s.check(s.Delete(s.Context(), name)) }

func (s subject) expect(name string, want []byte) {
	s.Helper()
	got, err := s.Get(s.Context(), name)
	if err != nil || !bytes.Equal(got, want) {
		s.Errorf("%s has %d bytes, which are not the %d that were put: %v", name, len(got), len(want), err)
	}
}

func (s subject) expectMissing(name string) {
	s.Helper()
	if _, err := s.Get(s.Context(), name); !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("%s should be missing, and gives %v", name, err)
	}
}

func (s subject) expectNames(prefix string, want ...string) {
	s.Helper()
	got, err := s.List(s.Context(), prefix)
	slices.Sort(got)
	if err != nil || !slices.Equal(got, want) {
		s.Errorf("%q lists %q, and should list %q: %v", prefix, got, want, err)
	}
}

func blobs(s subject) {
	const name = "a/B.c_d-0"
	s.expectMissing(name)
	s.delete(name)
	for _, size := range []int{100, 9 << 20, 0, 1} {
		blob := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(blob) // it cannot fail
		lent := bytes.Clone(blob)
		s.put(name, lent)
		clear(lent)
		s.expect(name, blob)
		s.expectNames("", name)
	}
	s.expectMissing("a")
	s.delete(name)
	s.expectMissing(name)
	s.expectNames("")
	s.put(name, []byte("again"))
	s.expect(name, []byte("again"))
}

func lists(s subject) {
	all := []string{"a.b", "a/b/c", "a/b/d", "a/bc", "ab/c", "b", "schema"}
	for _, name := range all {
		s.put(name, []byte(name))
	}
	for _, prefix := range []string{"", "a", "a.", "a/", "a/b", "a/b/", "a/b/c", "a/b/cc", "b", "c", "c/d/", "s"} {
		s.expectNames(prefix, slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !strings.HasPrefix(name, prefix) })...)
	}
	s.delete("a/b/c")
	s.expectNames("a/", "a/b/d", "a/bc")
}

// writers share one blob, and a directory that keeps coming and going.
func writers(s subject) {
	const size = 20_000
	ctx := s.Context()
	var group errgroup.Group
	for writer := range byte(4) {
		blob, own := bytes.Repeat([]byte{writer}, size), fmt.Sprint("come/and/go/", writer)
		group.Go(func() error {
			for range 10 {
				if err := errors.Join(s.Put(ctx, "shared", blob), s.Put(ctx, own, blob)); err != nil {
					return err
				}
				shared, err := s.Get(ctx, "shared")
				if err != nil || len(shared) != size || bytes.Count(shared, shared[:1]) != size {
					return errors.Join(errors.New("a blob is not whole"), err)
				}
				listed, err := s.List(ctx, "come/")
				if !slices.Contains(listed, own) {
					return errors.Join(fmt.Errorf("%s is not in %q", own, listed), err)
				}
				if err := s.Delete(ctx, own); err != nil {
					return err
				}
			}
			return nil
		})
	}
	s.check(group.Wait())
	s.expectNames("", "shared")
}

func names(s subject) {
	for _, name := range []string{"", ".", "..", "../a", "a/../../b", "/a", "a/", "a//b", "a b", "a?b", "a*", "a~", "a%2Fb", `a\b`, "é", "a\x00"} {
		for _, err := range callAll(s.Context(), s.Storage, name) {
			ExpectError(s.T, err, "cannot name a blob")
		}
	}
	s.expectNames("")
}

func cancelled(s subject) {
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	for _, err := range callAll(ctx, s.Storage, "name") {
		if !errors.Is(err, context.Canceled) {
			s.Errorf("a call that was cancelled gave %v", err)
		}
	}
}
