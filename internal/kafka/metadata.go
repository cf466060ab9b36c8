package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Metadata asks a broker about topics, past the client's cache, and never
// creates them. Each topic has its own error code.
func Metadata(ctx context.Context, cluster kmsg.Requestor, topics ...string) ([]kmsg.MetadataResponseTopic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{} // nil would ask for all
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return nil, err
	}
	if len(response.Topics) != len(topics) {
		return nil, errors.New("the broker's metadata leaves out a topic")
	}
	return response.Topics, nil
}
