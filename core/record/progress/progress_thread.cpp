#include "record/progress/progress_thread.hpp"

#include <poll.h>
#include <sys/socket.h>

#include "record/progress/output_copy.hpp"
#include "system/proc/kernel_text.hpp"

namespace memtide::record {

ProgressThread::ProgressThread(ProgressSetup setup, const Clock& clock, MessageSink& sink)
    : setup_(std::move(setup)), clock_(clock), sink_(sink), log_(setup_.patterns, sink) {
    if (setup_.marks != nullptr) {
        thread_ = std::thread([this] { run(); });
    }
}

void ProgressThread::finish() {
    stop_.first = {};
    if (thread_.joinable()) {
        thread_.join();
    }
}

std::set<Order> ProgressThread::take_orders() {
    const std::lock_guard lock(orders_mutex_);
    return std::exchange(orders_, {});
}

void ProgressThread::read(std::span<const OutputLine> lines) {
    log_.read(lines);
    if (setup_.keep_output) {
        output_.read(lines);
        output_.flush_if_due(clock_.now());
    }
}

void ProgressThread::run() {
    // More than the sockets hold, but a bound all the same on what a survivor may keep sending.
    constexpr int most_per_round = 2000;
    for (bool last = false; !last;) {
        std::array<pollfd, 3> watched{
            {{stop_.second.get(), POLLIN, 0}, {setup_.marks->descriptor(), POLLIN, 0}, {setup_.output, POLLIN, 0}}};
        poll(watched.data(), watched.size(), 500);
        last = watched[0].revents != 0;
        for (const auto take : {&ProgressThread::take_announcement, &ProgressThread::take_output}) {
            for (int count = 0; count < most_per_round && (this->*take)(); ++count) {
            }
        }
        log_.flush_if_due(clock_.now());
        output_.flush_if_due(clock_.now());
    }
    for (LineSplitter& stream : streams_) {
        read(stream.add("\n", clock_.now()));
    }
    log_.finish();
    output_.flush();
}

bool ProgressThread::take_output() {
    constexpr auto header = static_cast<ssize_t>(offsetof(OutputCopy, bytes));
    OutputCopy copy;
    const ssize_t length = recv(setup_.output, &copy, sizeof copy, MSG_DONTWAIT);
    if (length < header) {
        setup_.output = length == 0 ? -1 : setup_.output;
        return false;
    }
    LineSplitter& stream = streams_.at(copy.stream);
    if (copy.follows_gap) {
        stream.resynchronise();
        if (!std::exchange(lost_output_, true)) {
            sink_.post(Notice{"output",
                              "Some output came too fast to be read, so lines, steps or marks may be missing. Steps "
                              "are still counted right if --step captures their number."});
        }
    }
    read(stream.add({copy.bytes.data(), static_cast<std::size_t>(length - header)},
                    clock_.from_probe(copy.time, clock_.now())));
    return true;
}

bool ProgressThread::take_announcement() {
    const auto text = setup_.marks->receive();
    const std::size_t space = text ? text->find(' ') : std::string::npos;
    if (space == std::string::npos) {
        return text.has_value();
    }
    const auto nanoseconds = system::leading_number(text->substr(1)).value_or(0);
    const Time time = clock_.from_probe(static_cast<std::uint64_t>(nanoseconds), clock_.now());
    const std::string rest = text->substr(space + 1);
    if (const std::size_t kind = std::string_view("mbe").find(text->front()); kind != std::string_view::npos) {
        log_.add_mark({time, static_cast<MarkKind>(kind), rest});
    } else if (const auto numbers = system::split(rest, ' '); text->front() == 's' && !numbers.empty()) {
        log_.announce_steps(time, system::leading_number(numbers[0]).value_or(0),
                            numbers.size() > 1 ? system::leading_number(numbers[1]) : std::nullopt);
    } else {
        const std::lock_guard lock(orders_mutex_);
        orders_.insert(static_cast<Order>(text->front()));
    }
    return true;
}

}  // namespace memtide::record
