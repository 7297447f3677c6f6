#pragma once

#include <set>

#include "analysis/diagnosis.hpp"
#include "record/clock.hpp"
#include "record/limits/watcher_process.hpp"

namespace memtide::cli {

/// Turns the recorder's alerts into warnings, at most one for each limit.
class Warnings {
public:
    /// `command` is for the shell, and is run at each warning.
    Warnings(record::WatchedRecording& recording, std::optional<std::string> command)
        : recording_(recording), command_(std::move(command)) {}

    void take(const record::Alert& alert);
    /// Tells of those that have failed. Never waits.
    void reap_commands();

private:
    void warn(const record::Alert& alert, const std::string& headline, std::optional<analysis::Diagnosis> diagnosis);
    void run_command(const record::Alert& alert, const std::string& text);
    void say_what_is_large(const record::Alert& alert) const;

    record::WatchedRecording& recording_;
    std::optional<std::string> command_;
    record::Clock clock_;
    std::set<LimitKind> warned_of_;
    Time next_forecast_{};
    std::set<Pid> commands_;
};

}  // namespace memtide::cli
