// Package sealed carries questions between instances that share a token, and never sends it.
//
// Whoever may join the group can advertise a URL and be asked. So a question and its answer
// are encrypted, and each proves by opening that its sender has the token. Their keys come
// from the token, the method, the URL that was advertised, and a salt that the asker picks:
//
//   - A question opens only at the URL that it was sent to, so no member can pass one on.
//   - An answer opens only for its own question, so an old one cannot be served again.
//   - A question that is replayed reads, and changes nothing, and its answer is of no use
//     without the token. So there is no timestamp, and clocks need not agree.
//
// A question is the salt and then its body, sealed. An answer is the status, in two bytes,
// and the body, sealed in chunks. The outer status of an answer is always 200.
package sealed

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
)

const (
	saltBytes   = 32
	statusBytes = 2
	// stretching slows a member that tries guesses at a short token on what it was sent.
	stretching = 100_000
)

var errUnproven = errors.New("does not prove that it has the token: give every instance the same --http-token-file, and an --advertise URL of its own")

// A Key is made from an app's token.
type Key struct{ secret []byte }

// NewKey returns the key of an app's instances.
func NewKey(appID, token string) (*Key, error) {
	secret, err := pbkdf2.Key(sha256.New, token, []byte("weir peers 1 "+appID), stretching, sha256.Size)
	return &Key{secret}, err
}

// An exchange has the ciphers of one question and its answer.
type exchange struct{ question, answer cipher.AEAD }

func (k *Key) exchange(salt []byte, method, address string) exchange {
	cipherOf := func(part string) cipher.AEAD {
		mac := hmac.New(sha256.New, k.secret)
		_, _ = fmt.Fprintf(mac, "%s %x %s %s", part, salt, method, address)
		block, _ := aes.NewCipher(mac.Sum(nil)) // these fail only on a key of another size
		aead, _ := cipher.NewGCMWithRandomNonce(block)
		return aead
	}
	return exchange{cipherOf("question"), cipherOf("answer")}
}

// Transport returns a transport for questions, which must have a body. It fails unless an
// answer comes from a [Key.Handler] with the same key.
func (k *Key) Transport(next http.RoundTripper) http.RoundTripper { return transport{k, next} }

type transport struct {
	key  *Key
	next http.RoundTripper
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	question, err := io.ReadAll(r.Body)
	if err = errors.Join(err, r.Body.Close()); err != nil {
		return nil, err
	}
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // it never fails
	e := t.key.exchange(salt, r.Method, r.URL.String())
	outer, err := http.NewRequestWithContext(r.Context(), r.Method, r.URL.String(), bytes.NewReader(e.question.Seal(salt, nil, question, nil)))
	if err != nil {
		return nil, err
	}
	outer.Header = r.Header
	response, err := t.next.RoundTrip(outer)
	if err != nil {
		return nil, err
	}
	var status [statusBytes]byte
	answer := &opener{cipher: e.answer, ReadCloser: response.Body}
	if _, err := io.ReadFull(answer, status[:]); err != nil {
		_ = answer.Close()
		return nil, fmt.Errorf("it answers with %d, and %w", response.StatusCode, err)
	}
	code := int(binary.BigEndian.Uint16(status[:]))
	return &http.Response{StatusCode: code, Status: http.StatusText(code), Body: answer, Request: r}, nil
}

// Handler opens the questions that were sealed for an advertised URL, and seals the answers.
func (k *Key) Handler(advertised string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		salt := body[:min(len(body), saltBytes)]
		e := k.exchange(salt, r.Method, advertised+r.URL.RequestURI())
		question, openErr := e.question.Open(nil, nil, body[len(salt):], nil)
		if err != nil || openErr != nil {
			http.Error(w, "the request is not sealed for this instance with its token", http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		opened, answer := r.Clone(r.Context()), &sealer{cipher: e.answer, to: w, header: http.Header{}}
		opened.Body = io.NopCloser(bytes.NewReader(question))
		next.ServeHTTP(answer, opened)
		answer.WriteHeader(http.StatusOK)
		_ = answer.seal() // the caller has gone
	})
}
