#include "common/interruption.hpp"

#include <atomic>
#include <csignal>

namespace memtide {
namespace {

using Handler = void (*)(int);

std::atomic<std::stop_source*> listener;
std::atomic<int> received;

void ask_for_stop(int number) {
    received = number;
    if (std::stop_source* source = listener) {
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
            action.sa_flags = SA_RESETHAND;
            sigaction(number, &action, nullptr);
        }
    }
}

}  // namespace

Interruption::Interruption() {
    listener = &source_;
    replace_handlers(SIG_DFL, ask_for_stop);
}

Interruption::~Interruption() {
    replace_handlers(ask_for_stop, SIG_DFL);
    listener = nullptr;
    if (received != 0) {
        std::raise(received);
    }
}

}  // namespace memtide
