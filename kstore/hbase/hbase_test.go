package hbase_test

import (
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/storage"
	"github.com/weirstream/weir/internal/testing/storagetest"
	"github.com/weirstream/weir/kstore/hbase"
)

var realGateway = flag.String("gateway", "", "`HOST:PORT` of a real REST gateway to test, whose table weir is empty and has the family b")

// A fakeGateway has the table weir, and answers as that of HBase 2.6.1 was seen to.
type fakeGateway struct {
	mu   sync.Mutex
	rows map[string][]byte
}

func (g *fakeGateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	table, path, _ := strings.Cut(r.URL.Path[1:], "/")
	row, column, _ := strings.Cut(path, "/")
	prefix, scans := strings.CutSuffix(row, "*")
	blob, found := g.rows[row]
	switch {
	case table != "weir" && scans:
		http.Error(w, `{"message":"Request failed."}`, http.StatusInternalServerError)
	case table != "weir":
		http.Error(w, "Not found", http.StatusNotFound)
	case scans:
		rows := []map[string][]byte{}
		for key := range g.rows {
			if strings.HasPrefix(key, prefix) {
				rows = append(rows, map[string][]byte{"key": []byte(key)})
			}
		}
		_ = json.NewEncoder(w).Encode(map[string][]map[string][]byte{"Row": rows})
	case r.Method == http.MethodDelete:
		delete(g.rows, row)
	case r.Method == http.MethodPut && column == "b:blob":
		g.rows[row], _ = io.ReadAll(r.Body)
	case found && column == "b:blob":
		_, _ = w.Write(blob)
	default:
		http.Error(w, "Not found", http.StatusNotFound)
	}
}

func gateway(t *testing.T) string {
	if *realGateway != "" {
		return *realGateway
	}
	server := httptest.NewServer(&fakeGateway{rows: map[string][]byte{}})
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func open(t *testing.T, url string) config.Storage {
	opened, err := storage.Open(config.Place{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	return opened
}

func TestATableIsAStorage(t *testing.T) {
	addr := gateway(t)
	storagetest.Run(t, func(t *testing.T, prefix string) config.Storage { return open(t, "hbase://"+addr+"/weir/"+prefix) })
}

func TestAMissingTableIsNotAMissingBlob(t *testing.T) {
	storagetest.ExpectErrors(t, open(t, "hbase://"+gateway(t)+"/none"), "create 'none', 'b'")
}

func TestARefusalAndASilenceNameTheirFixes(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	table, err := hbase.Open("hbase+"+server.URL+"/weir", server.Client())
	if err != nil {
		t.Fatal(err)
	}
	storagetest.ExpectErrors(t, table, "401", "login")
	server.Close()
	storagetest.ExpectErrors(t, table, "hbase rest start")
}

func TestABadURLIsRefused(t *testing.T) {
	for url, fix := range map[string]string{
		"hbase:///weir": "HOST:PORT", "http://127.0.0.1/weir": "hbase://", "hbase://me:pass@127.0.0.1/weir": "HOST:PORT", "hbase://127.0.0.1/weir?a": "HOST:PORT",
		"hbase://127.0.0.1": "table", "hbase://127.0.0.1/../a": "table", "hbase://127.0.0.1/weir/a*": "cannot name",
	} {
		_, err := hbase.Open(url, nil)
		storagetest.ExpectError(t, err, fix)
	}
}
