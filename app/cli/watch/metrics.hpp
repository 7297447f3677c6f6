#pragma once

#include <filesystem>

#include "analysis/diagnosis.hpp"
#include "record/clock.hpp"

namespace memtide::cli {

/// Throws Error if the file cannot be written, is the capture, or holds anything but memtide's metrics.
void check_metrics_file(const std::filesystem::path& file, const std::filesystem::path& capture);

/// The state of a recording, in the text format that node_exporter's textfile collector reads.
class MetricsFile {
public:
    explicit MetricsFile(std::filesystem::path file) : file_(std::move(file)) {}

    /// Replaces the file as a whole. The first failure is told on standard error.
    void update(const std::filesystem::path& capture) noexcept;

private:
    std::filesystem::path file_;
    record::Clock clock_;
    /// That of a long capture takes a second, so it is renewed less often than the rest.
    analysis::Diagnosis diagnosis_;
    Time diagnosis_due_{};
    bool has_failed_ = false;
};

}  // namespace memtide::cli
