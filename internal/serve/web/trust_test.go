package web_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"testing"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/query"
)

// asStranger returns the instance as another user of the machine sees it.
func (i *instance) asStranger(stranger func(func())) *instance {
	seen := *i
	seen.HTTP = &http.Client{Transport: &http.Transport{DialContext: func(_ context.Context, network, address string) (conn net.Conn, err error) {
		stranger(func() { conn, err = net.Dial(network, address) })
		return conn, err
	}}}
	return &seen
}

func TestAFreePortAnswersOnlyItsOwner(t *testing.T) {
	stranger, a := testrig.Stranger(t), newApp(t, counting)
	a.HTTP.Pprof, a.InstanceID = true, "one"
	a.send("k=v")
	owner := a.start()
	owner.await("/api/v1/stores/by-key/k", `"value":1`)
	other := owner.asStranger(stranger)
	for _, path := range []string{
		"/", "/dashboard/live", "/metrics", "/debug/pprof/", "/api/v1/topology/summary",
		"/api/v1/stores/by-key/k", "/api/v1/stores/by-key", "/api/v1/call/total",
	} {
		owner.expect(path, http.StatusOK)
		other.expect(path, http.StatusForbidden, "--http-token-file")
	}
	if status, body := other.get("/internal/v1/"+a.AppID+"/one/report", func(r *http.Request) { r.Method = http.MethodPost }); status != http.StatusForbidden {
		t.Errorf("a report gave %d, %.100s", status, body)
	}
	other.expect("/healthz", http.StatusOK)
	other.await("/readyz")
}

func TestANamedPortOrATokenLetsOtherUsersIn(t *testing.T) {
	for name, options := range map[string]config.HTTP{
		"port":  {Addr: testrig.FreeAddr(t)},
		"token": {Addr: "127.0.0.1:0", TokenFile: testrig.File(t, "sesame")},
	} {
		t.Run(name, func(t *testing.T) {
			stranger, a := testrig.Stranger(t), newApp(t, counting)
			a.HTTP = options
			a.send("k=v")
			other := a.start().asStranger(stranger)
			other.Token = "sesame"
			testrig.Eventually(t, livetest.Patience, func() error {
				_, _, err := query.Get(t.Context(), other.Client, byKey, "k")
				return err
			})
		})
	}
}

func TestOneUsersInstancesAnswerForEachOtherFromAnyStateDirectory(t *testing.T) {
	a := newApp(t, counting)
	records := a.fill(config.Murmur2)
	for _, i := range []*instance{a.start(), a.start(func(s *config.Settings) { s.StateDir = t.TempDir() })} {
		i.await("/api/v1/topology/summary", `"status":"ACTIVE"`, `"workersTotal":2`)
		testrig.Eventually(t, livetest.Patience, func() error { return i.checkAll(t.Context(), records) })
	}
}

// A decoy stands at a member's advertised URL. It keeps what it is sent, and makes up answers.
type decoy struct {
	mu       sync.Mutex
	received strings.Builder
}

func (d *decoy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	request, _ := httputil.DumpRequest(r, true)
	d.received.Write(request)
	_, _ = io.WriteString(w, `[{"Result":1000}]`)
}

func (d *decoy) String() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.received.String()
}

// awaitDistrust asks until the decoy has a part of the store, and fails if it is believed.
func (i *instance) awaitDistrust(decoyURL string) {
	i.t.Helper()
	testrig.Eventually(i.t, livetest.Patience, func() error {
		total, err := query.Call[int64](i.t.Context(), i.Client, "total", nil)
		if total != 0 {
			i.t.Fatalf("a total of %d was believed", total)
		}
		if !errors.Is(err, query.ErrUnavailable) || !strings.Contains(err.Error(), decoyURL) || !strings.Contains(err.Error(), "--http-token-file") {
			return fmt.Errorf("the error is %w", err)
		}
		return nil
	})
}

func TestAMemberWithoutTheTokenLearnsNothingAndIsNotBelieved(t *testing.T) {
	a, d := newApp(t, counting), new(decoy)
	server := httptest.NewServer(d)
	defer server.Close()
	a.start(func(s *config.Settings) { s.HTTP.Advertise = server.URL })
	i := a.start(func(s *config.Settings) { s.HTTP.TokenFile = testrig.File(t, "sesame") })
	i.Token = "sesame"
	defer func() {
		if sent := d.String(); sent == "" || strings.Contains(sent, "sesame") || strings.Contains(sent, "by-key") {
			t.Errorf("the member was sent %q", sent)
		}
	}()
	i.awaitDistrust(server.URL)
}

// A strangersListener accepts connections as another user.
type strangersListener struct {
	net.Listener
	stranger func(func())
}

func (l strangersListener) Accept() (conn net.Conn, err error) {
	l.stranger(func() { conn, err = l.Listener.Accept() })
	return conn, err
}

func TestWithNoTokenAnotherUsersMemberIsNotAsked(t *testing.T) {
	stranger, a, d := testrig.Stranger(t), newApp(t, counting), new(decoy)
	server := httptest.NewUnstartedServer(d)
	server.Listener = strangersListener{server.Listener, stranger}
	server.Start()
	defer server.Close()
	a.start(func(s *config.Settings) { s.HTTP.Advertise = server.URL })
	a.start().awaitDistrust(server.URL)
	if sent := d.String(); sent != "" {
		t.Errorf("the member was sent %q", sent)
	}
}
