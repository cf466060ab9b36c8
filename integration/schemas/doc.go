// Package schemas tests the schema registry's codecs against the serializers of Python's
// confluent-kafka, through Apache Kafka. The registry is franz-go's srfake.
package schemas
