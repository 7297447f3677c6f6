#include "system/descriptor.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "model/error.hpp"
#include "system/proc/kernel_text.hpp"

namespace memtide::system {

Descriptor::~Descriptor() {
    if (number_ >= 0) {
        close(number_);
    }
}

std::pair<Descriptor, Descriptor> message_pipe() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        fail_with_errno("cannot make a socket");
    }
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::vector<int> open_descriptors() {
    std::vector<int> numbers = numbered_entries("/proc/self/fd").value_or(std::vector<int>{});
    // The listing includes the descriptor that it was made with.
    std::erase_if(numbers, [](int number) { return fcntl(number, F_GETFD) < 0; });
    return numbers;
}

void close_all_but(std::span<const int> kept) {
    for (const int number : open_descriptors()) {
        if (std::ranges::find(kept, number) == kept.end()) {
            close(number);
        }
    }
    occupy_standard_streams();
}

void occupy_standard_streams() {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
        if (fcntl(stream, F_GETFD) < 0) {
            open("/dev/null", O_RDWR | O_CLOEXEC);
        }
    }
}

void fail_with_errno(const std::string& what) {
    const int cause = errno;
    throw Error(what + ": " + std::strerror(cause));
}

}  // namespace memtide::system
