// Command racer makes a data race, says so, and waits to be killed.
package main

import (
	"fmt"
	"time"
)

var shared int

func main() {
	done := make(chan struct{})
	go func() {
		shared++
		close(done)
	}()
	time.Sleep(10 * time.Millisecond) // the detector can miss two writes at one instant
	shared++
	<-done
	fmt.Println("raced")
	time.Sleep(time.Minute)
}
