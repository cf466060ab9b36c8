package lookup

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/api"
)

// The group is described this often at most. A stale list costs a 503, since each
// instance checks that it is the one meant, and that it has the task.
const listLifetime = 500 * time.Millisecond

// A Peer is a member of the group.
type Peer struct {
	Instance, URL   string
	Active, Standby []plan.TaskID
}

// A Directory lists the members of one group, by the URLs in its metadata, and calls them.
type Directory struct {
	kafka kmsg.Requestor
	http  *http.Client
	appID string

	mu       sync.Mutex
	peers    []Peer
	listedAt time.Time
}

// NewDirectory returns a directory. Anyone who may join the group can be listed, so the
// client must tell which members to trust.
func NewDirectory(kafka kmsg.Requestor, appID string, client *http.Client) *Directory {
	return &Directory{kafka: kafka, appID: appID, http: client}
}

// Peers returns the members. The broker says nothing of them during a rebalance, so
// then those that are still there are as they last were.
func (d *Directory) Peers(ctx context.Context) ([]Peer, error) {
	d.mu.Lock()
	known, fresh := d.peers, time.Since(d.listedAt) < listLifetime
	d.mu.Unlock()
	if fresh {
		return known, nil
	}
	described, err := group.Describe(ctx, d.kafka, d.appID)
	if err != nil {
		return nil, api.Unavailable("the group cannot be described: %v", err)
	}
	var peers []Peer
	for _, m := range described.Members {
		peer := Peer{m.Instance, m.Report.URL, m.Assignment.Active, m.Assignment.Standby}
		if i := slices.IndexFunc(known, func(p Peer) bool { return p.Instance == m.Instance }); i >= 0 && m.Report.Version == 0 {
			peer = known[i]
		}
		peers = append(peers, peer)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.peers, d.listedAt = peers, time.Now()
	return peers, nil
}

// Ask posts a question to one of a peer's internal routes. Any failure but the
// question's own is a 503.
func Ask[A, Q any](ctx context.Context, d *Directory, to Peer, route string, question Q) (answer A, err error) {
	err = d.post(ctx, to, route, question, api.Into(&answer))
	return answer, err
}

func (d *Directory) post(ctx context.Context, to Peer, route string, question any, read func(io.Reader) error) error {
	if to.URL == "" {
		return api.Unavailable("the instance %s has no known URL", to.Instance)
	}
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	address := to.URL + "/internal/v1/" + url.PathEscape(d.appID) + "/" + url.PathEscape(to.Instance) + "/" + route
	err = api.Send(ctx, d.http, address, "", body, read)
	if status := api.StatusOf(err); err != nil && status != http.StatusBadRequest && status != http.StatusInternalServerError {
		err = api.Unavailable("the instance %s, at %s: %v", to.Instance, to.URL, err)
	}
	return err
}
