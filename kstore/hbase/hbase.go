// Package hbase keeps checkpoints and savepoints in Apache HBase, through its REST gateway.
//
// Importing it lets a place be hbase://HOST:PORT/TABLE/PREFIX, or hbase+https:// for TLS:
//
//	import _ "github.com/weirstream/weir/kstore/hbase"
//
// The table must exist, with the column family b:
//
//	create 'weir', 'b'
package hbase

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/storage"
)

// schemes has the gateway's for each of a place's.
var schemes = map[string]string{"hbase": "http", "hbase+https": "https"}

func init() {
	for scheme := range schemes {
		storage.Register(scheme, func(url string) (config.Storage, error) { return Open(url, nil) })
	}
}

const (
	family      = "b"
	column      = family + ":blob"
	callTimeout = 2 * time.Minute
	binaryType  = "application/octet-stream"
)

var tableName = regexp.MustCompile(`^(\w+:)?\w[\w.-]*$`)

// A table has a row for each blob. Its key is the blob's path with a tilde before each part,
// since the gateway gives a meaning to slashes, and to rows with names such as "schema".
type table struct {
	client                *http.Client
	gateway, name, prefix string
}

// Open returns the storage at hbase://HOST:PORT/TABLE/PREFIX, without connecting. The client may
// be nil. One of your own can log in, or trust another authority.
func Open(place string, client *http.Client) (config.Storage, error) {
	u, err := url.Parse(place)
	if err != nil || schemes[u.Scheme] == "" || u.Hostname() == "" || u.User != nil || u.RawQuery+u.Fragment != "" {
		return nil, errors.New("write a place in HBase as hbase://HOST:PORT/TABLE/PREFIX, with the address of its REST gateway, or begin it with hbase+https for TLS")
	}
	name, prefix, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
	t := &table{
		client: cmp.Or(client, http.DefaultClient), name: name, prefix: storage.Directory(prefix),
		gateway: schemes[u.Scheme] + "://" + net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "8080")),
	}
	if !tableName.MatchString(name) {
		return nil, fmt.Errorf("%.200q cannot name a table of HBase: write hbase://HOST:PORT/TABLE/PREFIX", name)
	}
	if err := storage.CheckPrefix(t.prefix); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *table) row(name string) string { return strings.ReplaceAll("/"+t.prefix+name, "/", "~") }

func (t *table) Put(ctx context.Context, name string, blob []byte) error {
	if err := storage.CheckBlob(name, blob); err != nil {
		return err
	}
	// A request that has failed may still be reading its body.
	_, err := t.call(ctx, http.MethodPut, t.row(name)+"/"+column, binaryType, bytes.Clone(blob))
	return err
}

func (t *table) Get(ctx context.Context, name string) ([]byte, error) {
	if err := storage.CheckName(name); err != nil {
		return nil, err
	}
	blob, err := t.call(ctx, http.MethodGet, t.row(name)+"/"+column, binaryType, nil)
	if errors.Is(err, fs.ErrNotExist) { // the gateway says the same of a table that it cannot read
		_, unreadable := t.List(ctx, name)
		return nil, cmp.Or(unreadable, err)
	}
	return blob, err
}

func (t *table) List(ctx context.Context, prefix string) (names []string, _ error) {
	if err := storage.CheckPrefix(prefix); err != nil {
		return nil, err
	}
	query := url.Values{"column": {column}, "filter": {"KeyOnlyFilter()"}}
	answer, err := t.call(ctx, http.MethodGet, t.row(prefix)+"*?"+query.Encode(), "application/json", nil)
	if err != nil {
		return nil, err
	}
	var found struct{ Row []struct{ Key []byte } }
	if err := json.Unmarshal(answer, &found); err != nil {
		return nil, fmt.Errorf("%s gave no list of rows: check that it is HBase's REST gateway: %w", t.gateway, err)
	}
	for _, row := range found.Row {
		rest, ours := strings.CutPrefix(string(row.Key), t.row(""))
		if name := strings.ReplaceAll(rest, "~", "/"); ours && storage.IsName(name) {
			names = append(names, name)
		}
	}
	return names, nil
}

func (t *table) Delete(ctx context.Context, name string) error {
	if err := storage.CheckName(name); err != nil {
		return err
	}
	_, err := t.call(ctx, http.MethodDelete, t.row(name), binaryType, nil)
	time.Sleep(time.Millisecond) // a deletion also hides what is put later in its millisecond
	return err
}

func (t *table) call(ctx context.Context, method, path, accept string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, t.gateway+"/"+t.name+"/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", accept)
	request.Header.Set("Content-Type", binaryType)
	request.Header.Set("X-XSRF-Header", "weir") // for a gateway with hbase.rest.csrf.enabled
	response, err := t.client.Do(request)
	switch {
	case errors.Is(err, context.Canceled):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("HBase's REST gateway does not answer: check its address, or start it with `hbase rest start`: %w", err)
	}
	defer response.Body.Close()
	var answer []byte
	if response.StatusCode == http.StatusOK {
		answer, err = storage.ReadBlob(response.Body, response.ContentLength)
	} else {
		err = t.refusal(response)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, request.URL, err)
	}
	return answer, nil
}

// refusal tells what it can from an answer that says little: a missing table is a 404 to a
// write, and a bare 500 to a scan.
func (t *table) refusal(response *http.Response) error {
	reads, scans := response.Request.Method == http.MethodGet, response.Request.URL.RawQuery != ""
	switch status := response.StatusCode; {
	case status == http.StatusNotFound && reads && !scans:
		return fs.ErrNotExist
	case status == http.StatusNotFound, status == http.StatusInternalServerError && scans:
		return fmt.Errorf("%s: check that HBase is up and has the table, which its shell makes with create '%s', '%s'", response.Status, t.name, family)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%s: let the gateway write, and its user read and write the table; if it wants a login, give hbase.Open a client that has one", response.Status)
	}
	text, _ := io.ReadAll(io.LimitReader(response.Body, 300)) // the status is still worth telling
	return fmt.Errorf("%s: %q", response.Status, text)
}
