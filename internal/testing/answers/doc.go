// Package answers tests that one input has one answer: random topologies give what a plain
// recomputation does, however the input is placed and however fast it comes.
package answers
