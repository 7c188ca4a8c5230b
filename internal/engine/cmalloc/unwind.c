//go:build cgo && linux && !android && (amd64 || arm64) && !asan && !msan

// Walks the C frames, with a cache of the rule for each return address.

#include "cmalloc.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096, CACHE_BITS = 14, OWN_FRAMES = 6, LARGEST_FRAME = 8 << 20 };

// An entry is written with no lock. Half of one write and half of another fail the check.
static struct {
	uint64_t frame_xor_rule, rule;
} cache[1 << CACHE_BITS];

// go_entry is the return address of every call from Go to C.
static uintptr_t go_entry;

static inline struct rule rule_for(const struct object *o, uint64_t frame, uintptr_t pc) {
	__auto_type entry = &cache[frame * 0x9e3779b97f4a7c15 >> (64 - CACHE_BITS)];
	union {
		uint64_t bits;
		struct rule rule;
	} found = {LOAD(entry->rule)};
	if (RARELY((LOAD(entry->frame_xor_rule) ^ found.bits) != frame)) {
		found.rule = allocprof_rule_at(o->unwind_table, pc - 1);
		STORE(entry->rule, found.bits);
		STORE(entry->frame_xor_rule, frame ^ found.bits);
	}
	return found.rule;
}

// Hand-written unwind tables can be wrong, and a fiber's stack ends anywhere. So
// the kernel is asked about each new page: this call reads its argument, and
// only then refuses the operation.
static bool extend_readable(struct thread *self, uintptr_t to) {
	const int no_such_operation = -1, signal_set_bytes = 8;
	for (; self->readable_to < to; self->readable_to += PAGE)
		if (syscall(SYS_rt_sigprocmask, no_such_operation, self->readable_to, NULL, signal_set_bytes) == 0 || errno != EINVAL)
			return false;
	return true;
}

static inline uintptr_t without_signature(uintptr_t pc) {
#ifdef __aarch64__
	register uintptr_t lr __asm__("x30") = pc;
	__asm__("hint #7" : "+r"(lr)); // xpaclri, where there is pointer authentication
	pc = lr;
#endif
	return pc;
}

struct registers {
	uintptr_t pc, sp, fp;
};

static inline bool step(struct registers *r, struct rule rule, struct thread *self) {
	uintptr_t cfa = (rule.kind == RULE_FROM_SP ? r->sp : r->fp) + rule.cfa_offset;
	int lowest_slot = rule.return_slot < rule.fp_slot ? rule.return_slot : rule.fp_slot;
	if (rule.kind == RULE_UNKNOWN || cfa % 8 != 0 || cfa - r->sp > LARGEST_FRAME || cfa + 8 * lowest_slot < r->sp ||
	    (RARELY(cfa > self->readable_to) && !extend_readable(self, cfa)))
		return false;
	const uintptr_t *slots = (const uintptr_t *)cfa;
	*r = (struct registers){without_signature(slots[rule.return_slot]), cfa, rule.fp_slot ? slots[rule.fp_slot] : r->fp};
	return true;
}

// With no caller, it keeps every frame.
__attribute__((noinline)) void allocprof_unwind(struct stack *stack, uintptr_t caller, uint32_t most) {
	struct thread *self = &allocprof_thread;
	struct registers r;
#ifdef __x86_64__
	__asm__ volatile("movq %%rbp, %2; movq %%rsp, %1; leaq 0(%%rip), %0" : "=a"(r.pc), "=c"(r.sp), "=d"(r.fp));
#else
	__asm__ volatile("mov %2, x29; mov %1, sp; adr %0, ." : "=r"(r.pc), "=r"(r.sp), "=r"(r.fp));
#endif
	if (r.sp < self->readable_from || r.sp >= self->readable_to) {
		self->readable_from = r.sp & -PAGE;
		self->readable_to = self->readable_from + PAGE;
	}
	caller = without_signature(caller);
	const struct object *o = allocprof_home;
	uint32_t count = 0, skipped = 0;
	bool reached = caller == 0;
	stack->flags = SITE_C_CUT;
	while (count < most && skipped <= OWN_FRAMES && r.pc >> OBJECT_SHIFT == 0) {
		if (r.pc == go_entry || r.pc == 0) {
			stack->flags = 0;
			break;
		}
		if (!o || r.pc <= o->start || r.pc > o->end)
			o = allocprof_object_at(r.pc - 1);
		uint64_t frame = r.pc | (uint64_t)(o ? o->number : 0) << OBJECT_SHIFT;
		reached |= r.pc == caller;
		if (!reached)
			skipped++;
		else if (r.pc <= (uintptr_t)__start_allocprof_new || r.pc > (uintptr_t)__stop_allocprof_new)
			stack->c[count++] = frame;
		if (!o)
			break;
		struct rule rule = rule_for(o, frame, r.pc);
		if (rule.kind == RULE_ROOT)
			stack->flags = 0;
		if (rule.kind == RULE_ROOT || !step(&r, rule, self))
			break;
	}
	stack->c_frames = count;
}

// Go's code has no entry in .eh_frame, so a walk in a call from Go stops there.
void allocprof_find_go_entry(void) {
	struct stack stack;
	allocprof_unwind(&stack, 0, C_FRAME_LIMIT);
	if (stack.c_frames > 1)
		go_entry = stack.c[stack.c_frames - 1] & ((1ull << OBJECT_SHIFT) - 1);
}
