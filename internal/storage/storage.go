// Package storage opens the places where checkpoints and savepoints are kept.
package storage

import (
	"fmt"
	"strings"

	"github.com/weirstream/weir/config"
)

// openers has, by scheme, the kinds of place whose packages the program imports.
var openers = map[string]func(url string) (config.Storage, error){}

// Register is called by such a package's init.
func Register(scheme string, open func(url string) (config.Storage, error)) { openers[scheme] = open }

// Open returns a place's storage, which it does not reach yet.
func Open(place config.Place) (config.Storage, error) {
	scheme, _, isURL := strings.Cut(place.URL, "://")
	switch open := openers[strings.ToLower(scheme)]; {
	case place.Storage != nil:
		return place.Storage, nil
	case !isURL:
		return Folder(place.URL), nil
	case open != nil:
		return open(place.URL)
	}
	return nil, fmt.Errorf("this program has no storage for %.20s://: give a folder, or import _ \"github.com/weirstream/weir/kstore/s3\" for s3://", scheme)
}
