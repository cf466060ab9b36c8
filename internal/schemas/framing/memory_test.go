package framing

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// serve returns a decoder that gives the text of a record's schema, and a count of requests.
func serve(t *testing.T, handler http.HandlerFunc) (*Decoder[string], *atomic.Int64) {
	requests := new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	client, err := NewClient(Options{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	client.patience = time.Minute
	now := time.Now()
	client.memory.now = func() time.Time { return now }
	return NewDecoder(client, Avro, "", func(s Schema) (Reading[string], error) {
		return Reading[string]{Decode: func([]byte) (string, error) { return fmt.Sprint(s.Text, s.Imports), nil }}, nil
	}), requests
}

func onlySeven(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/schemas/ids/7" {
		http.Error(w, `{"error_code":40403,"message":"Schema not found"}`, http.StatusNotFound)
		return
	}
	fmt.Fprint(w, `{"schema":"seven"}`)
}

func TestAnUnknownIDIsAskedForOnceInAWhile(t *testing.T) {
	d, requests := serve(t, onlySeven)
	for round := range int64(2) {
		for range 100 {
			if _, err := d.Decode(prefixOf(99)); err == nil || MayPass(err) {
				t.Fatalf("got %v", err)
			}
		}
		if requests.Load() != round+1 {
			t.Errorf("%d requests after round %d", requests.Load(), round)
		}
		later := d.client.memory.now().Add(aWhile)
		d.client.memory.now = func() time.Time { return later }
	}
}

func TestGarbageCostsFewRequestsAndLittleMemory(t *testing.T) {
	d, requests := serve(t, onlySeven)
	for i := range uint32(20_000) {
		if _, err := d.Decode(prefixOf(int32((i + 1) * 2654435761))); err == nil || MayPass(err) {
			t.Fatalf("got %v", err)
		}
	}
	if requests.Load() > 50 {
		t.Errorf("%d requests", requests.Load())
	}
	if got, err := d.Decode(prefixOf(7)); got != "seven[]" {
		t.Errorf("a good record in the flood: %q, %v", got, err)
	}
	for id := range int32(2 * maxRemembered) {
		d.client.memory.note(schemaID{number: 100 + id}, Schema{}, errNoID)
	}
	if misses := len(d.client.memory.misses); misses > maxRemembered {
		t.Errorf("%d IDs are remembered", misses)
	}
}

func TestASlowAnswerIsSharedAndKept(t *testing.T) {
	release := make(chan struct{})
	d, requests := serve(t, func(w http.ResponseWriter, r *http.Request) {
		<-release
		onlySeven(w, r)
	})
	d.client.patience = time.Millisecond
	var tasks sync.WaitGroup
	for range 20 {
		tasks.Go(func() {
			if _, err := d.Decode(prefixOf(7)); !MayPass(err) {
				t.Errorf("got %v", err)
			}
		})
	}
	tasks.Wait()
	close(release)
	d.client.patience = time.Minute
	if got, err := d.Decode(prefixOf(7)); got != "seven[]" || requests.Load() != 1 {
		t.Errorf("got %q and %v after %d requests", got, err, requests.Load())
	}
}

func TestWhatIsNotAnAnswerMakesRecordsWait(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
	}{
		{500, `{"error_code":50001}`}, {503, ""}, {429, ""}, {401, `{"error_code":401}`}, {403, `{"error_code":40403}`},
		{404, "<html>"}, {404, `{"error_code":404}`}, {200, "<html>"}, {200, "{}"}, {200, strings.Repeat(" ", maxAnswer) + `{"schema":"x"}`},
	} {
		d, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, c.body, c.status) })
		if _, err := d.Decode(prefixOf(7)); !MayPass(err) {
			t.Errorf("%d %.40q: %v", c.status, c.body, err)
		}
	}
}

func TestAWritersReferences(t *testing.T) {
	for want, refersTo := range map[string]func(string) []string{
		"7[{c c} {a a} {b b}]": func(name string) []string { return map[string][]string{"7": {"a", "b"}, "a": {"c"}, "b": {"c"}}[name] },
		"a cycle: a, b, a":     func(name string) []string { return map[string][]string{"7": {"a"}, "a": {"b"}, "b": {"a"}}[name] },
		"more than 64 deep":    func(name string) []string { return []string{name + "x"} },
		"lacks its reference":  func(string) []string { return []string{"gone"} },
	} {
		d, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
			name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/schemas/ids/"), "/subjects/"), "/")
			if name == "gone" {
				onlySeven(w, r)
				return
			}
			var links []string
			for _, other := range refersTo(name) {
				links = append(links, fmt.Sprintf(`{"name":%q,"subject":%[1]q,"version":1}`, other))
			}
			fmt.Fprintf(w, `{"schema":%q,"references":[%s]}`, name, strings.Join(links, ","))
		})
		if got, err := d.Decode(prefixOf(7)); !strings.Contains(fmt.Sprint(got, err), want) || MayPass(err) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}
