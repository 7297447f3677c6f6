#include "record/abstract_socket.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <random>

#include "wire/rendezvous.hpp"

namespace memtide::record {

std::string bind_to_new_name(const system::Descriptor& socket) {
    std::random_device random;
    std::string name = fmt::format("memtide-{}-{:08x}{:08x}", getpid(), random(), random());
    sockaddr_un address{};
    const socklen_t length = wire::abstract_address(name.c_str(), address);
    if (bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), length) != 0) {
        system::fail_with_errno("cannot make a socket for the job to reach the recorder");
    }
    return name;
}

}  // namespace memtide::record
