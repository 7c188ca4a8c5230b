// Built twice, with two names for the inner function, to be loaded in turn at one address.

#include <stdlib.h>

__attribute__((noinline)) static void *INNER(size_t size) {
	volatile char frame[FRAME];
	frame[0] = 1;
	char *block = malloc(size);
	block[0] = frame[0];
	return block;
}

void *make(size_t size) {
	char *block = INNER(size);
	block[1] = 2;
	return block;
}
