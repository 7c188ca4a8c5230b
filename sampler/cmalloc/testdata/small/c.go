package main

/*
#include <stdlib.h>
#include <string.h>

// The C library allocates the copy, and the program frees it.
static void *work(void) {
	void *volatile block = strdup("copy");
	free(block);
	block = realloc(calloc(3, 4), 5000);
	free(block);
	if (posix_memalign((void **)&block, 64, 64) != 0)
		abort();
	free(block);
	return malloc(1234);
}
*/
import "C"

func init() { leak = work }

func work() { C.work() }
