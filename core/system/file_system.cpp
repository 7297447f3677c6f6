#include "system/file_system.hpp"

#include <fcntl.h>
#include <sys/statfs.h>

#include <algorithm>
#include <array>

#include "system/descriptor.hpp"

namespace memtide::system {

bool is_remote(const std::filesystem::path& file) {
    // Several are not in the kernel's headers.
    constexpr auto types = std::to_array<std::uint32_t>({
        0x6969,      // NFS
        0xFF534D42,  // CIFS
        0xFE534D42,  // SMB2
        0x65735546,  // FUSE and virtiofs
        0x01021997,  // 9p
        0x00C36400,  // Ceph
        0x0BD00BD0,  // Lustre
        0x47504653,  // GPFS
        0x19830326,  // BeeGFS
        0xAAD7AAEA,  // PanFS
        0x18031977,  // WekaFS
        0x5346414F,  // OpenAFS
        0x6B414653,  // the kernel's AFS
        0x01161970,  // GFS2
        0x7461636F,  // OCFS2
        0x786F4256,  // VirtualBox
    });
    struct statfs system{};
    return statfs(file.c_str(), &system) == 0 &&
           std::ranges::count(types, static_cast<std::uint32_t>(system.f_type)) > 0;
}

bool can_lock(const std::filesystem::path& file) {
    const Descriptor opened(open(file.c_str(), O_RDONLY | O_CLOEXEC));
    struct flock first_byte{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_len = 1};
    return fcntl(opened.get(), F_SETLK, &first_byte) == 0;
}

}  // namespace memtide::system
