#include "record/process_setup.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>
#include <cstdlib>

namespace memtide::record {

system::Descriptor become_recorder() {
    // A full disk or `ulimit -f` should be an error from write(), and symbols are never fetched from the network.
    std::signal(SIGXFSZ, SIG_IGN);
    unsetenv("DEBUGINFOD_URLS");
    // Each process and each library takes a descriptor.
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    // Left to itself, glibc raises these after one large block, and each thread's heap then stays at its highest.
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        // A signal that was ignored on purpose, as by nohup, stays so.
        if (struct sigaction action{};
            sigaction(number, nullptr, &action) == 0 && (number != SIGHUP || action.sa_handler != SIG_IGN)) {
            sigaddset(&signals, number);
        }
    }
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    return system::Descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
}

}  // namespace memtide::record
