package kafka

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func refuse(format string, args ...any) error { return Permanent{Err: fmt.Errorf(format, args...)} }

// faults returns all that is wrong with a topic's configs, each with its fix. The subject
// names the topic, and replicas is zero if it is not known.
func (n Need) faults(subject string, c configs, replicas int, broker Broker) (faults []error) {
	has := func(format string, args ...any) {
		faults = append(faults, refuse("%s has %s", subject, fmt.Sprintf(format, args...)))
	}
	policy, given := c[cleanupPolicy]
	limits := strings.Join(c.limits(), " and ")
	switch {
	case limits != "" && (n.keeps == lastOfKey || n.keeps == notes):
		has("cleanup.policy=%s with %s, so retention would delete what the app has stored there: set cleanup.policy=compact on it", policy, limits)
	case limits != "" && n.keeps == unread:
		has("%s, so retention would delete records that the app has yet to read: set retention.ms=-1 and retention.bytes=-1 on it; Weir trims it", limits)
	case given && n.keeps == lastOfKey && !c.cleansBy("compact"):
		has("cleanup.policy=%s, so it would grow without end, as would the time to read it back: set cleanup.policy=compact on it", policy)
	}
	switch {
	case !c.cleansBy("compact"):
	case n.keeps == unread:
		has("cleanup.policy=%s, so it would refuse the app's records, or keep only the last of a key: set cleanup.policy=delete on it", policy)
	case n.keeps == letters:
		has("cleanup.policy=%s, so it would keep only the last letter of a key, and refuse one with no key: set cleanup.policy=delete on it", policy)
	}
	if limit := c.recordLimit(); limit < n.leastBytes {
		has("max.message.bytes=%d, which is too small for what Weir itself writes there: raise it to at least %d", limit, n.leastBytes)
	}
	if inSync, _ := c.number(minInSync); n.leastBytes > 0 && replicas > 0 && inSync > int64(replicas) && !broker.capsInSync {
		has("min.insync.replicas=%d and a replication factor of %d, so this broker would refuse every write: set min.insync.replicas=%[2]d on it, or add replicas", inSync, replicas)
	}
	if n.stamped && c[timestampType] == "LogAppendTime" {
		has("message.timestamp.type=LogAppendTime, so the broker would replace the timestamps that the app sets: set message.timestamp.type=CreateTime on it")
	}
	return faults
}

// denials returns the uses of a topic that the broker says it will not allow.
func (n Need) denials(topic kmsg.MetadataResponseTopic) (faults []error) {
	allows := func(op kmsg.ACLOperation) bool { return topic.AuthorizedOperations&(1<<op) != 0 }
	for _, op := range n.uses {
		// It has just been described, so an answer that denies that is no answer.
		if allows(kmsg.ACLOperationDescribe) && !allows(op) {
			name := op.String()[:1] + strings.ToLower(op.String()[1:])
			faults = append(faults, fmt.Errorf("topic %s: allow the app %s on it: %w", n.topic.Kafka, name, kerr.TopicAuthorizationFailed))
		}
	}
	return faults
}
