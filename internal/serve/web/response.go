package web

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"strconv"

	"github.com/weirstream/weir/internal/serve/spool"
)

// A response is held until it is whole. So its status is always true of it, and its length
// tells a client whose connection breaks that there was more.
type response struct {
	header http.Header
	status int
	body   *spool.File
}

// record runs a handler, and returns what it would have written. The body must be closed.
func record(spools *spool.Dir, w http.ResponseWriter, r *http.Request, handler http.Handler) (whole *response) {
	held := &response{header: w.Header(), body: spools.New()}
	defer func() {
		if whole == nil { // it panicked
			held.body.Close()
		}
	}()
	before := maps.Clone(held.header)
	handler.ServeHTTP(held, r)
	if err := held.body.Err(); err != nil {
		clear(held.header)
		maps.Copy(held.header, before)
		held.reset()
		refuse(held, err)
	}
	return held
}

func (r *response) Header() http.Header { return r.header }

func (r *response) WriteHeader(status int) { r.status = cmp.Or(r.status, status) }

func (r *response) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	return r.body.Write(p)
}

// reset drops what has been written.
func (r *response) reset() {
	r.status = 0
	r.body.Close()
}

// pieceBytes is how much of a response is in memory while a client takes it.
const pieceBytes = 16 << 10

// send breaks the connection if it cannot write all.
func (r *response) send(w http.ResponseWriter) {
	if r.body.Size() > 0 { // else the handler's stands, as for a HEAD
		r.header.Set("Content-Length", strconv.FormatInt(r.body.Size(), 10))
	}
	w.WriteHeader(cmp.Or(r.status, http.StatusOK))
	// The struct hides a ReadFrom, which would take a larger buffer of its own.
	if _, err := io.CopyBuffer(struct{ io.Writer }{w}, r.body.Reader(), make([]byte, min(r.body.Size()+1, pieceBytes))); err != nil {
		panic(http.ErrAbortHandler)
	}
}
