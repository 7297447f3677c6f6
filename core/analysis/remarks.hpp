#pragma once

#include "analysis/finding.hpp"

// What is worth knowing, but is no cause of growth.

namespace memtide::analysis {

struct Swapping {
    Time began{};
    Bytes most;
};

struct RefusedRequest {
    LastRequest last;
    std::optional<Limit> limit;
};

struct SegmentsLeftBehind {
    std::string largest;
    std::size_t count = 0;
    Bytes size;
};

struct UnseenByTracemalloc {
    /// At both ends.
    TimeRange range;
    Bytes unseen;
    Bytes whole;
    Bytes unseen_growth;
    Bytes whole_growth;
};

/// Events of one kind: the errors of GPUs, or those in an imported log.
struct LoggedEvents {
    std::int64_t count = 0;
    Mark last;
    bool were_caught = false;
};

/// One of several captures, which was too short for a verdict.
struct UnjudgedCapture {
    std::optional<int> rank;
    TimeRange life;
};

/// A finding whose site the user has hidden is a remark too.
using Remark = std::variant<Swapping, RefusedRequest, SegmentsLeftBehind, UnseenByTracemalloc, LoggedEvents,
                            UnjudgedCapture, Finding>;

class DetectorContext;
std::vector<Remark> remarks_on(const DetectorContext& context, const Findings& findings);

}  // namespace memtide::analysis
