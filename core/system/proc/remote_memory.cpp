#include "system/proc/remote_memory.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace memtide::system {

RemoteMemory::RemoteMemory(const Proc& proc, Pid thread, Access access)
    : file_(open(proc.path(thread, "mem").c_str(), (access == Access::Read ? O_RDONLY : O_RDWR) | O_CLOEXEC)),
      failure_(file_ ? 0 : errno) {}

bool RemoteMemory::read_into(std::uint64_t address, std::span<std::byte> bytes) const {
    return pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) == std::ssize(bytes);
}

std::string RemoteMemory::read_text(std::uint64_t address, std::size_t longest) const {
    // A read that runs into the end of a mapping is only short.
    std::string text(longest, '\0');
    const ssize_t length = pread(file_.get(), text.data(), text.size(), static_cast<off_t>(address));
    text.resize(length > 0 ? std::min(text.find('\0'), longest) : 0);
    return text;
}

bool RemoteMemory::write_bytes(std::uint64_t address, std::span<const std::byte> bytes) const {
    return pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) == std::ssize(bytes);
}

}  // namespace memtide::system
