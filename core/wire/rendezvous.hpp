#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdint>

// Each image connects to the recorder's SEQPACKET socket, sends one Hello with its ring's memfd, and closes both.

namespace memtide::wire {

/// The socket's name in the abstract namespace.
constexpr const char* socket_variable = "MEMTIDE_SOCKET";
/// The mean number of bytes between samples, or 0 to record every block.
constexpr const char* interval_variable = "MEMTIDE_INTERVAL";
/// The name of the socket for steps and marks. Only programs that still have it are handed the probe.
constexpr const char* marks_variable = "MEMTIDE_MARKS";
/// How many seccomp filters the job started with, if any. Before Linux 5.9, the mode of seccomp stands for that.
constexpr const char* filters_variable = "MEMTIDE_FILTERS";
/// Without it, AddressSanitizer aborts the job if any library comes before its own.
constexpr const char* sanitizer_option = "verify_asan_link_order=0";

/// How the name of every library that memtide loads into jobs begins, and that of every kind of probe.
constexpr const char* library_stem = "libmemtide-";
constexpr const char* probe_stem = "libmemtide-probe";
constexpr const char* injected_probe = "libmemtide-probe-inject.so";
/// The name of each ring's memfd.
constexpr const char* ring_name = "memtide-ring";

constexpr std::uint64_t default_interval = 256 * 1024;

struct Hello {
    static constexpr std::uint32_t current_version = 0x6D740006;
    static constexpr std::size_t command_capacity = 2048;

    std::uint32_t version;
    /// Both as the process sees them, which is not how the recorder does if it has a pid namespace of its own.
    std::int32_t pid;
    std::int32_t parent_pid;
    std::uint32_t command_length;
    std::uint64_t time;
    /// Field 28 of /proc/PID/stat, which tells one exec from the next.
    std::uint64_t stack_start;
    /// The image had been running without being recorded.
    std::uint64_t late;
    /// The arguments, each ended by a NUL. The process may be gone before the recorder could look.
    char command[command_capacity];
};

/// Returns the address's length.
inline socklen_t abstract_address(const char* name, sockaddr_un& address) {
    address = {.sun_family = AF_UNIX};
    std::size_t length = 1;
    for (; *name != '\0' && length < sizeof address.sun_path; ++name) {
        address.sun_path[length++] = *name;
    }
    return static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length);
}

/// A message of one Hello and one descriptor, for sendmsg and recvmsg.
struct HelloMessage {
    explicit HelloMessage(Hello& hello) : part{&hello, sizeof hello} {}
    HelloMessage(const HelloMessage&) = delete;
    HelloMessage& operator=(const HelloMessage&) = delete;

    iovec part;
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
    msghdr header{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = CMSG_LEN(sizeof(int))};
};

}  // namespace memtide::wire
