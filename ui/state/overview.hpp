#pragma once

#include "analysis/compare/alignment.hpp"
#include "analysis/queries/outline.hpp"
#include "analysis/report.hpp"

namespace memtide::ui {

/// What is known of a capture before anything is selected in it.
struct Overview {
    RunInfo run;
    std::vector<analysis::Process> processes;
    std::vector<Mark> marks;
    std::optional<analysis::Alignment> steps;
    std::vector<analysis::Period> epochs;
    std::vector<analysis::Period> phases;
    /// The sites that are hidden in every capture, or why those could not be read.
    analysis::Suppressions hidden;
    std::string hidden_failure;
    /// Those that there is a choice among, the default first.
    std::vector<Device> devices;
    bool has_output = false;
    bool has_variables = false;
    bool has_gpu_maps = false;
};

Overview read_overview(const store::CaptureReader& capture);

}  // namespace memtide::ui
