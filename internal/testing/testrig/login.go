package testrig

import (
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// AcceptLogins has an in-memory cluster with no SASL of its own take any login of one step,
// and give that reply. The function returns each login so far, after its mechanism's name.
func AcceptLogins(cluster *kfake.Cluster, reply string) (logins func() []string) {
	var (
		mu        sync.Mutex
		mechanism string
		seen      []string
	)
	cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		mu.Lock()
		defer mu.Unlock()
		switch request := request.(type) {
		case *kmsg.SASLHandshakeRequest:
			mechanism = request.Mechanism
			return request.ResponseKind(), nil, true
		case *kmsg.SASLAuthenticateRequest:
			seen = append(seen, mechanism+" "+string(request.SASLAuthBytes))
			return &kmsg.SASLAuthenticateResponse{Version: request.Version, SASLAuthBytes: []byte(reply)}, nil, true
		}
		return nil, nil, false
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(seen)
	}
}
