#include "work.h"

#include <new>

namespace shop {

struct Order {
	char bytes[48];
};

struct alignas(128) Line {
	char bytes[256];
};

template <typename T> struct Pool {
	__attribute__((noinline, noclone)) static void fill() {
		keep(new T);
		keep(new T[2]);
		keep(new (std::nothrow) T);
		keep(new (std::nothrow) T[2]);
	}
	__attribute__((noinline, noclone)) static void cycle() {
		delete static_cast<T *>(keep(new T));
		delete[] static_cast<T *>(keep(new T[2]));
		::operator delete(keep(::operator new(sizeof(T), std::nothrow)), std::nothrow);
	}
};

} // namespace shop

void cxx_leak() {
	shop::Pool<shop::Order>::fill();
	shop::Pool<shop::Line>::fill();
}

void cxx_churn() {
	shop::Pool<shop::Order>::cycle();
	shop::Pool<shop::Line>::cycle();
}

static int handled;

const char *cxx_failing() {
	size_t huge = reinterpret_cast<size_t>(keep(reinterpret_cast<void *>(SIZE_MAX / 4)));
	if (keep(::operator new(huge, std::nothrow)))
		return "nothrow new gave a block";
	handled = 0;
	std::set_new_handler([] { handled++, std::set_new_handler(nullptr); });
	try {
		keep(new char[huge]);
	} catch (const std::bad_alloc &e) {
		return handled == 1 && e.what()[0] ? nullptr : "the handler did not run once";
	}
	return "new did not throw";
}
