#pragma once

#include "analysis/report.hpp"

// What the report says alike as text, as Markdown and as a page.

namespace memtide::wording {

std::string size_or_unknown(std::optional<Bytes> bytes);

/// "13.2 s, exited with 0; peak footprint 488 MiB"
std::string describe_extent(const analysis::Report& report);
/// "GPU 0: peak 19.4 GiB of 80.0 GiB, NVIDIA H100"
std::string describe_peaks(const analysis::GpuSummary& summary);
/// Of a table by growth, the rows that stand out from the noise. Of any other, all.
std::span<const analysis::Site> telling_sites(const analysis::Report& report);
/// "Top lines by growth (10 of 52)"
std::string title_of_sites(const analysis::Report& report);

/// The parts of a peak that are worth a line each, largest first.
struct TellingParts {
    std::vector<std::pair<Category, Bytes>> categories;
    std::span<const analysis::VariableRow> variables;
    std::span<const analysis::Site> sites;
    std::span<const analysis::Saving> savings;
};
TellingParts telling_parts(const analysis::Peak& peak, std::size_t most);

/// Those that take most time or grow most, in their order. None for a job that only imports and then does one thing.
std::vector<const analysis::PeriodRow*> telling_phases(std::span<const analysis::PeriodRow> phases);
/// The first and the last few.
std::vector<const analysis::PeriodRow*> telling_epochs(std::span<const analysis::PeriodRow> epochs);
/// In their order.
std::vector<const analysis::GroupRow*> largest_groups(std::span<const analysis::GroupRow> groups, std::size_t most);

/// The notices, and then the remarks.
std::vector<std::string> notes_of(const analysis::Report& report, const analysis::Diagnosis& diagnosis);

struct LedgerRow {
    std::string name;
    /// Of the footprint.
    bool is_part = false;
    std::optional<Bytes> bytes;
    std::optional<Bytes> growth;
    std::string meaning;
};

/// The footprint, those of its categories that hold or change enough to matter, and what is tracked.
std::vector<LedgerRow> ledger_rows(const analysis::Report& report);

}  // namespace memtide::wording
