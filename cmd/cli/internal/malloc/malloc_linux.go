//go:build cgo

package malloc

/*
#include <malloc.h>

// It must run before the Go runtime starts its threads.
__attribute__((constructor)) static void weir_one_arena(void) {
#ifdef M_ARENA_MAX
	mallopt(M_ARENA_MAX, 1);
#endif
}
*/
import "C"
