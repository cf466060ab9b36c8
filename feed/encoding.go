package feed

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	replacement = "\ufffd"
	// invalidByte is in no UTF-8, so a line that is given one is a bad row.
	invalidByte = 0xff
)

// CheckEncoding reports whether name can be a [Source]'s Encoding.
func CheckEncoding(name string) error {
	_, err := lookUpEncoding(name)
	return err
}

func lookUpEncoding(name string) (encoding.Encoding, error) {
	if name == "" || strings.HasSuffix(strings.ToLower(name), "ascii") { // which the web takes for windows-1252
		return unicode.UTF8, nil
	}
	found, err := htmlindex.Get(name)
	if err != nil || found == encoding.Replacement {
		return nil, fmt.Errorf("unknown encoding %q: use a name such as windows-1252, utf-16le or shift_jis", name)
	}
	return found, nil
}

// decode returns a file's text, which is valid UTF-8 just where the file is valid, and the
// name of the file's encoding. A byte order mark stays, for the lineReader to drop.
func decode(source Source) (text io.Reader, name string, err error) {
	charset, err := lookUpEncoding(source.Encoding)
	if err != nil {
		return nil, "", err
	}
	plain, first, err := peek(source.Reader)
	if err == nil && bytes.HasPrefix(first, []byte("\x1f\x8b")) {
		if plain, err = gzip.NewReader(plain); err == nil {
			plain, first, err = peek(plain)
		}
	}
	if err != nil {
		return nil, "", err
	}
	for marked, mark := range map[string]string{"utf-8": "\xef\xbb\xbf", "utf-16le": "\xff\xfe", "utf-16be": "\xfe\xff"} {
		if bytes.HasPrefix(first, []byte(mark)) {
			charset, _ = htmlindex.Get(marked)
		}
	}
	if charset == unicode.UTF8 {
		return plain, "UTF-8", nil
	}
	genuine, _ := charset.NewEncoder().Bytes([]byte(replacement)) // most encodings have none
	name, err = htmlindex.Name(charset)
	return transform.NewReader(plain, strictDecoder{charset.NewDecoder(), genuine}), name, err
}

// peek returns a reader's first bytes, and a reader that still has them.
func peek(r io.Reader) (whole io.Reader, first []byte, err error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	first, err = buffered.Peek(2)
	if string(first) == "\xef\xbb" { // else a stream's first short line would wait for more
		first, err = buffered.Peek(3)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buffered, first, err
}

// A strictDecoder writes invalidByte for invalid input. The library's decoders write U+FFFD,
// with no error, so each is given room for just that much, to see which bytes it came from.
type strictDecoder struct {
	transform.Transformer
	// genuine is U+FFFD in the file's encoding, or empty.
	genuine []byte
}

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	for room := len(replacement); nDst+utf8.UTFMax <= len(dst); {
		wrote, read, err := d.Transformer.Transform(dst[nDst:nDst+room], src[nSrc:], atEOF)
		if string(dst[nDst:nDst+wrote]) == replacement && !bytes.Equal(src[nSrc:nSrc+read], d.genuine) {
			dst[nDst], wrote = invalidByte, 1
		}
		nDst, nSrc, room = nDst+wrote, nSrc+read, len(replacement)
		if !errors.Is(err, transform.ErrShortDst) {
			return nDst, nSrc, err
		}
		if wrote == 0 {
			room = utf8.UTFMax
		}
	}
	return nDst, nSrc, transform.ErrShortDst
}
