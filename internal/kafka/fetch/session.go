package fetch

import (
	"maps"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A broker has few sessions to give, so a fetcher that is soon over does without.
const pollsBeforeSession = 10

const noSession = -1

// A session is what a broker remembers of a fetcher's partitions. A request then has only
// those whose place has changed, and a response only those of which there is news.
type session struct {
	polls     int
	id, epoch int32
	known     map[place]ask
}

// fill puts what the broker must be told of some asks in a request, which must then be answered
// or the session reset.
func (s *session) fill(r *kmsg.FetchRequest, asks []ask) {
	// The broker would not say again what it has told an earlier stream.
	if slices.ContainsFunc(asks, func(a ask) bool { _, known := s.known[a.place]; return known && a.unheard }) {
		s.reset()
	}
	if s.known == nil {
		s.known = make(map[place]ask, len(asks))
	}
	r.SessionID, r.SessionEpoch = s.id, s.epoch
	if s.polls++; s.polls <= pollsBeforeSession {
		r.SessionEpoch = noSession
	}
	before, kept := len(s.known), 0
	for _, a := range asks {
		was, known := s.known[a.place]
		if known {
			kept++
		}
		if !known || was.offset != a.offset || was.maxBytes != a.maxBytes || was.leaderEpoch != a.leaderEpoch {
			a.addTo(r)
			s.known[a.place] = a
		}
	}
	if kept < before {
		s.forgetAllBut(r, asks)
	}
}

func (s *session) forgetAllBut(r *kmsg.FetchRequest, asks []ask) {
	forgotten := maps.Clone(s.known)
	for _, a := range asks {
		delete(forgotten, a.place)
	}
	for _, a := range forgotten {
		delete(s.known, a.place)
		r.ForgottenTopics = append(r.ForgottenTopics, kmsg.FetchRequestForgottenTopic{Topic: a.stream.topic.Kafka, TopicID: a.topic, Partitions: []int32{a.partition}})
	}
}

func (a ask) addTo(r *kmsg.FetchRequest) {
	i := slices.IndexFunc(r.Topics, func(t kmsg.FetchRequestTopic) bool { return t.TopicID == a.topic })
	if i < 0 {
		i, r.Topics = len(r.Topics), append(r.Topics, kmsg.FetchRequestTopic{Topic: a.stream.topic.Kafka, TopicID: a.topic})
	}
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.FetchOffset, p.PartitionMaxBytes, p.CurrentLeaderEpoch = a.partition, a.offset, a.maxBytes, a.leaderEpoch
	r.Topics[i].Partitions = append(r.Topics[i].Partitions, p)
}

// answered notes that the broker has taken a request.
func (s *session) answered(r *kmsg.FetchResponse) {
	if r.SessionID == 0 || r.ThrottleMillis > 0 { // it may have dropped news that it thinks it has given
		s.reset()
		return
	}
	s.id, s.epoch = r.SessionID, s.epoch%math.MaxInt32+1
}

// reset keeps the ID, so that the next request closes that session as it opens another.
func (s *session) reset() { s.epoch, s.known = 0, nil }
