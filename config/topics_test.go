package config_test

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/config"
)

func TestNoTopicConfigMayLoseData(t *testing.T) {
	for pair, safe := range map[string]bool{
		"cleanup.policy=delete": false, "retention.ms=1000": false, "retention.bytes=lots": false, "delete.retention.ms=0": false,
		"unclean.leader.election.enable=TRUE": false, "min.insync.replicas=3": false, "segment.bytes=": false,
		"retention.ms=-1": true, "min.insync.replicas=2": true, "delete.retention.ms=604800000": true, "compression.type=zstd": true,
	} {
		name, value, _ := strings.Cut(pair, "=")
		s := config.Default("app")
		s.ReplicationFactor, s.TopicConfigs = 2, map[string]string{name: value}
		if err := s.Validate(); (err == nil) != safe {
			t.Errorf("%s gave %v", pair, err)
		}
	}
}
