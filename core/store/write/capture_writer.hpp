#pragma once

#include <filesystem>

#include "model/component.hpp"
#include "model/holder.hpp"
#include "model/ledger.hpp"
#include "model/loop.hpp"
#include "model/progress.hpp"
#include "model/run.hpp"
#include "model/variable.hpp"
#include "store/write/life_writer.hpp"
#include "store/write/series_writer.hpp"
#include "store/write/snapshot_writer.hpp"

namespace memtide::store {

/// WAL needs memory that all connections share, which only a local file system gives. With a journal instead, readers
/// and the writer take turns, if there are locks to do that with.
enum class Storage { Local, Remote, RemoteWithoutLocks };

constexpr Database::Access access_for(Storage storage) {
    return storage == Storage::RemoteWithoutLocks ? Database::Access::WriteUnlocked : Database::Access::Write;
}

/// Writes a new capture. Readers, and the file after a kill, show everything up to the last commit.
class CaptureWriter {
public:
    /// `path` must be missing or empty. `socket` is where the recorder takes orders, until the capture is finished.
    CaptureWriter(const std::filesystem::path& path, const RunInfo& run, SnapshotBudget budget = {},
                  std::string_view socket = {}, Storage storage = Storage::Local);

    /// From then on, whatever reaches the database throws Error.
    void give_up_on(std::stop_token stop) { database_.give_up_on(std::move(stop)); }

    /// Adds an image, or replaces what was known about it.
    void put_image(const Image& image);
    void put_gpu(const Gpu& gpu);
    /// A later notice on the same topic replaces the earlier one.
    void put_notice(std::string_view topic, std::string_view text);
    void add_sample(const Sample& sample) { series_.add(sample); }
    void add_snapshot(const Snapshot& snapshot) { (snapshot.on_gpus ? gpu_snapshots_ : snapshots_).add(snapshot); }
    void put_block_lives(std::span<const BlockLife> lives, bool on_gpus = false) {
        (on_gpus ? gpu_lives_ : lives_).put(lives);
    }
    /// Replaces that of the same image and GPU. One that `went_on` and has no map keeps the map that is stored.
    void put_gpu_error(const GpuError& error);
    void add_gpu_map(const GpuMap& map);
    /// Adds to the counts already stored.
    void add_histograms(std::span<const HistogramBucket> buckets);
    /// Past a limit, a segment that has vanished after a short life is forgotten.
    void put_segment(const Segment& segment);
    void put_segment_use(const SegmentUse& use);
    void add_listing(const Listing& listing);
    void put_request(const Request& request);
    void add_step(const Step& step);
    void add_mark(const Mark& mark);
    /// These two replace what was known of the same loop or phase.
    void put_loop(const Loop& loop);
    void put_phase(const FoundPhase& phase);
    void add_loop_count(const LoopCount& count);
    /// Past a limit, the oldest lines after the first few thousand are forgotten.
    void add_output(const PrintedLine& line);
    void put_component(const Component& component);
    /// Adds a holder, or replaces what was known about it.
    void put_holder(const Holder& holder);
    void add_holder_length(const HolderLength& length);
    void put_keeping_stack(const KeepingStack& stack);
    void add_variables(const VariableSnapshot& snapshot);
    void add_census(const Census& census);
    void add_full_collection(const FullCollection& collection);
    void add_shutdown(const Shutdown& shutdown);
    StackWriter& stacks() { return stacks_; }

    /// Also checkpoints, so that a copy of the main file alone is up to date. On remote storage, a reader can put it
    /// off until the next one.
    void commit(Time now);
    /// Copies the capture into the empty file at `path`, and goes on there. If that throws Error, it goes on where it
    /// was.
    void move_to(const std::filesystem::path& path);
    /// Leaves the capture as one plain file. Nothing may be written afterwards.
    void finish(Time duration, const Exit& exit, bool complete = true);

private:
    friend class CaptureMerger;

    void begin_transaction();
    void commit_despite_readers();

    Storage storage_;
    Database database_;
    SeriesWriter series_;
    StackWriter stacks_;
    SnapshotWriter snapshots_;
    LifeWriter lives_;
    SnapshotWriter gpu_snapshots_;
    LifeWriter gpu_lives_;
    std::int64_t brief_segments_ = 0;
    std::int64_t full_collections_ = 0;
    std::int64_t output_lines_ = 0;
    std::int64_t last_of_first_lines_ = 0;
};

}  // namespace memtide::store
