#pragma once

#include "model/component.hpp"
#include "model/loop.hpp"
#include "model/progress.hpp"
#include "model/snapshot.hpp"
#include "model/variable.hpp"
#include "store/table.hpp"
#include "store/track_codec.hpp"

// Every table of a capture. docs/capture-format.md explains them, and how to change the format.

namespace memtide::store {

struct NoticeRow {
    std::string topic;
    std::string text;
};

struct LevelRow {
    int number = 0;
    Time width{};
    Time kept_from{};
};

struct FrameRow {
    FrameId id;
    NameId function;
    NameId file;
    int line = 0;
    NameId library;
    Language language = Language::Native;
    Origin origin = Origin::Installed;
};

struct StackRow {
    StackId id;
    FrameId site;
    FrameId owner;
    Domain domain = Domain::Heap;
    bool importing = false;
    std::string heap;
    GpuId gpu;
};

struct SourceRow : SourceLine {
    NameId file;
};

struct ListingRow : ListingEntry {
    ImageId image;
    ListingKind kind = ListingKind::Mapping;
    Time time{};
    int rank = 0;
};

struct HolderLinkRow : HolderLink {
    HolderId holder;
};

struct CensusTypeRow : TypeAmount {
    ImageId image;
    Time time{};
};

struct VariableRow : Variable {
    ImageId image;
    Time time{};
    int rank = 0;
};

struct GpuExtentRow : GpuExtent {
    ImageId image;
    GpuId gpu;
    int rank = 0;
};

struct GpuMapRow : GpuExtentRow {
    Time time{};
};

/// The history of live blocks. The host has one, and the GPUs together have another.
struct BlockTables {
    RowTable<SnapshotInfo> snapshots;
    Table snapshot_sites;
    RowTable<BlockLife> lives;
    Track live;
    Track allocated;
};

struct Tables {
    RowTable<RunInfo> run;
    RowTable<Image> images;
    RowTable<Gpu> gpus;
    RowTable<NoticeRow> notices;
    RowTable<Component> components;
    Table recorder;

    RowTable<LevelRow> levels;
    /// In the order of the families.
    std::vector<Table> samples;

    Table names;
    RowTable<FrameRow> frames;
    RowTable<StackRow> stacks;
    Table stack_paths;
    RowTable<SourceRow> source_lines;
    RowTable<HistogramBucket> histograms;

    BlockTables host_blocks;
    BlockTables gpu_blocks;
    Table track_changes;
    Table track_states;

    RowTable<Segment> segments;
    RowTable<SegmentUse> segment_uses;
    RowTable<ListingRow> listings;
    RowTable<Request> requests;
    RowTable<Step> steps;
    RowTable<Mark> marks;
    RowTable<Loop> loops;
    RowTable<LoopCount> loop_counts;
    RowTable<FoundPhase> phases;
    RowTable<PrintedLine> output;

    RowTable<Holder> holders;
    RowTable<HolderLength> holder_lengths;
    RowTable<HolderLinkRow> holder_links;
    RowTable<Census> censuses;
    RowTable<CensusTypeRow> census_types;
    RowTable<FullCollection> full_collections;
    RowTable<Shutdown> shutdowns;
    RowTable<KeepingStack> keeping_stacks;
    RowTable<VariableSnapshot> variable_snapshots;
    RowTable<VariableRow> variables;
    RowTable<GpuError> gpu_errors;
    RowTable<GpuExtentRow> gpu_error_maps;
    RowTable<GpuMapRow> gpu_maps;

    const BlockTables& blocks(bool on_gpus) const { return on_gpus ? gpu_blocks : host_blocks; }
    const Table& samples_of(Family family) const { return samples.at(static_cast<std::size_t>(family)); }
    std::vector<const Table*> all() const;
};

const Tables& tables();

/// The SQL that reads a metric from a capture of that format. `suffix` is "_min" or "_max" for a gauge's extremes,
/// which are NULL for any other metric.
std::string sql_of(Metric metric, int format, std::string_view suffix = {});

}  // namespace memtide::store
