//go:build integration

package formats

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/restore/checkpoint"
	"github.com/weirstream/weir/internal/testing/testrig"
)

func (s *site) startRedis() (*redis.Client, *checkpoint.Vault) {
	s.Settings.Redis = config.Redis{Addrs: []string{testrig.StartRedis(s.t).Addr()}}
	client := redis.NewClient(&redis.Options{Addr: s.Settings.Redis.Addrs[0]})
	vault, err := checkpoint.Open(s.Settings, new(checkpoint.Counts))
	s.check(err)
	s.t.Cleanup(func() {
		vault.Close()
		_ = client.Close()
	})
	return client, vault
}

func (s *site) parts() (parts []checkpoint.Part) {
	for _, id := range s.Graph.Tasks() {
		for _, store := range s.Graph.Stage(id.Stage).Stores {
			parts = append(parts, checkpoint.Part{Store: store, Partition: id.Partition})
		}
	}
	return parts
}

func TestAnAppGoesOnFromItsRedisCheckpoints(t *testing.T) {
	eachSample(t, func(t *testing.T, app subject, stored *sample) {
		s := newSite(t, app.App)
		s.loadTopics(stored, false)
		client, vault := s.startRedis()
		for key, value := range stored.RedisStrings {
			s.check(client.Set(t.Context(), key, value, 0).Err())
		}
		for key, hash := range stored.RedisHashes {
			for field, value := range hash {
				s.check(client.HSet(t.Context(), key, field, value).Err())
			}
		}
		s.withDisk(func() {
			for _, part := range s.parts() {
				local, err := s.DB.Copy(part.Store.Name, part.Partition)
				s.check(err)
				log := restore.Log{Topic: part.Store.Changelog, End: s.cluster.End(part.Store.Changelog, part.Partition), At: now}
				if !vault.Restore(t.Context(), local, log, nil) && log.End > 0 {
					t.Errorf("partition %d of %s was not restored", part.Partition, part.Store.Name)
				}
			}
		})
		s.expectResults(app, stored)
	})
}
