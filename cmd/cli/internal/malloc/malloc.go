// Package malloc has glibc keep one arena in any process that imports it.
//
// Under cgo Pebble's blocks come from malloc, on whichever thread a goroutine is. What one
// arena frees no other can use, so a 64 MiB cache would take some 200 MB.
package malloc
