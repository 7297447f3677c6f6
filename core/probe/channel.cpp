#include "probe/channel.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "probe/bits.hpp"
#include "probe/thread_state.hpp"
#include "wire/rendezvous.hpp"

namespace memtide::probe {
namespace {

sockaddr_un recorder_address;
socklen_t recorder_address_length = 0;
std::uint64_t interval = wire::default_interval;
std::uint64_t salt = 0;
wire::Hello hello;
/// Atomic for the sake of a child that another thread forks while this is being changed.
constinit std::atomic<wire::Ring*> mapped_ring{nullptr};
/// Where the ring before this one was. A thread may still be writing there, so it is never unmapped.
void* retired_ring = nullptr;
/// Lies in a page that the kernel clears in every child, so that none can write into its parent's ring.
std::atomic<wire::Ring*>* published_ring = nullptr;

class Descriptor {
public:
    explicit Descriptor(long number) : number_(static_cast<int>(number)) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() {
        if (number_ >= 0) {
            syscall(SYS_close, number_);
        }
    }
    int number() const { return number_; }

private:
    int number_;
};

void* map(std::size_t size, int flags, int descriptor, void* place = nullptr) {
    const long address = syscall(SYS_mmap, place, size, PROT_READ | PROT_WRITE,
                                 flags | (place != nullptr ? MAP_FIXED : 0), descriptor, 0L);
    return address == -1 ? nullptr : reinterpret_cast<void*>(address);
}

/// Gives the ring's memory back, but leaves its addresses writable.
void blank(void* ring) {
    map(sizeof(wire::Ring), MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, ring);
}

bool make_page_for_publishing() {
    void* page = map(page_size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (page == nullptr || syscall(SYS_madvise, page, page_size, MADV_WIPEONFORK) != 0) {
        return false;
    }
    published_ring = static_cast<std::atomic<wire::Ring*>*>(page);
    return true;
}

Descriptor new_socket() {
    return Descriptor(syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

/// A recorder that was killed has not closed its rings.
bool recorder_is_listening() {
    return syscall(SYS_connect, new_socket().number(), &recorder_address, recorder_address_length) == 0 ||
           errno == EAGAIN;
}

const char* find_variable(char** environment, const char* name) {
    const std::size_t length = std::strlen(name);
    for (; environment != nullptr && *environment != nullptr; ++environment) {
        if (std::strncmp(*environment, name, length) == 0 && (*environment)[length] == '=') {
            return *environment + length + 1;
        }
    }
    return nullptr;
}

/// Anyone can take an abstract name once the recorder has let go of it.
bool connect_to_trusted_peer(const Descriptor& socket) {
    ucred peer{};
    socklen_t length = sizeof peer;
    if (syscall(SYS_connect, socket.number(), &recorder_address, recorder_address_length) != 0 ||
        syscall(SYS_getsockopt, socket.number(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 ||
        (peer.uid != 0 && peer.uid != syscall(SYS_geteuid))) {
        return false;
    }
    // The ledger reads allocators' headers from outside. Under Yama, only an ancestor may do that unasked; the peer is
    // the supervisor, and its leave extends to its child, the recorder.
    // One who has injected the probe has that leave already, perhaps by a setting that this would replace.
    if (hello.late == 0) {
        syscall(SYS_prctl, PR_SET_PTRACER, static_cast<long>(peer.pid), 0L, 0L, 0L);
    }
    return true;
}

bool size_and_seal(const Descriptor& memory) {
    // Going over `ulimit -f` would raise SIGXFSZ.
    rlimit largest_file{};
    return syscall(SYS_getrlimit, RLIMIT_FSIZE, &largest_file) == 0 && largest_file.rlim_cur >= sizeof(wire::Ring) &&
           syscall(SYS_ftruncate, memory.number(), sizeof(wire::Ring)) == 0 &&
           syscall(SYS_fcntl, memory.number(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
}

bool send_hello(const Descriptor& socket, const Descriptor& memory) {
    wire::HelloMessage message(hello);
    cmsghdr* control = CMSG_FIRSTHDR(&message.header);
    *control = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    const int number = memory.number();
    std::memcpy(CMSG_DATA(control), &number, sizeof number);
    return syscall(SYS_sendmsg, socket.number(), &message.header, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof hello;
}

}  // namespace

bool configure_channel(int argument_count, char** arguments, char** environment) {
    const char* name = find_variable(environment, wire::socket_variable);
    if (name == nullptr) {
        return false;
    }
    recorder_address_length = wire::abstract_address(name, recorder_address);
    if (const char* digits = find_variable(environment, wire::interval_variable)) {
        for (interval = 0; *digits >= '0' && *digits <= '9'; ++digits) {
            interval = interval * 10 + static_cast<std::uint64_t>(*digits - '0');
        }
    }

    hello.version = wire::Hello::current_version;
    hello.stack_start = address_of(arguments) - sizeof(long);
    for (int index = 0; index < argument_count; ++index) {
        const std::size_t length =
            std::min(std::strlen(arguments[index]) + 1, sizeof hello.command - hello.command_length);
        std::memcpy(hello.command + hello.command_length, arguments[index], length);
        hello.command_length += length;
    }

    return make_page_for_publishing();
}

void connect_to_recorder() {
    // After a fork the old pid is the parent's, even if that has exited already.
    hello.parent_pid = hello.pid != 0 ? hello.pid : static_cast<std::int32_t>(syscall(SYS_getppid));
    hello.pid = static_cast<std::int32_t>(syscall(SYS_getpid));
    hello.time = monotonic_now();
    salt = mix(hello.time, static_cast<std::uint64_t>(hello.pid));

    const Descriptor socket = new_socket();
    const Descriptor memory(syscall(SYS_memfd_create, wire::ring_name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    void* ring = size_and_seal(memory) ? map(sizeof(wire::Ring), MAP_SHARED, memory.number(), retired_ring) : nullptr;
    if (ring == nullptr) {
        return;
    }
    if (!connect_to_trusted_peer(socket) || !send_hello(socket, memory)) {
        if (ring == retired_ring) {
            blank(ring);
        } else {
            syscall(SYS_munmap, ring, sizeof(wire::Ring));
        }
        return;
    }
    syscall(SYS_madvise, ring, sizeof(wire::Ring), MADV_DONTDUMP);
    retired_ring = nullptr;
    mapped_ring.store(static_cast<wire::Ring*>(ring));
    published_ring->store(static_cast<wire::Ring*>(ring), std::memory_order_release);
}

void reconnect_after_fork(bool parent_is_recorded) {
    wire::Ring* inherited = mapped_ring.exchange(nullptr);
    if (inherited == nullptr) {
        return;
    }
    const bool interrupts_a_hook = this_thread.in_probe;
    const ProbeScope scope;
    if (interrupts_a_hook) {
        // Forked by a signal handler: the hook will go on writing to this address.
        blank(inherited);
    } else {
        syscall(SYS_munmap, inherited, sizeof(wire::Ring));
    }
    if (parent_is_recorded) {
        hello.late = 0;
        connect_to_recorder();
    }
}

wire::Invitation::Answer accept_invitation(const wire::Invitation& invitation) {
    using enum wire::Invitation::Answer;
    sockaddr_un address{};
    const socklen_t length = wire::abstract_address(invitation.socket, address);
    if (active_ring() != nullptr && recorder_is_listening()) {
        // If it is the one who asks, this is a forked child whose hello has crossed with the invitation.
        return std::memcmp(&address, &recorder_address, sizeof address) == 0 ? Later : HasRecorder;
    }
    if (is_exact()) {
        return IsExact;
    }
    if (published_ring == nullptr && !make_page_for_publishing()) {
        return NoLink;
    }
    published_ring->store(nullptr);
    wire::Ring* previous = mapped_ring.exchange(nullptr);
    recorder_address = address;
    recorder_address_length = length;
    hello = invitation.hello;
    connect_to_recorder();
    // Two places take turns, so that attaching again and again takes no more address space.
    if (previous != nullptr) {
        blank(previous);
        retired_ring = previous;
    }
    return active_ring() != nullptr ? Done : NoLink;
}

wire::Ring* active_ring() {
    wire::Ring* ring = published_ring == nullptr ? nullptr : published_ring->load(std::memory_order_acquire);
    return ring != nullptr && ring->closed.load(std::memory_order_relaxed) == 0 ? ring : nullptr;
}

std::uint64_t base_interval() {
    return interval;
}

std::uint64_t ring_salt() {
    return salt;
}

void report_limitation(wire::Limitation limitation) {
    if (wire::Ring* ring = active_ring()) {
        ring->limitations.fetch_or(limitation, std::memory_order_relaxed);
    }
}

std::uint64_t monotonic_now() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(now.tv_nsec);
}

std::uint32_t thread_id() {
    if (this_thread.id == 0) {
        this_thread.id = static_cast<std::uint32_t>(syscall(SYS_gettid));
    }
    return this_thread.id;
}

bool Patience::wait(wire::Ring& ring) {
    // Naps are counted rather than timed, so that a job that was suspended does not blame the recorder.
    constexpr timespec nap{.tv_nsec = 200'000};
    constexpr int most_naps = 20'000;
    if (const std::uint64_t progress = ring.tail.load(std::memory_order_relaxed); progress != tail_) {
        tail_ = progress;
        naps_ = 0;
    }
    if (++naps_ > most_naps) {
        report_limitation(wire::GaveUpWaiting);
        published_ring->store(nullptr, std::memory_order_relaxed);
    }
    if (active_ring() != &ring) {
        return false;
    }
    syscall(SYS_nanosleep, &nap, nullptr);
    return true;
}

}  // namespace memtide::probe
