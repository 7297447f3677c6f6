#include "record/supervisor/signal_relay.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "system/title.hpp"

namespace memtide::record {
namespace {

sigset_t relayed_signals() {
    sigset_t signals;
    sigfillset(&signals);
    // These stop and continue the supervisor along with the job, which is what the shell has to see.
    for (const int number : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}) {
        sigdelset(&signals, number);
    }
    return signals;
}

[[noreturn]] void be_witness(int link) {
    system::set_process_title("signal-witness");
    system::close_all_but(std::array{link});
    for (int number = 0; recv(link, &number, sizeof number, 0) == sizeof number;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        // A scheduler that signals each process in turn may not have got here yet.
        constexpr timespec patience{.tv_nsec = 30'000'000};
        const int answer = sigtimedwait(&asked, nullptr, &patience);
        send(link, &answer, sizeof answer, MSG_NOSIGNAL);
    }
    _exit(0);
}

}  // namespace

SignalRelay::SignalRelay() : caller_{getppid()} {
    const sigset_t signals = relayed_signals();
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    std::signal(SIGCHLD, SIG_DFL);
    auto [ours, theirs] = system::message_pipe();
    witness_ = Pid{fork()};
    if (witness_.value < 0) {
        system::fail_with_errno("cannot start a process");
    }
    if (witness_.value == 0) {
        be_witness(theirs.get());
    }
    link_ = std::move(ours);
}

SignalRelay::~SignalRelay() {
    // If it was reaped earlier its pid may be another's, but then waitpid does not know it.
    if (waitpid(witness_.value, nullptr, WNOHANG) == 0) {
        kill(witness_.value, SIGKILL);
        waitpid(witness_.value, nullptr, 0);
    }
}

bool SignalRelay::went_to_group(int number) const {
    int answer = 0;
    while (recv(link_.get(), &answer, sizeof answer, MSG_DONTWAIT) > 0) {
        // An answer that came too late for an earlier question.
    }
    pollfd reply{link_.get(), POLLIN, 0};
    return send(link_.get(), &number, sizeof number, MSG_NOSIGNAL | MSG_DONTWAIT) > 0 && poll(&reply, 1, 2000) > 0 &&
           recv(link_.get(), &answer, sizeof answer, 0) > 0 && answer == number;
}

void SignalRelay::relay_until_child_event(Pid job) const {
    const sigset_t signals = relayed_signals();
    siginfo_t information{};
    for (int number = 0; (number = sigwaitinfo(&signals, &information)) != SIGCHLD;) {
        if (number < 0 || information.si_pid == getpid()) {
            continue;
        }
        // The witness is asked in any case, so that the signal does not stay pending there.
        const bool to_group = went_to_group(number);
        if (information.si_pid == job.value) {
            // The job means its parent, as when a server says that it is ready.
            if (!to_group && getppid() == caller_.value && caller_) {
                kill(caller_.value, number);
            }
        } else if (!to_group || getpgid(job.value) != getpgrp()) {
            kill(job.value, number);
        }
    }
}

}  // namespace memtide::record
