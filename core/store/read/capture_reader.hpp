#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>

#include "model/component.hpp"
#include "model/holder.hpp"
#include "model/ledger.hpp"
#include "model/loop.hpp"
#include "model/progress.hpp"
#include "model/run.hpp"
#include "model/snapshot.hpp"
#include "model/stack.hpp"
#include "model/variable.hpp"

namespace memtide::store {

class Database;
class SeriesReader;

/// A frame as numbers, which is enough to group by.
struct FrameKey {
    NameId function;
    NameId file;
    int line = 0;
    NameId library;
};

struct StackInfo {
    FrameId site;
    /// The innermost frame outside the allocator.
    FrameId owner;
    Domain domain = Domain::Heap;
    bool importing = false;
    /// The inner heap that its blocks come from, if any, or the job's name for their GPU.
    std::string heap;
    GpuId gpu;
};

/// Indexed by stack id, as is the list that CaptureReader::stacks returns.
using StackAmounts = std::vector<Amount>;

/// One consistent view of a capture, which may still be growing. Opening is cheap, and an open reader holds back the
/// recorder's checkpoints: make one for each batch of questions. Any call may throw Error.
class CaptureReader {
public:
    /// Once `stop` is requested, what is being read is given up with an Error.
    explicit CaptureReader(const std::filesystem::path& path, std::stop_token stop = {});
    CaptureReader(CaptureReader&& other) noexcept;
    ~CaptureReader();

    /// From now on the frames of these installed packages count as the user's code, and sites are chosen anew. Throws
    /// Error if one of them has no frame.
    void treat_as_own(std::span<const std::string> packages);

    /// The same view, in which snapshots, live blocks, lives and variables are those of the device. A new reader is on
    /// the host, unless the capture has nothing but the blocks of GPUs. Throws Error if it lacks that GPU.
    CaptureReader on(std::optional<Device> chosen) const;
    /// The same view for another thread. Nothing unless the capture is finished, and large enough to gain by it.
    std::optional<CaptureReader> for_another_thread() const;
    Device device() const { return device_; }
    bool has_gpu_blocks() const;
    /// The latest first, and without their maps.
    std::vector<GpuError> gpu_errors() const;
    std::vector<GpuExtent> map_at(const GpuError& error) const;
    /// The last at or before `time`. It has no extents if there is none.
    GpuMap map_at(Subject user, Time time) const;

    RunInfo run() const;
    /// In order of id.
    std::vector<Image> images() const;
    std::vector<Gpu> gpus() const;
    std::vector<std::string> notices() const;
    /// In order of name.
    std::vector<Component> components() const;
    /// Empty once the recording has finished.
    std::string recorder_socket() const;

    /// The points in `range` and the nearest one on each side. Within the limits of its zoom levels, there are
    /// between `points` and about ten times as many.
    Series series(Metric metric, Subject subject, TimeRange range, std::size_t points) const;
    /// One series for each of several metrics of one family, from a single pass over the rows that have the first.
    std::vector<Series> series_together(std::span<const Metric> metrics, Subject subject, TimeRange range,
                                        std::size_t points) const;
    /// Everyone who has samples of the family.
    std::vector<Subject> subjects(Family family) const;

    /// Those that existed at `time`, largest first.
    std::vector<Segment> segments_at(Time time) const;
    /// In order of segment.
    std::vector<SegmentUse> segment_uses_at(Time time) const;
    /// The last one at or before `time`. It has no entries if there is none.
    Listing listing_at(ImageId image, ListingKind kind, Time time) const;
    /// Latest first.
    std::vector<Request> requests() const;

    /// The last step at or before `time`, and the first after it.
    std::pair<std::optional<Step>, std::optional<Step>> steps_around(Time time) const;
    /// In order of time.
    std::vector<Mark> marks() const;
    std::vector<Step> steps() const;
    std::vector<PrintedLine> output() const;
    bool has_output() const;

    /// In order of image and number, so a loop follows the one that it ran inside.
    std::vector<Loop> loops() const;
    /// In order of time.
    std::vector<LoopCount> counts_of(const Loop& loop) const;
    /// The last count at or before `time`, and the first after it.
    std::pair<std::optional<LoopCount>, std::optional<LoopCount>> counts_around(const Loop& loop, Time time) const;
    /// In order of image, start and depth.
    std::vector<FoundPhase> found_phases() const;

    /// In order of id.
    std::vector<Holder> holders() const;
    Series lengths_of(HolderId holder, TimeRange range) const;
    /// The last reading at or before `time`, and the first of all.
    std::optional<Point> length_at(HolderId holder, Time time) const;
    std::optional<Point> first_length_of(HolderId holder) const;
    std::vector<TypeAmount> types_at(const Census& census) const;
    /// These two are in order of time. A census comes without its types.
    std::vector<Census> censuses() const;
    std::vector<FullCollection> full_collections() const;
    std::vector<Shutdown> shutdowns() const;
    /// In order of time, and without their variables.
    std::vector<VariableSnapshot> variable_snapshots() const;
    /// Largest first.
    std::vector<Variable> variables_at(const VariableSnapshot& snapshot) const;

    std::vector<SnapshotInfo> snapshots() const;
    /// An image's live bytes at each snapshot that changed them.
    Series live_totals(ImageId image) const;
    /// What was live at the snapshot taken at `time`.
    StackAmounts live_at(Time time, std::span<const Image> images) const;
    /// Visits an image's live bytes by stack: their level at the start of the range, and then each change within it.
    void replay_live(ImageId image, TimeRange range, const std::function<void(Time, StackId, Bytes)>& visit) const;
    /// Where an end of the range falls inside a stored change, that change is shared out evenly over its time.
    StackAmounts allocated_in(TimeRange range, std::span<const Image> images) const;

    /// Those that died in the range or after it, or never, and were born by its end.
    std::vector<BlockLife> block_lives(TimeRange range) const;

    std::vector<StackInfo> stacks() const;
    FrameId site_of(StackId stack) const;
    /// These three are indexed by frame id.
    std::vector<FrameKey> frame_keys() const;
    std::vector<Frame> frames() const;
    /// The text of each frame's line, or else nothing.
    std::vector<std::string> frame_sources() const;
    Frame frame(FrameId id) const;
    /// Of a function, a file or a library. Far quicker than a search of the frames.
    bool has_name(std::string_view name) const;
    /// Innermost first.
    std::vector<FrameId> stack_frames(StackId stack) const;
    /// The same for every stack.
    void for_each_path(const std::function<void(StackId, std::span<const FrameId>)>& visit) const;
    /// Over the whole capture and all processes.
    std::vector<HistogramBucket> histograms(StackId stack) const;
    /// Those of the lines `first` to `last` that the capture holds, in the file of `frame`.
    std::vector<SourceLine> source(FrameId frame, int first, int last) const;

private:
    friend class CaptureMerger;

    static constexpr std::size_t deepest_stack = 4096;

    /// One more than the table's highest id.
    std::size_t id_limit(std::string_view table) const;

    CaptureReader(const CaptureReader& other);
    bool is_left_out(StackId stack) const { return index_of(stack) < left_out_.size() && left_out_[index_of(stack)]; }
    StackAmounts without_other_gpus(StackAmounts amounts) const;

    std::shared_ptr<Database> database_;
    std::shared_ptr<SeriesReader> series_;
    Device device_;
    /// Indexed by stack id. Empty unless some lie on other GPUs than the one chosen.
    std::vector<bool> left_out_;
    std::vector<std::string> own_packages_;
    /// Indexed by stack id. Empty unless there are own packages.
    std::vector<FrameId> chosen_sites_;
};

}  // namespace memtide::store
