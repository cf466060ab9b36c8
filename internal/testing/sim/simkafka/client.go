package simkafka

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/testing/sim/simhost"
)

// ErrConnection is the error of a request that got no response.
var ErrConnection = errors.New("the connection broke")

// Faults has the chance of each fault.
type Faults struct {
	// A request is lost, its response is lost, or it is delayed: its connection breaks,
	// and it arrives up to MaxDelay later.
	LostRequest, LostResponse, Delayed float64
	// Slow is for anything on the network, and SlowMarker for a transaction's marker.
	Slow, SlowMarker float64
	// Choose, if set, picks each request's delivery in place of the chances.
	Choose func(key kmsg.Key) Delivery
	// Amend, if set, changes each response once its request has taken effect.
	Amend func(kmsg.Response)
}

// MaxDelay bounds how late a delayed request is.
const MaxDelay = 3 * time.Second

// A Delivery is what the network does with a request.
type Delivery string

// The deliveries.
const (
	Delivered    Delivery = ""
	LostRequest  Delivery = "is lost"
	LostResponse Delivery = "loses its response"
	Delayed      Delivery = "is delayed"
)

// A Client is a kafka.Cluster for one process.
type Client struct {
	*simhost.Process
	// Served, if set, is called by the world when a request that the process is waiting for takes effect.
	Served func(kmsg.Key)
	// Distance is added to the time that each of its requests and responses takes.
	Distance time.Duration

	cluster                   *Cluster
	inFlight                  int
	stalled                   int32
	cutOffUntil, stalledUntil time.Time
}

// Client connects a process.
func (c *Cluster) Client(p *simhost.Process) *Client { return &Client{Process: p, cluster: c} }

// Gone reports whether the process is dead, with no request on its way.
func (c *Client) Gone() bool { return c.Dead() && c.inFlight == 0 }

// CutOff loses all of the process's requests for a while.
func (c *Client) CutOff(d time.Duration) { c.cutOffUntil = c.Now().Add(d) }

// StallFetches holds back the answers to the process's fetches of one partition number for a
// while. Its other requests go on.
func (c *Client) StallFetches(partition int32, d time.Duration) {
	c.stalled, c.stalledUntil = partition, c.Now().Add(d)
}

func (c *Client) stalledFor(partition int32) time.Duration {
	if partition != c.stalled {
		return 0
	}
	return max(0, c.stalledUntil.Sub(c.Now()))
}

func (c *Client) cutOffFor() time.Duration { return max(0, c.cutOffUntil.Sub(c.Now())) }

// Fork returns the same client, as the model has no connections to share.
func (c *Client) Fork(context.Context) (kafka.Cluster, error) { return c, nil }

func (c *Client) latency() time.Duration {
	w := c.cluster.world
	if w.Chance(c.cluster.Slow) {
		return c.Distance + w.Within(300*time.Millisecond)
	}
	return c.Distance + w.Within(2*time.Millisecond)
}

func (c *Client) delivery(key kmsg.Key) Delivery {
	switch w, faults := c.cluster.world, &c.cluster.Faults; {
	case faults.Choose != nil:
		return faults.Choose(key)
	case c.cutOffFor() > 0, w.Chance(faults.LostRequest):
		return LostRequest
	case w.Chance(faults.LostResponse):
		return LostResponse
	case w.Chance(faults.Delayed):
		return Delayed
	}
	return Delivered
}

// Request sends a request again if its connection breaks, as franz-go does.
func (c *Client) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	return c.request(ctx, request, 3)
}

func (c *Client) request(ctx context.Context, request kmsg.Request, tries int) (kmsg.Response, error) {
	sent := reflect.New(reflect.TypeOf(request).Elem()) // the caller may change it while it is delayed
	sent.Elem().Set(reflect.ValueOf(request).Elem())
	request = sent.Interface().(kmsg.Request)
	return exchange(ctx, c, kmsg.Key(request.Key()), tries, func(abandoned bool, reply func(kmsg.Response)) {
		if join, ok := request.(*kmsg.JoinGroupRequest); ok && join.MemberID == "" && abandoned {
			c.cluster.StrayJoins++
		}
		if _, ok := request.(*kmsg.InitProducerIDRequest); ok && abandoned {
			c.cluster.StrayFences++
		}
		c.cluster.serve(request, func(response kmsg.Response) {
			if c.cluster.Amend != nil {
				c.cluster.Amend(response)
			}
			reply(response)
		})
	})
}

// exchange has the cluster serve something for a client, across the network.
func exchange[T any](ctx context.Context, c *Client, key kmsg.Key, tries int, serve func(abandoned bool, reply func(T))) (response T, err error) {
	for ; ctx.Err() == nil; tries-- {
		if response, err = try(ctx, c, key, serve); !errors.Is(err, ErrConnection) || tries == 1 {
			return response, err
		}
		_ = c.Sleep(ctx, 50*time.Millisecond)
	}
	return response, ctx.Err()
}

func try[T any](ctx context.Context, c *Client, key kmsg.Key, serve func(abandoned bool, reply func(T))) (none T, err error) {
	var (
		w, delivery = c.cluster.world, c.delivery(key)
		answered    = host.NewSignal()
		response    T
		abandoned   bool
	)
	defer func() { abandoned = true }()
	travel, patience := c.latency(), host.Forever
	if delivery != Delivered {
		w.Note(c.Name, "%s %s", key.Name(), delivery)
		patience = travel + w.Within(50*time.Millisecond)
	}
	if delivery == Delayed {
		travel = patience + w.Within(MaxDelay+c.Distance-patience)
	}
	if delivery != LostRequest {
		c.cluster.inFlight++
		c.inFlight++
		w.After(travel, func() {
			c.cluster.inFlight--
			c.inFlight--
			if delivery == Delayed {
				c.cluster.note("gets %s's delayed %s", c.Name, key.Name())
			}
			serve(abandoned, func(r T) {
				response = r
				if delivery == Delivered {
					w.After(c.latency(), answered.Send)
				}
			})
			if c.Served != nil && !abandoned {
				c.Served(key)
			}
		})
	}
	switch err := c.Wait(ctx, answered, patience); {
	case errors.Is(err, host.ErrTimeout):
		return none, ErrConnection
	case err != nil:
		return none, err
	}
	return response, nil
}
