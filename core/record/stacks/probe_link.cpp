#include "record/stacks/probe_link.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/abstract_socket.hpp"
#include "system/proc/page_set.hpp"

namespace memtide::record {
namespace {

constexpr std::size_t most_silent_peers = 256;

/// A file that could shrink would let the peer raise SIGBUS in the recorder.
MappedRing map_ring(const system::Descriptor& memory) {
    struct stat status{};
    const int seals = fcntl(memory.get(), F_GET_SEALS);
    if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(memory.get(), &status) != 0 ||
        status.st_size != sizeof(wire::Ring)) {
        return nullptr;
    }
    void* address = mmap(nullptr, sizeof(wire::Ring), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
    return MappedRing(address == MAP_FAILED ? nullptr : static_cast<wire::Ring*>(address));
}

/// False if the peer has not spoken yet.
bool receive(const system::Descriptor& peer, std::vector<ProbeConnection>& connections) {
    ProbeConnection connection;
    wire::HelloMessage message(connection.hello);
    const ssize_t length = recvmsg(peer.get(), &message.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (length < 0) {
        return errno != EAGAIN;
    }
    int number = -1;
    if (const cmsghdr* control = CMSG_FIRSTHDR(&message.header);
        control != nullptr && control->cmsg_type == SCM_RIGHTS && control->cmsg_len == CMSG_LEN(sizeof number)) {
        std::memcpy(&number, CMSG_DATA(control), sizeof number);
    }
    const system::Descriptor memory(number);
    ucred credentials{};
    socklen_t size = sizeof credentials;
    if (length == sizeof(wire::Hello) && connection.hello.version == wire::Hello::current_version &&
        connection.hello.command_length <= wire::Hello::command_capacity &&
        getsockopt(peer.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size) == 0 && credentials.pid > 0) {
        // gVisor answers with the credentials of the one who asks.
        connection.pid = Pid{credentials.pid == getpid() ? connection.hello.pid : credentials.pid};
        connection.user = credentials.uid;
        connection.ring = map_ring(memory);
    }
    if (connection.ring) {
        connections.push_back(std::move(connection));
    }
    return true;
}

}  // namespace

void CloseRing::operator()(wire::Ring* ring) const {
    ring->closed.store(1, std::memory_order_relaxed);
    // A process that lives on keeps its mapping. All but the page with the flag can go.
    madvise(reinterpret_cast<char*>(ring) + system::page_size, sizeof *ring - system::page_size, MADV_REMOVE);
    munmap(ring, sizeof *ring);
}

ProbeListener::ProbeListener() : socket_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
    name_ = bind_to_new_name(socket_);
    if (listen(socket_.get(), SOMAXCONN) != 0) {
        system::fail_with_errno("cannot make the probe's socket");
    }
}

std::vector<ProbeConnection> ProbeListener::accept_all() {
    std::vector<ProbeConnection> connections;
    const auto take_hellos = [&] {
        std::erase_if(silent_, [&](const system::Descriptor& peer) { return receive(peer, connections); });
    };
    take_hellos();
    for (int count = 0; count < SOMAXCONN; ++count) {
        system::Descriptor peer(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (!peer) {
            break;
        }
        // The older ones are asked first again: one of them may be the image that this peer has replaced.
        silent_.push_back(std::move(peer));
        take_hellos();
        if (silent_.size() > most_silent_peers) {
            silent_.erase(silent_.begin());
        }
    }
    return connections;
}

}  // namespace memtide::record
