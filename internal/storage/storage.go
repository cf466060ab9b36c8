// Package storage opens the places where checkpoints and savepoints are kept, and has the
// rules that every kind of place shares.
package storage

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/weirstream/weir/config"
)

// openers has, by scheme, the kinds of place whose packages the program imports.
var openers = map[string]func(url string) (config.Storage, error){}

// packages has the one that registers each of Weir's own schemes.
var packages = map[string]string{"s3": "s3", "hbase": "hbase", "hbase+https": "hbase"}

// Register is called by such a package's init.
func Register(scheme string, open func(url string) (config.Storage, error)) { openers[scheme] = open }

// A mistyped URL, such as s3:/bucket, must not pass for a folder.
var schemed = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+]*):(//)?`)

// Open returns a place's storage, which it does not reach yet. Its errors do not quote the
// URL, which may have a password.
func Open(place config.Place) (config.Storage, error) {
	match := schemed.FindStringSubmatch(place.URL)
	switch {
	case place.Storage != nil:
		return place.Storage, nil
	case place.URL == "":
		return nil, errors.New("no place is given: give a folder or s3://BUCKET/PREFIX")
	case match == nil:
		return Folder(place.URL), nil
	}
	scheme := strings.ToLower(match[1])
	switch {
	case match[2] == "":
		return nil, fmt.Errorf("a place that begins with %.20s: is unclear: write // after the colon of a URL, or ./ before a folder", scheme)
	case openers[scheme] != nil:
		return openers[scheme](place.URL)
	case packages[scheme] != "":
		return nil, fmt.Errorf(`this program has no storage for %s://: add import _ "github.com/weirstream/weir/kstore/%s"`, scheme, packages[scheme])
	case strings.HasPrefix(scheme, "redis"):
		return nil, errors.New("a Redis keeps only checkpoints, and is given with --redis")
	}
	return nil, fmt.Errorf("there is no storage for %.20s://: give a folder's path or s3://BUCKET/PREFIX", scheme)
}
