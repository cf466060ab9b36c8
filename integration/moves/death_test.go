//go:build integration

package moves

import (
	"os"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/config"
)

// dieAfter names requests. Once they have been answered in that order, the process gets SIGKILL.
// It sends that to itself, so that the kill comes at its step however busy the machine is.
var dieAfter string

func arrangeDeath(s *config.Settings) {
	if dieAfter != "" {
		s.KafkaOptions = append(s.KafkaOptions, kgo.WithHooks(&countdown{awaited: strings.Fields(dieAfter)}))
	}
}

type countdown struct {
	mu      sync.Mutex
	awaited []string
}

func (c *countdown) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || kmsg.NameForKey(key) != c.awaited[0] {
		return
	}
	if c.awaited = c.awaited[1:]; len(c.awaited) == 0 {
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	}
}
