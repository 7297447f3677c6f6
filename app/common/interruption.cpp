#include "common/interruption.hpp"

#include <atomic>
#include <chrono>
#include <csignal>

namespace memtide {
namespace {

using Clock = std::chrono::steady_clock;
using Handler = void (*)(int);

std::atomic<std::stop_source*> listener;
std::atomic<int> received;
std::atomic<Clock::rep> first_received;

void ask_for_stop(int number) {
    const Clock::rep now = Clock::now().time_since_epoch().count();
    if (received == 0) {
        first_received = now;
        received = number;
    }
    // timeout(1) sends each signal twice.
    if (Clock::duration(now - first_received) > std::chrono::seconds(1)) {
        std::signal(number, SIG_DFL);
        std::raise(number);
    } else if (std::stop_source* source = listener) {
        source->request_stop();
    }
}

/// What is ignored, as under nohup, stays so.
void replace_handlers(Handler old, Handler fresh) {
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        struct sigaction action{};
        if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == old) {
            action.sa_handler = fresh;
            // Without SA_RESTART, so that a read from a pipe gives up.
            action.sa_flags = 0;
            sigfillset(&action.sa_mask);
            sigaction(number, &action, nullptr);
        }
    }
}

}  // namespace

Interruption::Interruption() {
    listener = &source_;
    replace_handlers(SIG_DFL, ask_for_stop);
    on_file_too_large_ = std::signal(SIGXFSZ, SIG_IGN);
}

Interruption::~Interruption() {
    replace_handlers(ask_for_stop, SIG_DFL);
    std::signal(SIGXFSZ, on_file_too_large_);
    listener = nullptr;
    if (received != 0) {
        std::raise(received);
    }
}

}  // namespace memtide
