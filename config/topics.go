package config

import (
	"fmt"
	"strconv"
	"strings"
)

// checkTopicConfig refuses what would be unsafe for one of an app's topics, as a config goes to all.
func checkTopicConfig(name, value string, replicas int) error {
	var problem string
	switch n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64); {
	case name == "" || value == "":
		problem = "give both a name and a value"
	case name == "cleanup.policy":
		problem = "Weir chooses it for each topic, as state needs compact and a repartition delete"
	case (name == "retention.ms" || name == "retention.bytes") && n != -1:
		problem = "it would delete records that the app has yet to read; set it on the input or output that it is meant for"
	case name == "unclean.leader.election.enable" && !strings.EqualFold(strings.TrimSpace(value), "false"):
		problem = "the cluster could lose what the app has committed"
	case name == "delete.retention.ms" && n < 1000:
		problem = "a restore could miss a deletion; give at least 1000"
	case name == "min.insync.replicas" && err == nil && replicas > 0 && n > int64(replicas):
		problem = "it is more than the replication-factor"
	default:
		return nil
	}
	return fmt.Errorf("topic-config %s=%s is refused: %s", name, value, problem)
}
