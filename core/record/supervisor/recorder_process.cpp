#include "record/supervisor/recorder_process.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "model/error.hpp"
#include "record/limits/watcher_process.hpp"
#include "record/stacks/probe_link.hpp"
#include "system/title.hpp"

// The supervisor sends the root's pid and later its exit. The recorder answers twice, when it is ready and when it is
// done, with `success` or with the text of an error. The second `success` is followed by the capture's path.

namespace memtide::record {
namespace {

constexpr std::string_view success = "\n";

template <class Value>
void send_value(int link, const Value& value) {
    static_assert(std::is_trivially_copyable_v<Value>);
    send(link, &value, sizeof value, MSG_NOSIGNAL | MSG_DONTWAIT);
}

template <class Value>
std::optional<Value> receive_value(int link, int timeout_ms, int flags = 0) {
    Value value{};
    pollfd ready{link, POLLIN, 0};
    return poll(&ready, 1, timeout_ms) > 0 && recv(link, &value, sizeof value, flags) == sizeof value
               ? std::optional(value)
               : std::nullopt;
}

void send_answer(int link, std::string_view text) {
    send(link, text.data(), text.size(), MSG_NOSIGNAL);
}

std::string receive_answer(int link) {
    std::array<char, 8192> text{};
    ssize_t length = recv(link, text.data(), text.size(), 0);
    if (length < 0 && errno == ECONNRESET) {
        // The recorder left without reading our last message. Its own is still there.
        length = recv(link, text.data(), text.size(), 0);
    }
    return length > 0 ? std::string(text.data(), static_cast<std::size_t>(length))
                      : "the recorder was killed or crashed";
}

[[noreturn]] void be_recorder(RecorderSetup setup, int capture_lock, int link) {
    setsid();
    system::set_process_title("memtide-rec");
    system::close_all_but(std::array{link, capture_lock, setup.listener != nullptr ? setup.listener->descriptor() : -1,
                                     setup.progress.marks->descriptor(), setup.progress.output,
                                     setup.watcher != nullptr ? setup.watcher->descriptor() : -1});
    setup.rules.excluded.push_back(Pid{getpid()});
    setup.root_peak_bound = [link] {
        const auto root = receive_value<RootExit>(link, 100, MSG_PEEK);
        return root ? std::optional(root->peak_bound) : std::nullopt;
    };
    try {
        Recorder recorder(std::move(setup));
        send_answer(link, success);
        std::string answer(success);
        if (const auto root = receive_value<Pid>(link, -1)) {
            const bool exited = recorder.record(*root);
            // If the supervisor was killed or is stopped, the exit status stays unknown.
            answer += recorder.finish(receive_value<RootExit>(link, exited ? 5000 : 0).value_or(RootExit{}));
        }
        send_answer(link, answer);
        // Freeing the symbols and live sets would only keep the next command waiting for the capture's lock.
        _exit(0);
    } catch (const std::exception& error) {
        send_answer(link, error.what());
    }
    _exit(1);
}

}  // namespace

RecorderProcess::RecorderProcess(RecorderSetup setup, int capture_lock) : capture_(absolute(setup.capture)) {
    {
        auto [ours, theirs] = system::message_pipe();
        pid_ = Pid{fork()};
        if (pid_.value < 0) {
            system::fail_with_errno("cannot start the recorder");
        }
        if (pid_.value == 0) {
            be_recorder(std::move(setup), capture_lock, theirs.get());
        }
        link_ = std::move(ours);
    }
    if (const std::string answer = receive_answer(link_.get()); answer != success) {
        waitpid(pid_.value, nullptr, 0);
        throw Error(answer);
    }
}

RecorderProcess::~RecorderProcess() {
    if (!started_) {
        kill(pid_.value, SIGKILL);
        waitpid(pid_.value, nullptr, 0);
    }
}

void RecorderProcess::start(Pid root) {
    started_ = true;
    send_value(link_.get(), root);
}

std::optional<std::string> RecorderProcess::note_exit(Pid child) {
    if (child != pid_ || std::exchange(reaped_, true)) {
        return std::nullopt;
    }
    return take_last_answer();
}

std::optional<std::string> RecorderProcess::take_last_answer() {
    std::string answer = receive_answer(link_.get());
    if (!answer.starts_with(success)) {
        return answer;
    }
    capture_ = answer.substr(success.size());
    return std::nullopt;
}

std::optional<std::string> RecorderProcess::finish(const RootExit& root) {
    sigset_t impatience;
    sigemptyset(&impatience);
    sigaddset(&impatience, SIGINT);
    sigaddset(&impatience, SIGTERM);
    const system::Descriptor signals(signalfd(-1, &impatience, SFD_CLOEXEC | SFD_NONBLOCK));
    // Those that have come so far were meant for the job.
    for (signalfd_siginfo pending{}; read(signals.get(), &pending, sizeof pending) > 0;) {
    }

    if (reaped_) {
        return std::nullopt;
    }
    send_value(link_.get(), root);

    constexpr int longest_wait_s = 300;
    for (int second = 0; second < longest_wait_s; ++second) {
        if (pollfd answered{link_.get(), POLLIN, 0}; poll(&answered, 1, 1000) > 0) {
            auto failure = take_last_answer();
            waitpid(pid_.value, nullptr, WUNTRACED);
            return failure;
        }
        // The signal stays pending, so that a Ctrl-C still ends a shell's loop.
        if (pollfd asked{signals.get(), POLLIN, 0};
            poll(&asked, 1, 0) > 0 || system::Proc().stat(pid_).value_or(system::ProcessStat{}).stopped) {
            break;
        }
    }
    return "the recorder has not finished yet, and goes on by itself";
}

}  // namespace memtide::record
