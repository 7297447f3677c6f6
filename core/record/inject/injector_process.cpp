#include "record/inject/injector_process.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "model/error.hpp"
#include "record/inject/injector.hpp"
#include "system/title.hpp"
#include "wire/rendezvous.hpp"

namespace memtide::record {
namespace {

[[noreturn]] void be_injector(int link, const std::filesystem::path& probe, const std::string& socket_name) {
    setsid();
    system::set_process_title("memtide-inject");
    system::close_all_but(std::array{link});
    // It ends with the recorder, and then between two visits.
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, nullptr);
    std::signal(SIGCHLD, SIG_DFL);
    for (InjectionRequest request; recv(link, &request, sizeof request, 0) == sizeof request;) {
        Outcome outcome{Obstacle::NoSafePoint};
        try {
            outcome = inject(request, probe, socket_name);
        } catch (const std::exception&) {
            // Out of memory or of threads.
            outcome = {Obstacle::InjectorLost};
        }
        ::send(link, &outcome, sizeof outcome, MSG_NOSIGNAL);
    }
    _exit(0);
}

}  // namespace

InjectorProcess::InjectorProcess(const std::filesystem::path& probe_folder, const std::string& socket_name) {
    const std::filesystem::path probe = probe_folder / wire::injected_probe;
    if (std::error_code ignored; !std::filesystem::is_regular_file(probe, ignored)) {
        throw Error(
            fmt::format("the probe is missing from {}: reinstall memtide, or leave out --inject", probe.string()));
    }
    auto [ours, theirs] = system::message_pipe();
    pid_ = Pid{fork()};
    if (pid_.value < 0) {
        system::fail_with_errno("cannot start the injector");
    }
    if (pid_.value == 0) {
        be_injector(theirs.get(), probe, socket_name);
    }
    link_ = std::move(ours);
}

void InjectorProcess::send(const InjectionRequest& request) const {
    ::send(link_.get(), &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT);
}

std::optional<Outcome> InjectorProcess::receive() const {
    Outcome outcome;
    const ssize_t length = recv(link_.get(), &outcome, sizeof outcome, MSG_DONTWAIT);
    if (length < 0 && errno == EAGAIN) {
        return std::nullopt;
    }
    return length == sizeof outcome ? outcome : Outcome{Obstacle::InjectorLost};
}

void InjectorProcess::finish() {
    if (link_) {
        link_ = {};
        kill(pid_.value, SIGCONT);
        waitpid(pid_.value, nullptr, 0);
    }
}

}  // namespace memtide::record
