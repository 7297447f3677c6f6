#include "record/progress/mark_link.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "model/error.hpp"
#include "model/text.hpp"
#include "record/abstract_socket.hpp"
#include "record/clock.hpp"
#include "wire/rendezvous.hpp"

namespace memtide::record {
namespace {

constexpr std::size_t longest_datagram = 1024;

}  // namespace

MarkListener::MarkListener() : socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
    const int yes = 1;
    setsockopt(socket_.get(), SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes);
    name_ = bind_to_new_name(socket_);
}

std::optional<std::string> MarkListener::receive() const {
    std::array<char, longest_datagram> text{};
    iovec part{text.data(), text.size()};
    // With room for the credentials alone, the kernel closes any descriptor that comes along.
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
    msghdr header{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
    const ssize_t length = recvmsg(socket_.get(), &header, MSG_DONTWAIT);
    if (length < 0) {
        return std::nullopt;
    }
    const cmsghdr* attached = CMSG_FIRSTHDR(&header);
    if (attached == nullptr || attached->cmsg_type != SCM_CREDENTIALS) {
        return "";
    }
    ucred sender{};
    std::memcpy(&sender, CMSG_DATA(attached), sizeof sender);
    return sender.uid == geteuid() || sender.uid == 0 ? std::string(text.data(), static_cast<std::size_t>(length)) : "";
}

namespace {

/// Empty if no recorder listens under that name.
system::Descriptor connect_to_listener(const std::string& socket_name) {
    // The name may come from a capture, which must not be able to aim this at another program.
    if (!socket_name.starts_with("memtide-")) {
        return {};
    }
    system::Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    sockaddr_un address{};
    const socklen_t length = wire::abstract_address(socket_name.c_str(), address);
    if (connect(sender.get(), reinterpret_cast<const sockaddr*>(&address), length) != 0) {
        return {};
    }
    return sender;
}

}  // namespace

bool send_order(const std::string& socket_name, Order order, const std::string& label) {
    const system::Descriptor sender = connect_to_listener(socket_name);
    if (!sender) {
        return false;
    }
    // A recorder that is stopped must not hold up the job.
    constexpr timeval patience{.tv_usec = 200'000};
    setsockopt(sender.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    const std::string text =
        fmt::format("{}{} {}", static_cast<char>(order), monotonic_nanoseconds(), elide(label, longest_datagram / 2));
    return send(sender.get(), text.data(), text.size(), MSG_NOSIGNAL) > 0;
}

bool is_listening(const std::string& socket_name) {
    return static_cast<bool>(connect_to_listener(socket_name));
}

void send_mark(const std::string& label) {
    const char* name = std::getenv(wire::marks_variable);
    if (name == nullptr) {
        throw Error(
            "nothing is being recorded here: call 'memtide mark' from a job that 'memtide run' has started, or use "
            "'memtide control FILE mark LABEL'");
    }
    // A mark that is lost with its recorder is no reason for the job's script to fail.
    send_order(name, Order::Mark, label);
}

}  // namespace memtide::record
