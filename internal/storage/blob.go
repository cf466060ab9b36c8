package storage

import (
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"
)

// MaxBlob is the size of the largest blob. It keeps a stranger's file out of memory.
const MaxBlob = 256 << 20

var errTooLarge = fmt.Errorf("it is over the %d MiB that a blob may have", MaxBlob>>20)

var legal = regexp.MustCompile(`^[a-zA-Z0-9._/-]+$`)

// IsName reports whether a blob can have that name, which then cannot lead out of its place.
func IsName(name string) bool { return legal.MatchString(name) && fs.ValidPath(name) && name != "." }

// CheckName refuses what IsName does.
func CheckName(name string) error {
	if IsName(name) {
		return nil
	}
	return fmt.Errorf("%.200q cannot name a blob: use a relative path of ASCII letters, digits, '.', '_' and '-', with no . or .. in it", name)
}

// CheckPrefix refuses a prefix that no name has.
func CheckPrefix(prefix string) error {
	if IsName(prefix + "x") {
		return nil
	}
	return CheckName(prefix)
}

// CheckBlob refuses to store what could not be read back.
func CheckBlob(name string, blob []byte) error {
	if len(blob) > MaxBlob {
		return fmt.Errorf("%.200s cannot be stored: %w", name, errTooLarge)
	}
	return CheckName(name)
}

// ReadBlob reads to the end. The size is negative if it is not known.
func ReadBlob(from io.Reader, size int64) ([]byte, error) {
	if size > MaxBlob {
		return nil, errTooLarge
	}
	if size >= 0 {
		blob := make([]byte, size)
		_, err := io.ReadFull(from, blob)
		return blob, err
	}
	blob, err := io.ReadAll(io.LimitReader(from, MaxBlob+1))
	if len(blob) > MaxBlob {
		return nil, errTooLarge
	}
	return blob, err
}

// Directory returns a path as a prefix that ends with a slash, or is empty.
func Directory(path string) string { return strings.TrimPrefix(strings.Trim(path, "/")+"/", "/") }
