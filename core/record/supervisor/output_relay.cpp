#include "record/supervisor/output_relay.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "record/clock.hpp"
#include "record/progress/output_copy.hpp"
#include "record/supervisor/stand_in_terminal.hpp"
#include "system/title.hpp"

namespace memtide::record {
namespace {

using system::Descriptor;

/// The relay's end, then the job's.
std::pair<Descriptor, Descriptor> stand_in_for(int destination) {
    if (isatty(destination) != 0) {
        return open_pty_like(destination);
    }
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        system::fail_with_errno("cannot make a pipe for the job's output");
    }
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

/// Opened anew, and placed where the job's output will start. Empty unless it is a file that can be read.
Descriptor reader_of(int destination) {
    struct stat status{};
    if (fstat(destination, &status) != 0 || !S_ISREG(status.st_mode)) {
        return {};
    }
    Descriptor reader(open(("/proc/self/fd/" + std::to_string(destination)).c_str(), O_RDONLY | O_CLOEXEC));
    lseek(reader.get(),
          (fcntl(destination, F_GETFL) & O_APPEND) != 0 ? status.st_size : lseek(destination, 0, SEEK_CUR), SEEK_SET);
    return reader;
}

/// False if the recorder had no room.
bool send_copy(int tap, OutputCopy& copy, ssize_t length) {
    copy.time = monotonic_nanoseconds();
    const std::size_t size = offsetof(OutputCopy, bytes) + static_cast<std::size_t>(length);
    copy.follows_gap = send(tap, &copy, size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0;
    return !copy.follows_gap;
}

/// Reads behind a job that writes to its file directly.
[[noreturn]] void follow_file(int source, int tap, std::uint8_t stream, int control) {
    system::set_process_title("output-relay");
    system::close_all_but(std::array{source, tap, control});
    OutputCopy copy{.stream = stream};
    for (bool last = false; !last;) {
        pollfd finished{control, POLLIN, 0};
        last = poll(&finished, 1, 10) > 0;
        if (struct stat status{}; fstat(source, &status) == 0 && status.st_size < lseek(source, 0, SEEK_CUR)) {
            // The log has been rotated.
            lseek(source, 0, SEEK_SET);
        }
        for (ssize_t length = 0; (length = read(source, copy.bytes.data(), copy.bytes.size())) > 0;) {
            if (pollfd room{tap, POLLOUT, 0}; poll(&room, 1, 1000) <= 0 || !send_copy(tap, copy, length)) {
                copy.follows_gap = true;
                lseek(source, 0, SEEK_END);
                break;
            }
        }
    }
    _exit(0);
}

bool lead_to_same_place(int one, int other) {
    struct stat first{};
    struct stat second{};
    return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

class Relay {
public:
    Relay(int source, int destination, int tap, std::uint8_t stream)
        : source_(source), destination_(destination), tap_(tap), copy_{.stream = stream} {
        if (isatty(destination) != 0) {
            terminal_.emplace(source, destination);
        }
    }

    /// Exiting closes the source, so the job meets a broken pipe when it would have without a relay.
    [[noreturn]] void run(int control) {
        system::set_process_title("output-relay");
        system::close_all_but(std::array{source_, destination_, tap_, control});
        fcntl(source_, F_SETFL, O_NONBLOCK);
        sigset_t resized;
        sigemptyset(&resized);
        sigaddset(&resized, SIGWINCH);
        const int resizes = signalfd(-1, &resized, SFD_NONBLOCK);
        while (true) {
            std::array<pollfd, 4> watched{
                {{source_, POLLIN, 0}, {destination_, 0, 0}, {control, POLLIN, 0}, {resizes, POLLIN, 0}}};
            // Nothing announces a change of modes.
            poll(watched.data(), watched.size(), terminal_ ? 100 : -1);
            if (terminal_) {
                terminal_->pass_modes_on();
            }
            if (watched[1].revents != 0) {
                _exit(0);
            }
            if (signalfd_siginfo ignored{};
                watched[3].revents != 0 && read(resizes, &ignored, sizeof ignored) > 0 && terminal_) {
                terminal_->take_size();
            }
            // No pipe holds more than this many pieces, but a survivor may keep it full.
            const int pieces = watched[2].revents != 0 ? 64 : 1;
            for (int count = 0; count < pieces && pass_on(); ++count) {
            }
            if (watched[2].revents != 0) {
                close(std::exchange(control, -1));
            }
        }
    }

private:
    /// False if nothing was waiting.
    bool pass_on() {
        const ssize_t length = read(source_, copy_.bytes.data(), copy_.bytes.size());
        if (length < 0 && (errno == EAGAIN || errno == EINTR)) {
            return false;
        }
        if (length <= 0) {
            _exit(0);
        }
        send_copy(tap_, copy_, length);
        write_all({copy_.bytes.data(), static_cast<std::size_t>(length)});
        return true;
    }

    void write_all(std::string_view bytes) const {
        while (!bytes.empty()) {
            if (const ssize_t written = write(destination_, bytes.data(), bytes.size()); written >= 0) {
                bytes.remove_prefix(static_cast<std::size_t>(written));
            } else if (errno == EAGAIN || errno == EINTR) {
                pollfd room{destination_, POLLOUT, 0};
                poll(&room, 1, -1);
            } else if (errno == EPIPE) {
                _exit(0);
            } else {
                // A full disk loses the output, as it would have. Leaving would add a SIGPIPE to that.
                return;
            }
        }
    }

    int source_;
    int destination_;
    int tap_;
    OutputCopy copy_;
    std::optional<TerminalMirror> terminal_;
};

}  // namespace

OutputRelay::OutputRelay(const Inheritance& inheritance) {
    auto [copies, tap] = system::message_pipe();
    copies_ = std::move(copies);
    constexpr int wanted_room = 4 * mib;
    setsockopt(tap.get(), SOL_SOCKET, SO_SNDBUF, &wanted_room, sizeof wanted_room);
    std::vector<int> numbers{STDOUT_FILENO, STDERR_FILENO};
    std::erase_if(numbers, [&](int number) { return std::ranges::count(inheritance.descriptors, number) == 0; });
    if (numbers.size() == 2 && lead_to_same_place(STDOUT_FILENO, STDERR_FILENO)) {
        add_stream(numbers, tap);
        return;
    }
    for (const int number : numbers) {
        add_stream({number}, tap);
    }
}

void OutputRelay::add_stream(std::vector<int> numbers, const Descriptor& tap) {
    Descriptor file = reader_of(numbers.front());
    auto [source, job_end] = file ? std::pair(std::move(file), Descriptor()) : stand_in_for(numbers.front());
    const auto stream = static_cast<std::uint8_t>(streams_.size());
    // Made before the job starts, so that it knows the modes from which the job may change.
    Relay passer(source.get(), numbers.front(), tap.get(), stream);
    auto [ours, theirs] = system::message_pipe();
    const Pid relay{fork()};
    if (relay.value < 0) {
        system::fail_with_errno("cannot start a process");
    }
    if (relay.value == 0) {
        job_end ? passer.run(theirs.get()) : follow_file(source.get(), tap.get(), stream, theirs.get());
    }
    numbers.resize(job_end ? numbers.size() : 0);
    streams_.push_back({std::move(numbers), std::move(job_end), std::move(ours), relay});
}

std::vector<Pid> OutputRelay::pids() const {
    std::vector<Pid> pids;
    for (const Stream& stream : streams_) {
        pids.push_back(stream.relay);
    }
    return pids;
}

std::vector<Redirection> OutputRelay::redirections() const {
    std::vector<Redirection> redirections;
    for (const Stream& stream : streams_) {
        for (const int number : stream.numbers) {
            redirections.push_back({number, stream.job_end.get()});
        }
    }
    return redirections;
}

std::vector<int> OutputRelay::hand_over() {
    copies_ = {};
    std::vector<int> needed;
    for (Stream& stream : streams_) {
        stream.job_end = {};
        needed.push_back(stream.control.get());
    }
    return needed;
}

void OutputRelay::drain() const {
    for (const Stream& stream : streams_) {
        shutdown(stream.control.get(), SHUT_WR);
        pollfd closed{stream.control.get(), POLLIN, 0};
        poll(&closed, 1, 2000);
    }
}

}  // namespace memtide::record
