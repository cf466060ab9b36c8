// Tableworkloads has the apps on tables that the chaos run and the benchmarks start. They
// are apart from the other workloads, whose program they would make larger and slower to link.
package main

import "github.com/weirstream/weir/cmd/cli"

func main() { cli.Main(tableJoin(), views(), operator()) }
