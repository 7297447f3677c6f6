#pragma once

#include "pyheap/variables.hpp"
#include "record/census/keeping_lines.hpp"

namespace memtide::record {

/// Takes one image's variables, and follows their sizes from one walk to the next. What keeps getting larger is a
/// holder, even if no length of it changes.
class VariableCensus {
public:
    VariableCensus(pyheap::WalkPlan plan, UsersSource& source, KeepingLines& keeping_lines)
        : plan_(std::move(plan)), source_(source), keeping_lines_(keeping_lines) {}

    void take(CensusPass& pass);
    /// The stacks of which the last walk has reached much.
    const std::set<StackId>& reached_stacks() const { return reached_stacks_; }

private:
    using Index = pyheap::Variables::Index;
    struct History {
        HolderLength first;
        double size = 0;
        double largest = size;
        int rises = 0;
        int misses = 0;
        /// In the last tree that had it.
        Index node = 0;

        double gain() const { return size - static_cast<double>(first.length); }
    };
    struct Grown {
        Index node;
        std::uint64_t path;
    };

    void choose_libraries(const CensusRequest& request);
    void note_last_use(CensusPass& pass, pyheap::Variables::Listed& listed);
    void note_reached_stacks(const pyheap::RetainedTree& tree, pyheap::SampledBlocks blocks);
    double follow_sizes(const pyheap::Variables& variables, Index node, std::uint64_t path, Time now,
                        std::vector<Grown>& grown);
    void report_holder(CensusPass& pass, const pyheap::Variables& variables, const Grown& grown, Time now);

    pyheap::WalkPlan plan_;
    UsersSource& source_;
    KeepingLines& keeping_lines_;
    /// By the hash of a path.
    std::map<std::uint64_t, History> histories_;
    std::map<std::uint64_t, HolderId> ids_;
    std::set<StackId> reached_stacks_;
    /// What the process held beyond its variables at the last walk, and at the last one through all libraries.
    std::optional<Bytes> unexplained_;
    std::optional<Bytes> unexplained_in_libraries_;
    std::size_t roots_seen_ = 0;
    /// What the process holds where the plan looks, in the present pass.
    Bytes level_;
};

}  // namespace memtide::record
