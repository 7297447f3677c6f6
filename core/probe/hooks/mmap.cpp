#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <cstdarg>
#include <optional>

#include "probe/bits.hpp"
#include "probe/channel.hpp"
#include "probe/events.hpp"
#include "probe/pools.hpp"
#include "probe/real_functions.hpp"
#include "probe/system_calls.hpp"

// Every mapping is reported, with a weight of one: next to the system call and its page faults, a stack costs little.

// Linux 5.7 has it, and the tarball's headers do not.
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

using namespace memtide::probe;
using memtide::wire::Source;

namespace {

std::size_t whole_pages(std::size_t length) {
    return (length + page_size - 1) / page_size * page_size;
}

/// An allocator's own mappings are counted as the blocks inside them. It may also be holding its lock.
bool is_counted(const void* caller) {
    return !this_thread.covered && !is_inside_allocator(address_of(caller));
}

/// Also tells the recorder of a file that could be left behind.
bool note_shared_memory(int descriptor) {
    const ProbeScope scope;
    struct stat file{};
    struct statfs system{};
    if (system_call(SYS_fstatfs, descriptor, &system) != 0 ||
        (system.f_type != TMPFS_MAGIC && system.f_type != HUGETLBFS_MAGIC) ||
        system_call(SYS_fstat, descriptor, &file) != 0 || !S_ISREG(file.st_mode)) {
        return false;
    }
    if (memtide::wire::Ring* ring = active_ring(); ring != nullptr && file.st_nlink > 0) {
        send(*ring, memtide::wire::SharedFile{monotonic_now(), file.st_dev, file.st_ino});
    }
    return true;
}

/// Nothing for files and devices: they are not memory that the job has used up.
std::optional<Source> classify(int protection, int flags, int descriptor) {
    const bool anonymous = (flags & MAP_ANONYMOUS) != 0;
    if ((flags & MAP_SHARED) == 0) {
        const bool reserves = protection == PROT_NONE || (flags & MAP_NORESERVE) != 0;
        return anonymous ? std::optional(reserves ? Source::Reservation : Source::Mapping) : std::nullopt;
    }
    return protection != PROT_NONE && (anonymous || note_shared_memory(descriptor))
               ? std::optional(Source::SharedMapping)
               : std::nullopt;
}

}  // namespace

MEMTIDE_HOOK void* mmap(void* hint, std::size_t length, int protection, int flags, int descriptor,
                        off_t offset) noexcept {
    void* address = real.mmap(hint, length, protection, flags, descriptor, offset);
    const void* caller = __builtin_return_address(0);
    if (address == MAP_FAILED) {
        if (is_counted(caller)) {
            report_refusal(length);
        }
        return address;
    }
    const bool private_memory = (flags & (MAP_ANONYMOUS | MAP_SHARED)) == MAP_ANONYMOUS;
    if ((private_memory && report_if_pool(address, whole_pages(length), caller)) || !is_counted(caller)) {
        return address;
    }
    if (const auto source = classify(protection, flags, descriptor)) {
        report_allocation(address, whole_pages(length), 1, *source);
    } else if ((flags & MAP_FIXED) != 0) {
        report_unmap(address, whole_pages(length), Finality::Final);
    }
    return address;
}

MEMTIDE_HOOK [[gnu::alias("mmap")]] void* mmap64(void*, std::size_t, int, int, int, off64_t) noexcept;

MEMTIDE_HOOK int munmap(void* address, std::size_t length) noexcept {
    if (address_of(address) % page_size == 0) {
        report_unmap(address, whole_pages(length), Finality::Final);
    }
    return real.munmap(address, length);
}

MEMTIDE_HOOK void* mremap(void* address, std::size_t old_length, std::size_t length, int flags, ...) noexcept {
    void* target = nullptr;
    if ((flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0) {
        va_list arguments;
        va_start(arguments, flags);
        target = va_arg(arguments, void*);
        va_end(arguments);
    }
    if (!is_counted(__builtin_return_address(0)) || old_length == 0) {
        return real.mremap(address, old_length, length, flags, target);
    }
    report_unmap(address, whole_pages(old_length), Finality::Provisional);
    void* moved = real.mremap(address, old_length, length, flags, target);
    if (moved == MAP_FAILED) {
        restore_range(address);
    } else {
        report_allocation(moved, whole_pages(length), 1, Source::Remapping);
        confirm_release();
    }
    return moved;
}

// glibc's malloc does not come through here. Whoever does would otherwise look like free space in its heap.
MEMTIDE_HOOK void* sbrk(std::intptr_t increment) noexcept {
    void* old_end = real.sbrk(increment);
    if (old_end == MAP_FAILED || increment == 0 || !is_counted(__builtin_return_address(0))) {
        return old_end;
    }
    if (increment > 0) {
        report_allocation(old_end, static_cast<std::size_t>(increment), 1, Source::Mapping);
    } else {
        report_unmap(static_cast<char*>(old_end) + increment, static_cast<std::size_t>(-increment), Finality::Final);
    }
    return old_end;
}
