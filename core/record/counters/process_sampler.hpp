#pragma once

#include <unordered_map>

#include "record/background.hpp"
#include "record/ledger/surveyor.hpp"
#include "record/process_tree.hpp"

namespace memtide::record {

/// What the probe accounts for in one image.
struct ProbeUse {
    Bytes tracked;
    /// The part of its ring that has been touched, which the kernel counts as the job's shared memory.
    Bytes ring;
};

class ProbeFacts {
public:
    virtual ~ProbeFacts() = default;
    /// Nothing for an image without a probe.
    virtual std::optional<ProbeUse> use_of(ImageId image) const = 0;
    virtual std::vector<LiveBlock> blocks_of(ImageId image) const = 0;
    /// Nothing unless its allocator for GPUs has been seen at work.
    virtual std::optional<GpuUse> gpu_use_of(ImageId image) const = 0;
    virtual void watch(ImageId image, const Watches& watches) = 0;
    virtual std::vector<WatchedRelease> take_watched_releases(ImageId image) = 0;
    /// Adds what the probes know. Takes a snapshot too, and gives the request its time, so that sites and ledger agree.
    virtual void fill_in(SurveyRequest& request) = 0;
    virtual void correct(std::span<const Residence> residences) = 0;
};

/// Samples every process, and the tree as a whole.
///
/// PSS and the ledger are costly, so they are read in the background, for all processes in one sweep: a fork or an exit
/// shifts shares between processes, and readings from either side of one do not add up. Between sweeps the tree's PSS
/// is carried forward by each process's change in anonymous memory. Shared pages that it has newly touched wait for the
/// next sweep, since another process may be counting them already.
class ProcessSampler {
public:
    ProcessSampler(const Clock& clock, MessageSink& sink, ProcessTree& tree, ProbeFacts& probes)
        : clock_(clock), sink_(sink), tree_(tree), probes_(probes) {}

    /// Call right after the tree has been refreshed.
    void sample();
    void forget(ImageId image);
    /// A cheap figure that rises with whatever the image keeps, as of the last sample.
    std::optional<Bytes> level_of(ImageId image) const;
    /// Its anonymous memory. Of a forked process, only the pages that it shares with no other.
    Bytes own_memory_of(ImageId image) const;
    /// At the next sample, whatever the budget says.
    void survey_soon() { survey_wanted_ = true; }
    void put_off_surveys(bool put_off) { put_off_ = put_off; }
    /// One last sweep, for what has survived the job or been left behind by it. Gives up if that takes long.
    void finish();

    /// The kernel's own peak for a job of one process, which may have come after the last sample.
    void note_final_peak(Bytes peak_rss);

private:
    /// PSS, and the counters at the same moment.
    struct Baseline {
        std::int64_t pss = 0;
        /// The part of `pss` that falls to other processes when this one ends.
        std::int64_t borrowed = 0;
        std::int64_t shared = 0;
        std::optional<std::int64_t> swap;
        std::int64_t rss = 0;
        std::int64_t rss_anon = 0;

        bool measured = false;
    };
    struct State {
        Baseline baseline;
        std::optional<std::int64_t> peak_rss;
        std::int64_t posted_peak_rss = 0;
        Bytes level;
        Bytes own_memory;
    };
    struct Sweep {
        Survey survey;
        Time time{};
        std::int64_t generation = 0;
        Time cost{};
    };
    struct Totals;

    void sample_member(Member& member, Time now, Totals& totals);
    void start_sweep();
    void apply(Sweep sweep);

    const Clock& clock_;
    MessageSink& sink_;
    ProcessTree& tree_;
    ProbeFacts& probes_;
    system::Proc proc_;
    std::unordered_map<ImageId, State> states_;
    /// Used by one sweep at a time, which may outlive this object.
    std::shared_ptr<Surveyor> surveyor_ = std::make_shared<Surveyor>();
    Background<Sweep> sweep_;
    Bytes unmapped_shared_;
    Cadence sweeps_{std::chrono::milliseconds(100), std::chrono::seconds(2)};
    Time earliest_sweep_{};
    bool survey_wanted_ = false;
    bool put_off_ = false;
    std::int64_t swept_generation_ = 0;
    int sweeps_discarded_ = 0;
    /// The shares of those who have ended since the last sweep.
    std::int64_t left_behind_ = 0;
    std::optional<Sample> last_tree_sample_;
    Bytes highest_rss_;
    Bytes highest_swept_;
    /// When the job was last an eighth larger than at the rise before.
    Time last_rise_{};
    Bytes level_at_last_rise_;
};

}  // namespace memtide::record
