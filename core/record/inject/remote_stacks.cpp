#include "record/inject/remote_stacks.hpp"

#include <elfutils/libdwfl.h>

namespace memtide::record {
namespace {

constexpr std::size_t most_frames = 20'000;

int take_frame(Dwfl_Frame* frame, void* data) {
    auto& addresses = *static_cast<std::vector<std::uint64_t>*>(data);
    Dwarf_Addr address = 0;
    if (!dwfl_frame_pc(frame, &address, nullptr)) {
        return DWARF_CB_ABORT;
    }
    addresses.push_back(address);
    return addresses.size() < most_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/// A thread is standing still, and .eh_frame is enough.
int no_debug_file(Dwfl_Module* /*module*/, void** /*data*/, const char* /*name*/, Dwarf_Addr /*base*/,
                  const char* /*file*/, const char* /*link*/, GElf_Word /*checksum*/, char** /*found*/) {
    return -1;
}

constexpr Dwfl_Callbacks callbacks{.find_elf = dwfl_linux_proc_find_elf, .find_debuginfo = no_debug_file};

}  // namespace

RemoteStacks::RemoteStacks(Pid process) : session_(dwfl_begin(&callbacks), dwfl_end) {
    if (session_ && (dwfl_linux_proc_report(session_.get(), process.value) != 0 ||
                     dwfl_report_end(session_.get(), nullptr, nullptr) != 0 ||
                     dwfl_linux_proc_attach(session_.get(), process.value, true) != 0)) {
        session_.reset();
    }
}

std::vector<std::uint64_t> RemoteStacks::unwind(Pid thread) const {
    std::vector<std::uint64_t> addresses;
    if (session_) {
        dwfl_getthread_frames(session_.get(), thread.value, take_frame, &addresses);
    }
    return addresses;
}

}  // namespace memtide::record
