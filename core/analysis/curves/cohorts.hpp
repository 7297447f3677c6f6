#pragma once

#include <span>
#include <vector>

// How survivors are spread over the times of their birth.

namespace memtide::analysis {

/// Something that was born at that point of the job's progress, and has survived. Lists of them are in order.
struct Gain {
    double at = 0;
    double amount = 0;
    double variance = 0;
    /// As in Life.
    bool continues = false;
};
Gain sum_of(std::span<const Gain> gains);

/// Cuts up to two bursts that stand out from all others down to the usual level. Returns how many bursts of a
/// comparable size are left, up to four.
int remove_loads(std::vector<Gain>& gains, double from, double to);

/// Each cohort ends with a birth, and its amount is spread over the time since the cohort before. So a leak that comes
/// once an epoch, or a table that doubles, has an even pace.
class Cohorts {
public:
    Cohorts(std::span<const Gain> gains, double width);

    std::size_t count() const { return ends_.size(); }
    // The rest needs at least two.
    double start() const;
    double end() const { return ends_.back().at; }
    double amount() const { return ends_.back().amount; }
    double share_after(double at) const;
    /// Where all but a trickle has come.
    double end_of_rise() const;
    /// A pause up to this long is no sign that the births have stopped.
    double longest_expected_pause() const;

private:
    struct End {
        double at = 0;
        /// Of this cohort and all before it.
        double amount = 0;
        /// Between the cohort before and the first birth of this one.
        double pause = 0;
    };
    std::vector<End> ends_;
};

}  // namespace memtide::analysis
