//go:build cgo && linux && !android && (amd64 || arm64) && !asan && !msan

// The objects that stacks have passed through. After dlclose another library may
// take the same addresses, so a frame is an address and an object's number.

#include "cmalloc.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct object allocprof_objects[OBJECT_LIMIT];
const struct object *allocprof_home;
static uint32_t last_number;

// loaded is what the dynamic linker says of an address.
struct loaded {
	uintptr_t address, start, end, bias;
	const uint8_t *unwind_table;
	const char *name;
	const ElfW(Phdr) *segments; // may be NULL
	size_t segment_count;
};

static int search_segments(struct dl_phdr_info *info, size_t size, void *result) {
	struct loaded *wanted = result;
	struct loaded l = {wanted->address, UINTPTR_MAX, 0, info->dlpi_addr, NULL, info->dlpi_name, info->dlpi_phdr, info->dlpi_phnum};
	for (const ElfW(Phdr) *s = l.segments; s < l.segments + l.segment_count; s++) {
		uintptr_t start = l.bias + s->p_vaddr, end = start + s->p_memsz;
		if (s->p_type == PT_GNU_EH_FRAME)
			l.unwind_table = (const uint8_t *)start;
		if (s->p_type == PT_LOAD) {
			l.start = start < l.start ? start : l.start;
			l.end = end > l.end ? end : l.end;
		}
	}
	if (l.address < l.start || l.address >= l.end)
		return 0;
	*wanted = l;
	return 1;
}

#ifdef DLFO_STRUCT_HAS_EH_DBASE
// It takes no lock. It is looked up, so that the binary still runs before glibc 2.35.
static int (*find_object)(void *, struct dl_find_object *);
#endif

static bool ask_linker(struct loaded *l) {
#ifdef DLFO_STRUCT_HAS_EH_DBASE
	if (find_object) {
		struct dl_find_object found;
		if (find_object((void *)l->address, &found) != 0 || !found.dlfo_link_map)
			return false;
		l->start = (uintptr_t)found.dlfo_map_start;
		l->end = (uintptr_t)found.dlfo_map_end;
		l->bias = found.dlfo_link_map->l_addr;
		l->name = found.dlfo_link_map->l_name;
		l->unwind_table = found.dlfo_eh_frame;
		return true;
	}
#endif
	return dl_iterate_phdr(search_segments, l) != 0;
}

static void find_segments(struct loaded *l) {
	const size_t smallest_page = 4096;
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)l->start;
	if (l->start % smallest_page == 0 && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
	    header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) <= smallest_page) {
		l->segments = (const ElfW(Phdr) *)(l->start + header->e_phoff);
		l->segment_count = header->e_phnum;
	}
}

static void find_build_id(struct object *o, const struct loaded *l) {
	for (size_t i = 0; i < l->segment_count; i++) {
		const ElfW(Phdr) *s = &l->segments[i];
		uintptr_t at = l->bias + s->p_vaddr, end = at + s->p_memsz, padding = s->p_align == 8 ? 7 : 3;
		if (s->p_type != PT_NOTE || at < l->start || end > l->end)
			continue;
		while (at + sizeof(ElfW(Nhdr)) <= end) {
			const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
			uintptr_t id = (at + sizeof *note + note->n_namesz + padding) & ~padding;
			if (id + note->n_descsz <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
			    memcmp(note + 1, "GNU", 4) == 0 && note->n_descsz <= sizeof o->id) {
				o->loaded_id = (const uint8_t *)id;
				o->id_bytes = note->n_descsz;
				memcpy(o->id, o->loaded_id, o->id_bytes);
				return;
			}
			at = (id + note->n_descsz + padding) & ~padding;
		}
	}
}

static void copy_path(struct object *o, const char *name) {
	// A reader may run in another directory. The C library's getcwd can allocate.
	if (name[0] != '/' && name[0] != 0) {
		long bytes = syscall(SYS_getcwd, o->path, sizeof o->path / 2);
		if (bytes > 0) {
			o->path[bytes - 1] = '/';
			o->name_at = bytes;
		}
	}
	memcpy(o->path + o->name_at, name, strnlen(name, sizeof o->path - o->name_at - 1));
}

// Two threads may add one object at once. Their stacks then merge when they are named.
static const struct object *add_object(struct loaded *l) {
	uint32_t number = LOAD(last_number) < OBJECT_LIMIT ? ADD(last_number, 1) + 1 : OBJECT_LIMIT;
	if (number >= OBJECT_LIMIT)
		return NULL;
	struct object *o = &allocprof_objects[number];
	o->start = l->start, o->end = l->end, o->bias = l->bias, o->unwind_table = l->unwind_table;
	if (!l->segments)
		find_segments(l);
	find_build_id(o, l);
	copy_path(o, l->name);
	RELEASE(o->number, number);
	return o;
}

static bool is_same(const struct object *o, const struct loaded *l) {
	if (!ACQUIRE(o->number) || o->start != l->start || o->end != l->end || o->unwind_table != l->unwind_table)
		return false;
	if (o->id_bytes)
		return memcmp(o->id, o->loaded_id, o->id_bytes) == 0;
	return strncmp(o->path + o->name_at, l->name, sizeof o->path - o->name_at - 1) == 0;
}

const struct object *allocprof_object_at(uintptr_t address) {
	if (allocprof_home && address >= allocprof_home->start && address < allocprof_home->end)
		return allocprof_home;
	struct loaded l = {.address = address};
	if (!ask_linker(&l))
		return NULL;
	for (uint32_t number = 1, last = LOAD(last_number); number <= last && number < OBJECT_LIMIT; number++)
		if (is_same(&allocprof_objects[number], &l))
			return &allocprof_objects[number];
	return add_object(&l);
}

void allocprof_find_home(void) {
	// This comes first, since _dl_find_object gives only one segment of a program with gaps.
	allocprof_home = allocprof_object_at((uintptr_t)search_segments);
#if defined(DLFO_STRUCT_HAS_EH_DBASE) && defined(INTERPOSES)
	find_object = allocprof_next("_dl_find_object");
#endif
}
