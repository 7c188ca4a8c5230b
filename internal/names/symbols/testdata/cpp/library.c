// A shared library in C, with a function that it does not export.
static __attribute__((noinline)) void hidden_helper(void (*f)(void)) { f(); }

void library_call(void (*f)(void)) { hidden_helper(f); }

void *library_hidden(void) { return (void *)hidden_helper; }
