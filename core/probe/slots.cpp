#include "probe/slots.hpp"

#include <linux/futex.h>
#include <sys/mman.h>

#include <atomic>

#include "probe/system_calls.hpp"

namespace memtide::probe {
namespace {

/// Has the kernel add 0 to the word, which fails instead of raising a signal.
bool is_writable(std::uintptr_t word) {
    std::uint32_t nobody_waits = 0;
    return system_call(SYS_futex, &nobody_waits, FUTEX_WAKE_OP_PRIVATE, 0, 0L, word,
                       FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

}  // namespace

SlotWriter::SlotWriter(std::uintptr_t bias, std::span<const Elf64_Phdr> segments) {
    for (const Elf64_Phdr& segment : segments) {
        if (segment.p_type == PT_GNU_RELRO) {
            relro_start_ = (bias + segment.p_vaddr) / page_size * page_size;
            relro_end_ = bias + segment.p_vaddr + segment.p_memsz;
        }
    }
}

bool SlotWriter::awaits_protection() const {
    return relro_start_ + page_size <= relro_end_ && is_writable(relro_start_);
}

bool SlotWriter::replace(std::uintptr_t slot, std::uintptr_t before, std::uintptr_t after) {
    if (const std::uintptr_t page = slot / page_size * page_size; page != page_) {
        close();
        page_ = page;
        writable_ = is_writable(slot);
        opened_ = !writable_ && slot >= relro_start_ && slot < relro_end_ &&
                  system_call(SYS_mprotect, page_, page_size, PROT_READ | PROT_WRITE) == 0;
    }
    return (writable_ || opened_) &&
           std::atomic_ref(*reinterpret_cast<std::uintptr_t*>(slot)).compare_exchange_strong(before, after);
}

void SlotWriter::close() const {
    if (opened_) {
        system_call(SYS_mprotect, page_, page_size, PROT_READ);
    }
}

}  // namespace memtide::probe
