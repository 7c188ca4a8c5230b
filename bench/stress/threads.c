//go:build cgo && unix

#include <pthread.h>
#include <stdlib.h>

#include "_cgo_export.h"

static void *callBack(void *unused) {
	for (int i = 0; i < 3; i++) {
		goCallback();
	}
	return unused;
}

void callFromThreads(int threads) {
	pthread_t started[threads];
	for (int i = 0; i < threads; i++) {
		if (pthread_create(&started[i], NULL, callBack, NULL) != 0) {
			abort();
		}
	}
	callBack(NULL); // and from C frames on a thread of Go's
	for (int i = 0; i < threads; i++) {
		pthread_join(started[i], NULL);
	}
}
