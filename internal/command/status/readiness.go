package status

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/host/secrets"
)

const (
	askPatience    = 2 * time.Second
	maxReasonBytes = 2 << 10
)

// askReadiness fills in what the members say of themselves. Kafka cannot know it of one that
// cannot write. The route needs no token, so none is sent to a URL that any member may give.
func askReadiness(ctx context.Context, settings *config.Settings, members []Member) error {
	trust, err := secrets.TLS(settings.HTTP.CAFile, "", "")
	if err != nil {
		return err
	}
	client := &http.Client{
		Timeout: askPatience, Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	var asking sync.WaitGroup
	for i := range members {
		asking.Go(func() { members[i].ask(ctx, client) })
	}
	asking.Wait()
	return nil
}

func (m *Member) ask(ctx context.Context, client *http.Client) {
	m.Reason = "unknown: it cannot be asked from here; see its --http and --advertise"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, m.url+"/readyz?instance="+url.QueryEscape(m.Member), nil)
	if err != nil {
		return
	}
	response, err := client.Do(request)
	if err != nil {
		return
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxReasonBytes)) // a part of it is better than none
	switch reason, unready := strings.CutPrefix(strings.TrimSpace(string(body)), "not ready: "); {
	case response.StatusCode == http.StatusOK:
		m.Ready, m.Reason = new(true), ""
	case unready:
		m.Ready, m.Reason = new(false), reason
	}
}
