package hbase_test

import (
	"fmt"
	"log"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore/hbase"
)

func Example() {
	table, err := hbase.Open("hbase://localhost:8080/weir/production", nil)
	if err != nil {
		log.Fatal(err)
	}
	settings := config.Default("shop")
	settings.Checkpoints = config.Place{Storage: table}
	fmt.Println(settings.Checkpoints.Given())
	// Output: true
}
