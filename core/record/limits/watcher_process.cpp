#include "record/limits/watcher_process.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "record/progress/mark_link.hpp"
#include "system/title.hpp"

namespace memtide::record {
namespace {

bool has_event(int link, short event, Time patience) {
    pollfd watched{link, event, 0};
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(std::max(patience, Time{}));
    return poll(&watched, 1, static_cast<int>(milliseconds.count())) > 0;
}

[[noreturn]] void be_watcher(const WatchOptions& options, WatchedRecording recording, int link, pid_t parent) {
    // It holds the job's standard error, so a recorder that has been stopped must not keep it alive.
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() != parent) {
        _exit(0);
    }
    setsid();
    system::set_process_title("memtide-watch");
    system::close_all_but(std::array{link, STDERR_FILENO});
    // What the user's command leaves running would otherwise come to the supervisor, and pass for part of the job.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    // It ends with the recording.
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, nullptr);
    std::signal(SIGCHLD, SIG_DFL);
    try {
        options.watch(recording);
    } catch (const std::exception&) {
        _exit(1);
    }
    _exit(0);
}

}  // namespace

std::optional<Alert> WatchedRecording::next_alert(Time patience) {
    Alert alert;
    return has_event(link_, POLLIN, patience) && recv(link_, &alert, sizeof alert, 0) == sizeof alert
               ? std::optional(alert)
               : std::nullopt;
}

bool WatchedRecording::ends_within(Time patience) const {
    return has_event(link_, POLLRDHUP, patience);
}

void WatchedRecording::note_warning() const {
    send_order(order_socket_, Order::NoteWarning, "");
}

WatcherProcess::WatcherProcess(const WatchOptions& options, const std::filesystem::path& capture,
                               const std::string& order_socket) {
    auto [ours, theirs] = system::message_pipe();
    const pid_t parent = getpid();
    pid_ = Pid{fork()};
    if (pid_.value < 0) {
        system::fail_with_errno("cannot start the watcher");
    }
    if (pid_.value == 0) {
        be_watcher(options, {absolute(capture), order_socket, theirs.get()}, theirs.get(), parent);
    }
    link_ = std::move(ours);
}

void WatcherProcess::send(const Alert& alert) const {
    static_assert(std::is_trivially_copyable_v<Alert>);
    ::send(link_.get(), &alert, sizeof alert, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void WatcherProcess::finish() const {
    shutdown(link_.get(), SHUT_WR);
    has_event(link_.get(), POLLRDHUP, std::chrono::seconds(3));
}

}  // namespace memtide::record
