#include "probe/channel.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <ctime>

#include "probe/bits.hpp"
#include "probe/real_functions.hpp"
#include "probe/system_calls.hpp"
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
/// gVisor and Linux before 4.14 have no such pages. A child is then told from its parent by its pid.
bool is_wiped_on_fork = true;

class Descriptor {
public:
    explicit Descriptor(long number) : number_(static_cast<int>(number)) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() {
        if (number_ >= 0) {
            system_call(SYS_close, number_);
        }
    }
    int number() const { return number_; }

private:
    int number_;
};

void* map(std::size_t size, int flags, int descriptor, void* place = nullptr) {
    const long address = system_call(SYS_mmap, place, size, PROT_READ | PROT_WRITE,
                                     flags | (place != nullptr ? MAP_FIXED : 0), descriptor, 0L);
    return address == -1 ? nullptr : reinterpret_cast<void*>(address);
}

/// Gives the ring's memory back, but leaves its addresses writable.
void blank(void* ring) {
    map(sizeof(wire::Ring), MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, ring);
}

bool make_page_for_publishing() {
    void* page = map(page_size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (page == nullptr) {
        return false;
    }
    is_wiped_on_fork = system_call(SYS_madvise, page, page_size, MADV_WIPEONFORK) == 0;
    published_ring = static_cast<std::atomic<wire::Ring*>*>(page);
    return true;
}

[[gnu::noinline]] bool is_connected_process() {
    const ProbeScope scope;
    return system_call(SYS_getpid) == hello.pid;
}

Descriptor new_socket() {
    return Descriptor(system_call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

/// A recorder that was killed has not closed its rings.
bool recorder_is_listening() {
    return system_call(SYS_connect, new_socket().number(), &recorder_address, recorder_address_length) == 0 ||
           errno == EAGAIN;
}

/// Anyone can take an abstract name once the recorder has let go of it.
bool connect_to_trusted_peer(const Descriptor& socket) {
    ucred peer{};
    socklen_t length = sizeof peer;
    if (system_call(SYS_connect, socket.number(), &recorder_address, recorder_address_length) != 0 ||
        system_call(SYS_getsockopt, socket.number(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 ||
        (peer.uid != 0 && peer.uid != system_call(SYS_geteuid))) {
        return false;
    }
    // The ledger reads allocators' headers from outside. Under Yama, only an ancestor may do that unasked; the peer is
    // the supervisor, and its leave extends to its child, the recorder.
    // One who has injected the probe has that leave already, perhaps by a setting that this would replace.
    if (hello.late == 0) {
        system_call(SYS_prctl, PR_SET_PTRACER, static_cast<long>(peer.pid), 0L, 0L, 0L);
    }
    return true;
}

bool size_and_seal(const Descriptor& memory) {
    // Going over `ulimit -f` would raise SIGXFSZ.
    rlimit largest_file{};
    // Under a tight `ulimit -v` the ring would take room that the job needs.
    rlimit address_space{};
    return system_call(SYS_getrlimit, RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur >= 128U << 20U &&
           system_call(SYS_getrlimit, RLIMIT_FSIZE, &largest_file) == 0 &&
           largest_file.rlim_cur >= sizeof(wire::Ring) &&
           system_call(SYS_ftruncate, memory.number(), sizeof(wire::Ring)) == 0 &&
           system_call(SYS_fcntl, memory.number(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
}

bool send_hello(const Descriptor& socket, const Descriptor& memory) {
    wire::HelloMessage message(hello);
    cmsghdr* control = CMSG_FIRSTHDR(&message.header);
    *control = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    const int number = memory.number();
    std::memcpy(CMSG_DATA(control), &number, sizeof number);
    return system_call(SYS_sendmsg, socket.number(), &message.header, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof hello;
}

}  // namespace

bool configure_channel(int argument_count, char** arguments, const char* name, const char* digits) {
    if (name == nullptr) {
        return false;
    }
    recorder_address_length = wire::abstract_address(name, recorder_address);
    interval = digits != nullptr ? leading_digits(digits) : interval;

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
    hello.parent_pid = hello.pid != 0 ? hello.pid : static_cast<std::int32_t>(system_call(SYS_getppid));
    hello.pid = static_cast<std::int32_t>(system_call(SYS_getpid));
    hello.time = monotonic_now();
    salt = mix(hello.time, static_cast<std::uint64_t>(hello.pid));

    const Descriptor socket = new_socket();
    const Descriptor memory(system_call(SYS_memfd_create, wire::ring_name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    void* ring = size_and_seal(memory) ? map(sizeof(wire::Ring), MAP_SHARED, memory.number(), retired_ring) : nullptr;
    if (ring == nullptr) {
        return;
    }
    if (!connect_to_trusted_peer(socket) || !send_hello(socket, memory)) {
        if (ring == retired_ring) {
            blank(ring);
        } else {
            system_call(SYS_munmap, ring, sizeof(wire::Ring));
        }
        return;
    }
    system_call(SYS_madvise, ring, sizeof(wire::Ring), MADV_DONTDUMP);
    retired_ring = nullptr;
    mapped_ring.store(static_cast<wire::Ring*>(ring));
    published_ring->store(static_cast<wire::Ring*>(ring), std::memory_order_release);
}

void reconnect_after_fork(bool parent_is_recorded) {
    wire::Ring* inherited = mapped_ring.exchange(nullptr);
    if (inherited == nullptr) {
        return;
    }
    published_ring->store(nullptr, std::memory_order_relaxed);
    const bool interrupts_a_hook = this_thread.in_probe;
    const ProbeScope scope;
    look_for_filters();
    if (interrupts_a_hook) {
        // Forked by a signal handler: the hook will go on writing to this address.
        blank(inherited);
    } else {
        system_call(SYS_munmap, inherited, sizeof(wire::Ring));
    }
    if (parent_is_recorded && !is_filtered()) {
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
    interval = invitation.interval;
    // The injector has made sure that it has the same ones.
    set_filters_at_start(count_filters());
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
    const bool is_open = ring != nullptr && ring->closed.load(std::memory_order_relaxed) == 0;
    return is_open && (is_wiped_on_fork || is_connected_process()) ? ring : nullptr;
}

wire::Ring* sampling_ring() {
    if (is_filtered()) [[unlikely]] {
        report_limitation(wire::OwnFilter);
        return nullptr;
    }
    return has_sanitizer() ? nullptr : active_ring();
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
    // Some clocks take a system call, and the strict mode of seccomp forbids even the time stamp counter.
    if (is_filtered()) {
        return 0;
    }
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(now.tv_nsec);
}

std::uint32_t thread_id() {
    if (this_thread.id == 0 && !is_filtered()) {
        this_thread.id = static_cast<std::uint32_t>(system_call(SYS_gettid));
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
    if (active_ring() != &ring || is_filtered()) {
        return false;
    }
    system_call(SYS_nanosleep, &nap, nullptr);
    return true;
}

}  // namespace memtide::probe
