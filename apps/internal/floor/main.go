// Floor is the least that a word count on Kafka can cost: it consumes a topic, cuts
// its lines into tokens and counts them in a map. It keeps and writes nothing.
//
//	floor BROKERS TOPIC LINES
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/apps/internal/token"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: floor BROKERS TOPIC LINES")
	}
	lines, err := strconv.Atoi(os.Args[3])
	if err != nil {
		log.Fatal(err)
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(os.Args[1], ",")...), kgo.ConsumeTopics(os.Args[2]), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		log.Fatal(err)
	}
	counts := map[string]int64{}
	for lines > 0 {
		fetches := client.PollFetches(context.Background())
		if err := fetches.Err(); err != nil {
			log.Fatal(err)
		}
		fetches.EachRecord(func(r *kgo.Record) {
			lines--
			for word := range token.All(string(r.Value)) {
				counts[word]++
			}
		})
	}
	var total int64
	for _, count := range counts {
		total += count
	}
	fmt.Println(len(counts), total)
}
