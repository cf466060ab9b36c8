// Package framing is what the schema registry's codecs share: the client, the five bytes
// that name a schema before each value, and the rules for who waits and who fails.
//
// An error is a record's only if the registry has said something about that record's
// schema: that there is none, or what it is. Everything else, from a timeout to a proxy's
// page to a refusal of our own schema, would fail the next record too. So it is a
// retryable.Error, which holds the partition while the engine backs off.
package framing

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/weirstream/weir/internal/host/secrets"
	"github.com/weirstream/weir/internal/task/retryable"
)

const (
	// A task waits for the registry this long at a time. The request goes on without it, so
	// that a slow registry's answer is there for the next attempt.
	patience       = 3 * time.Second
	requestTimeout = 15 * time.Second

	maxConnections = 8
	maxAnswer      = 16 << 20
	mediaType      = "application/vnd.schemaregistry.v1+json"
)

// The registry's error codes.
const (
	incompatible       = 409
	noSubject          = 40401
	noVersion          = 40402
	noSchema           = 40403
	incompatibleSchema = 40901
	invalidSchema      = 42201
	invalidVersion     = 42202
	notPermitted       = 42205
)

// Options are those of package registry, and a Token that is given in place of its file.
type Options struct {
	URL, User, PasswordFile, TokenFile string
	Token                              string
	TLS                                secrets.TLSFiles
	ReadOnly                           bool
}

// A Client asks one registry.
type Client struct {
	options  Options
	base     string        // has no credentials, so errors may show it
	login    *url.Userinfo // from the URL
	http     *http.Client
	patience time.Duration
	flights  singleflight.Group
	memory   memory
	// lookers counts those who have asked that nothing be registered.
	lookers atomic.Int32
}

// NewClient checks the options, and makes no request.
func NewClient(options Options) (*Client, error) {
	address := options.URL
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	// The parser's error would quote a password, and so might any other if a part of one passed for the path.
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" || strings.Contains(base.Path, "@") || base.RawQuery+base.Fragment != "" {
		return nil, errors.New("the schema registry's URL must be like https://host:8081, with any user and password in it percent-encoded")
	}
	login := base.User
	base.User = nil
	if options.TokenFile+options.Token != "" && (options.PasswordFile != "" || login != nil) {
		return nil, errors.New("the schema registry has both a token and a password: give one")
	}
	if _, err := options.TLS.Config(); err != nil {
		return nil, err
	}
	if file := cmp.Or(options.TokenFile, options.PasswordFile); file != "" {
		if _, err := secrets.Password(nil, file); err != nil {
			return nil, err
		}
	}
	transport := &secrets.Transport{Files: options.TLS, Base: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxConnsPerHost: maxConnections, IdleConnTimeout: time.Minute}}
	return &Client{
		options: options, base: strings.TrimRight(base.String(), "/"), login: login,
		http: &http.Client{Transport: transport, Timeout: requestTimeout}, patience: patience, memory: memory{now: time.Now},
	}, nil
}

// share runs work once for all who ask with one key meanwhile. They may stop waiting, so
// work must itself keep what it learns.
func share[V any](c *Client, key string, work func() (V, error)) (v V, err error) {
	select {
	case result := <-c.flights.DoChan(key, func() (any, error) { return work() }):
		v, _ = result.Val.(V)
		return v, result.Err
	case <-time.After(c.patience):
		return v, wait("the schema registry at %s has not answered in %v", c.base, c.patience)
	}
}

func wait(format string, args ...any) error {
	return retryable.Error{Err: fmt.Errorf(format, args...)}
}

// MayPass reports whether an error is no record's fault.
func MayPass(err error) bool { return errors.As(err, new(retryable.Error)) }

// A document is a schema in a request or an answer.
type document struct {
	Schema     string `json:"schema"`
	Type       Type   `json:"schemaType,omitempty"` // Avro if empty
	References []link `json:"references,omitempty"`
	ID         *int32 `json:"id,omitempty"`
	Version    int    `json:"version,omitempty"`
}

type link struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// A refusal is an answer other than 200. Its code is zero unless the registry itself gave it.
type refusal struct {
	status  int
	Code    int    `json:"error_code"`
	Message string `json:"message"`
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("it answers %d, %.1000s", r.status, cmp.Or(r.Message, http.StatusText(r.status)))
	if r.isDenial() {
		text += " (check the credentials, and their rights on the subject)"
	}
	return text
}

func (r *refusal) isDenial() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden
}

// refusalIn returns the zero refusal for any other error.
func refusalIn(err error) *refusal {
	r, _ := errors.AsType[*refusal](err)
	return cmp.Or(r, new(refusal))
}

func isAbsence(err error) bool {
	r := refusalIn(err)
	return r.status == http.StatusNotFound && (r.Code == noSubject || r.Code == noVersion || r.Code == noSchema)
}

var errNotARegistry = errors.New("the answer is not a schema registry's: check the URL, and any proxy")

func (c *Client) get(path string) (document, error) {
	answer, err := c.call(http.MethodGet, path, nil)
	if err == nil && answer.Schema == "" {
		err = errNotARegistry
	}
	return answer, err
}

func (c *Client) post(path string, schema document) (document, error) {
	body, _ := json.Marshal(schema) // it cannot fail
	answer, err := c.call(http.MethodPost, path, body)
	if err == nil && answer.ID == nil {
		err = errNotARegistry
	}
	return answer, err
}

func (c *Client) call(method, path string, body []byte) (answer document, err error) {
	request, err := http.NewRequest(method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Accept", mediaType+", application/json")
	request.Header.Set("Content-Type", mediaType)
	if err := c.authorize(request); err != nil {
		return answer, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))
	switch {
	case err != nil:
		return answer, err
	case len(text) > maxAnswer:
		return answer, fmt.Errorf("the answer is longer than %d MiB", maxAnswer>>20)
	case response.StatusCode != http.StatusOK:
		refused := &refusal{status: response.StatusCode}
		_ = json.Unmarshal(text, refused) // a proxy's page leaves only the status
		return answer, refused
	case json.Unmarshal(text, &answer) != nil:
		return answer, errNotARegistry
	}
	return answer, nil
}

func (c *Client) authorize(request *http.Request) (err error) {
	var secret string
	switch {
	case c.options.Token != "":
		request.Header.Set("Authorization", "Bearer "+c.options.Token)
	case c.options.TokenFile != "":
		secret, err = secrets.Password(nil, c.options.TokenFile)
		request.Header.Set("Authorization", "Bearer "+secret)
	case c.options.PasswordFile != "":
		secret, err = secrets.Password(nil, c.options.PasswordFile)
		request.SetBasicAuth(cmp.Or(c.options.User, c.login.Username()), secret)
	case c.login != nil:
		secret, _ = c.login.Password()
		request.SetBasicAuth(c.login.Username(), secret)
	}
	return err
}

func subjectPath(subject string) string { return "/subjects/" + url.PathEscape(subject) }

// contextOf returns the ":.name:" that begins a subject, if any. Each context has its own IDs.
func contextOf(subject string) string {
	rest, qualified := strings.CutPrefix(subject, ":.")
	name, _, closed := strings.Cut(rest, ":")
	if !qualified || !closed {
		return ""
	}
	return ":." + name + ":"
}

// within returns the subject that a schema in a context means by a reference's.
func within(context, subject string) string {
	if contextOf(subject) != "" {
		return subject
	}
	return context + subject
}
