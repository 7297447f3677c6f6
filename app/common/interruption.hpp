#pragma once

#include <stop_token>

namespace memtide {

/// While it lives, SIGINT, SIGTERM and SIGHUP only ask for a stop, so that half-written and temporary files can be
/// removed. The process then ends by that signal when this is destroyed, or at once by one that comes a second later.
/// Going over `ulimit -f` is an error like a full disk. There can be one at a time.
class Interruption {
public:
    Interruption();
    Interruption(const Interruption&) = delete;
    Interruption& operator=(const Interruption&) = delete;
    ~Interruption();

    /// To be polled. A stop_callback on it would run in the signal handler.
    std::stop_token token() const { return source_.get_token(); }

private:
    std::stop_source source_;
    void (*on_file_too_large_)(int) = nullptr;
};

}  // namespace memtide
