// Command hog touches 32 MiB, frees it, and exits with code 3 on SIGTERM.
package main

import (
	"bytes"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
)

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	size := len(bytes.Repeat([]byte{1}, 32<<20))
	debug.FreeOSMemory()
	fmt.Println("freed", size)
	<-stop
	os.Exit(3)
}
