package sealed

import (
	"crypto/cipher"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
)

// An answer is sealed in chunks, so that neither end needs it whole in memory. Each is bound
// to its number, so none can be moved or left out. All are of chunkBytes but the last, which
// is shorter, and so an answer that is cut at any place fails to open.
const chunkBytes = 16 << 10

func numbered(chunk uint64) []byte { return binary.BigEndian.AppendUint64(nil, chunk) }

// A sealer takes an answer. One more call of seal ends it.
type sealer struct {
	cipher        cipher.AEAD
	to            io.Writer
	header        http.Header
	begun         bool
	chunks        uint64
	plain, sealed []byte
}

func (s *sealer) Header() http.Header { return s.header }

func (s *sealer) WriteHeader(status int) {
	if !s.begun {
		s.begun, s.plain = true, binary.BigEndian.AppendUint16(nil, uint16(status))
	}
}

func (s *sealer) Write(p []byte) (n int, err error) {
	s.WriteHeader(http.StatusOK)
	for n < len(p) && err == nil {
		piece := p[n:min(len(p), n+chunkBytes-len(s.plain))]
		s.plain, n = append(s.plain, piece...), n+len(piece)
		if len(s.plain) == chunkBytes {
			err = s.seal()
		}
	}
	return n, err
}

func (s *sealer) seal() error {
	s.sealed = s.cipher.Seal(s.sealed[:0], nil, s.plain, numbered(s.chunks))
	s.plain, s.chunks = s.plain[:0], s.chunks+1
	_, err := s.to.Write(s.sealed)
	return err
}

// An opener reads what a sealer wrote.
type opener struct {
	io.ReadCloser
	cipher        cipher.AEAD
	chunks        uint64
	sealed, plain []byte
	// err is what follows plain.
	err error
}

func (o *opener) Read(p []byte) (int, error) {
	if len(o.plain) == 0 && o.err == nil {
		o.err = o.open()
	}
	if len(o.plain) == 0 {
		return 0, o.err
	}
	n := copy(p, o.plain)
	o.plain = o.plain[n:]
	return n, nil
}

func (o *opener) open() error {
	if o.sealed == nil {
		o.sealed = make([]byte, chunkBytes+o.cipher.Overhead())
	}
	n, unread := io.ReadFull(o.ReadCloser, o.sealed)
	plain, err := o.cipher.Open(o.sealed[:0], nil, o.sealed[:n], numbered(o.chunks))
	switch {
	case err != nil && o.chunks == 0:
		return errUnproven
	case err != nil && unread != nil:
		return fmt.Errorf("it was cut short: %s", unread.Error()) // not wrapped, as it may be io.EOF
	case err != nil:
		return err
	}
	o.plain, o.chunks = plain, o.chunks+1
	if len(plain) < chunkBytes {
		return io.EOF
	}
	return nil
}
