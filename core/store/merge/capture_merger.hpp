#pragma once

#include <map>

#include "store/read/capture_reader.hpp"
#include "store/table.hpp"
#include "store/write/capture_writer.hpp"

namespace memtide::store {

/// One recording, and its place in the whole.
struct MergePart {
    const CaptureReader* capture = nullptr;
    Time start{};
    /// Until when its last readings count.
    Time end{};
    std::string host;
    /// Its pids that an earlier part uses too, and what they become.
    std::map<Pid, Pid> renumbered;
};

/// Copies several captures into one, with new ids, on one clock, and with the job's totals added up.
class CaptureMerger {
public:
    CaptureMerger(std::span<const MergePart> parts, CaptureWriter& writer);

    /// Everything but notices, steps, marks and output, among which the caller chooses.
    void copy_all();

private:
    struct Part : MergePart {
        std::int32_t first_image = 0;
        std::int64_t first_segment = 0;
        std::int64_t first_holder = 0;
        std::map<GpuId, GpuId> gpus;
        /// Indexed by its own stack ids.
        std::vector<StackId> stacks;

        const Database& database() const { return *capture->database_; }
        ImageId image(ImageId own) const { return own ? ImageId{own.value + first_image} : own; }
        Pid pid(Pid own) const { return renumbered.contains(own) ? renumbered.at(own) : own; }
        std::int64_t translate(Reference reference, std::int64_t value) const;
    };

    void copy_images(Part& part);
    void copy_gpus(Part& part);
    void copy_table(const Part& part, const Table& table, std::string_view clause = {});

    void copy_stacks(Part& part);
    void copy_snapshots(bool on_gpus);

    void copy_series();
    /// `metrics` belong to one family.
    void add_up(std::span<const MetricInfo> metrics);
    void add_up_ledgers();

    CaptureWriter& writer_;
    Database& database_;
    std::vector<Part> parts_;
    Time end_{};
    bool several_hosts_ = false;
    std::int32_t images_ = 0;
    std::map<std::pair<std::string, std::string>, GpuId> gpus_;
};

}  // namespace memtide::store
