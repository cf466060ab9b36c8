package redissink

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/internal/task"
)

// An evicted total would start again from zero, and nothing would show it. Even the
// volatile policies take keys before their time. The check is a script, so that it runs
// on the node that has the keys, and again with every commit.
const evictionCheck = `
local memory = redis.pcall('INFO', 'memory')
if type(memory) ~= 'string' then
  if not string.find(memory.err, "can't run") and not string.find(memory.err, 'permission') then return memory end
  return redis.error_reply('UNSAFE the sink cannot tell whether Redis may evict its keys: allow its user +info')
end
local policy = string.match(memory, 'maxmemory_policy:(%S+)')
if policy and policy ~= 'noeviction' and not string.find(memory, '\nmaxmemory:0\r') then
  return redis.error_reply('UNSAFE Redis may evict the keys of the sink, by the policy ' .. policy .. ': set maxmemory-policy noeviction')
end
`

var evictionScript = redis.NewScript(evictionCheck + "return 'OK'")

// probePatience is how long Open waits for a Redis that may not be up yet.
const probePatience = time.Second

// refuseEviction returns nil if Redis does not answer.
func (s *Store) refuseEviction() error {
	ctx, cancel := context.WithTimeout(context.Background(), probePatience)
	defer cancel()
	err := stopIfUnsafe(evictionScript.Run(ctx, s.client, []string{s.prefix + offsetPrefix}).Err())
	if task.Fatal(err) {
		return err
	}
	return nil
}

func stopIfUnsafe(err error) error {
	if err == nil {
		return nil
	}
	if reason, unsafe := strings.CutPrefix(err.Error(), "UNSAFE "); unsafe {
		return task.Stop(reason)
	}
	return err
}
