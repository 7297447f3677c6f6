#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "record/counters/process_sampler.hpp"
#include "record/gpu/gpu_model.hpp"
#include "record/stacks/heap_model.hpp"
#include "record/stacks/probe_link.hpp"
#include "record/stacks/probe_notices.hpp"
#include "wire/ring_reader.hpp"

namespace memtide::record {

/// Drains all rings as one stream, in order of time.
class AllocationTracker final : public ProbeFacts {
public:
    AllocationTracker(const Clock& clock, MessageSink& sink, ProbeNotices& notices, GpuDirectory& gpus);

    /// `program_started` counts from 1970.
    void add(const Image& image, Time program_started, MappedRing ring);

    /// Reads what the rings hold. The rings of `ended` are read to their end and closed, and each end time is moved,
    /// if need be, so that the image's last snapshot lies within its life and the next one after it.
    /// Returns the most that any one ring held.
    Bytes drain(std::span<Image> ended);

    /// For an image that has ended: the highest RSS that its parent was told of.
    void note_final_peak(ImageId image, Bytes peak);

    void snapshot_if_due();
    /// With the histograms. Returns its time.
    Time snapshot_now();
    // These two return the time of the snapshot that shows the present.
    Time begin_span(bool keeps_peak);
    Time measure_span() { return builder_.take_snapshot_if_changed(); }
    void pause_span(bool is_paused) { builder_.pause_span(is_paused); }
    const Span& span() const { return builder_.span(); }
    void finish();

    std::optional<ProbeUse> use_of(ImageId image) const override;
    std::vector<LiveBlock> blocks_of(ImageId image) const override;
    std::optional<GpuUse> gpu_use_of(ImageId image) const override { return gpus_.use_of(image); }
    void watch(ImageId image, const Watches& watches) override;
    std::vector<WatchedRelease> take_watched_releases(ImageId image) override;
    void fill_in(SurveyRequest& request) override;
    void correct(std::span<const Residence> residences) override;
    /// Empty if the image has shown no interpreter.
    std::string python_version(ImageId image) const;

private:
    struct Source {
        ImageId image;
        Pid pid;
        Time program_started;
        MappedRing ring;
        wire::RingReader reader{*ring};
        std::string python_version;
        ProbeNotices::Losses losses;
        /// Set for the round in which the image ends.
        Image* ending = nullptr;
        /// As last read, and whether that was in this round.
        std::optional<system::HeldMemory> held;
        Time held_at{};
        bool held_is_fresh = false;
        bool has_final_peak = false;
        /// When its size first could not be read, if it has recorded nothing since. It is then exiting.
        std::optional<Time> stopped_by;
        std::vector<WatchedRelease> watched_releases;
    };

    /// When the source's next record, or else its end, is due.
    std::optional<Time> next_time(Source& source, Time now) const;
    UntouchedEstimate::Resident resident_size(ImageId image, SnapshotReason reason);
    void handle(Source& source, const wire::Record& record);
    /// False if the record is not about a GPU.
    bool handle_on_gpu(const Source& source, const wire::Record& record);
    void handle_definition(Source& source, const wire::Record& record);
    void end(Source& source);

    const Clock& clock_;
    MessageSink& sink_;
    ProbeNotices& notices_;
    SnapshotBuilder builder_;
    HeapModel heaps_;
    GpuModel gpus_;
    std::map<ImageId, Source> sources_;
    /// Of modules, functions and stacks. Every image sends its own, and most are the same.
    boost::unordered_flat_set<std::uint64_t> known_keys_;
    /// The keys of importlib's functions.
    boost::unordered_flat_set<std::uint64_t> importers_;
    std::vector<std::pair<ImageId, system::FileId>> mapped_files_;
    bool started_ = false;
    Cadence snapshots_{std::chrono::milliseconds(20), std::chrono::seconds(1)};
    Cadence lives_{std::chrono::milliseconds(500), std::chrono::seconds(30)};
    Cadence histograms_{std::chrono::seconds(5), std::chrono::seconds(30)};
};

}  // namespace memtide::record
