package s3_test

import (
	"fmt"
	"log"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore/s3"
)

func Example() {
	bucket, err := s3.Open("s3://state/production", s3.Options{Endpoint: "http://localhost:8333", AccessKeyID: "shop", SecretAccessKey: "secret"})
	if err != nil {
		log.Fatal(err)
	}
	settings := config.Default("shop")
	settings.Checkpoints = config.Place{Storage: bucket}
	fmt.Println(settings.Checkpoints.Given())
	// Output: true
}
