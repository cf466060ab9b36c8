package franz

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A client's first records for a topic wait for its metadata. franz-go then hands them to
// their partitions, and only afterwards lists those partitions as the client's. If that
// goroutine is held up in between, whatever goes through the list misses the records. The
// methods here take the place of the two of franz-go's that must not.

// EndTransaction ends a transaction whose records have all been acknowledged or have failed.
// With no partition listed, franz-go's own would abort it or leave it open, and return nil.
func (c *Client) EndTransaction(ctx context.Context, how kgo.TransactionEndTry) error {
	// There is nothing to abort. This waits for the lock that is held until the listing.
	if err := c.AbortBufferedRecords(ctx); err != nil {
		return err
	}
	return c.Client.EndTransaction(ctx, how)
}

const flushAgainAfter = time.Second

// Flush returns once no record is buffered. franz-go's own wakes the listed partitions once,
// and with manual flushing would wait for ever for one that it has missed.
func (c *Client) Flush(ctx context.Context) error {
	for {
		round, cancel := context.WithTimeout(ctx, flushAgainAfter)
		err := c.Client.Flush(round)
		cancel()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}
