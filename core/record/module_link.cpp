#include "record/module_link.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <map>

namespace memtide::record {

void ModuleLink::send_bytes(std::string_view bytes) const {
    send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void ModuleLink::invite(wire::Invitation invitation, const std::string& marks_socket,
                        const std::filesystem::path& capture) {
    invitation.interval = interval_;
    send_bytes(fmt::format("ready{0}{1}{0}{2}{0}{3}", '\0', getpid(), marks_socket, absolute(capture).string()));
    send_bytes({reinterpret_cast<const char*>(&invitation), sizeof invitation});
    char ignored = 0;
    recv(socket_.get(), &ignored, 1, 0);
}

ModuleLink::Request ModuleLink::take_request() {
    static const std::map<std::string_view, Request> requests{
        {"begin", Request::Begin},     {"begin-with-peak", Request::BeginWithPeak},
        {"pause", Request::Pause},     {"resume", Request::Resume},
        {"measure", Request::Measure}, {"variables", Request::Variables},
        {"stop", Request::Stop}};
    std::array<char, 32> word{};
    const ssize_t length = socket_ ? recv(socket_.get(), word.data(), word.size(), MSG_DONTWAIT) : -1;
    if (!socket_ || (length < 0 && errno == EAGAIN)) {
        return Request::None;
    }
    const auto known = requests.find({word.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))});
    if (known == requests.end()) {
        socket_ = {};
        return Request::None;
    }
    return known->second;
}

void ModuleLink::answer(Time time, const Span& span) const {
    const auto error_of = [](const Amount& amount) {
        return std::llround(std::sqrt(static_cast<double>(std::max<std::int64_t>(amount.variance, 0))) * kib);
    };
    send_bytes(fmt::format("done{0}{1}{0}{2}{0}{3}{0}{4}{0}{5}", '\0', time.count(), span.live.bytes,
                           error_of(span.live), span.peak.bytes, error_of(span.peak)));
}

void ModuleLink::answer(const std::filesystem::path& capture) const {
    send_bytes(fmt::format("done{}{}", '\0', absolute(capture).string()));
}

void ModuleLink::refuse(std::string_view reason) const {
    send_bytes(fmt::format("error{}{}", '\0', reason));
}

}  // namespace memtide::record
