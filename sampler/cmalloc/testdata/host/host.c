// Runs the function "run" of the library that its argument names.

#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
	void *library = dlopen(argv[1], RTLD_NOW);
	if (!library) {
		puts(dlerror());
		return 1;
	}
	((void (*)(void))dlsym(library, "run"))();
	return 0;
}
