// Prints lines of "KIND ADDRESS NAME", then "ready", and waits for its input to end.
#include <execinfo.h>
#include <cstdio>
#include <typeinfo>
#include <vector>

extern "C" void library_call(void (*)(void));
extern "C" void *library_hidden(void);

#ifdef REBUILT
// Moves the code without changing its number of pages.
void padding() { asm(".fill 37, 1, 0x90"); }
#endif

static void say(const char *kind, const void *address, const char *name) {
  std::printf("%s %p %s\n", kind, address, name);
}

namespace shop {
struct Widget {
  virtual ~Widget() {}
  int operator()(int) const {
    say("function", __builtin_return_address(0), "main");
    return 0;
  }
  static bool check(const Widget &) { return true; }
};
bool operator<(const Widget &, const Widget &) { return false; }

template <class T> struct Box {
  virtual ~Box() {}
  template <class U> static std::vector<U> open(T, U) { return {}; }
};
}  // namespace shop

namespace {
void leaf() {
  void *stack[4];
  const char *names[] = {"(anonymous namespace)::leaf", "hidden_helper", "library_call", "main"};
  backtrace(stack, 4);
  for (int i = 0; i < 4; i++) say("frame", stack[i], names[i]);
}
}  // namespace

static const char constant[64] = "not a function";
static int variable = 1;

int main() {
  say("function", (void *)main, "main");
  say("function", (char *)main + 1, "main");
  say("function", (void *)leaf, "(anonymous namespace)::leaf");
  say("function", (void *)shop::Widget::check, "shop::Widget::check");
  say("function", (void *)shop::operator<, "shop::operator<");
  say("function", (void *)shop::Box<int>::open<char>, "shop::Box::open");
  say("function", library_hidden(), "hidden_helper");
  say("function", constant, "");
  say("function", &variable, "");
  say("function", &typeid(shop::Widget), "");
  say("type", &typeid(shop::Widget), "shop::Widget");
  say("type", &typeid(shop::Box<long>), "shop::Box<long>");
  say("type", (char *)&typeid(shop::Widget) + 8, "");
  say("type", (void *)main, "");
  shop::Widget()(1);
  library_call(leaf);
  std::puts("ready");
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
}
