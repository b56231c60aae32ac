/* Keep a process's resident memory to what it goes on using. */
#include <sys/mman.h>

#include <link.h>
#include <unistd.h>

#include "lib/base/diag.h"
#include "lib/base/resident.h"

/* Only whole pages of segments that cannot be written, so nothing is lost. */
static int
trim_object(
    struct dl_phdr_info *object, size_t size UNUSED, void *context UNUSED)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);

	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		size_t start = object->dlpi_addr + segment->p_vaddr;
		size_t first = (start + page - 1) / page * page;
		size_t end = (start + segment->p_filesz) / page * page;

		if (segment->p_type == PT_LOAD &&
		    (segment->p_flags & PF_W) == 0 && first < end)
			madvise((void *)first, end - first, MADV_DONTNEED);
	}
	return 0;
}

void
resident_trim(void)
{
	dl_iterate_phdr(trim_object, NULL);
}
