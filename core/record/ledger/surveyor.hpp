#pragma once

#include <unordered_map>

#include "record/ledger/accounts.hpp"
#include "record/ledger/listings.hpp"
#include "record/ledger/region_finder.hpp"
#include "record/ledger/segment_book.hpp"

namespace memtide::record {

struct SurveyTarget {
    Image image;
    /// The same for all who descend from one another by fork alone.
    std::uint64_t stack_start = 0;
    bool forked = false;
    bool injected = false;
    std::optional<ProbeView> probe;
};

struct SurveyRequest {
    Time time{};
    /// In order of image, so that ancestors come first.
    std::vector<SurveyTarget> targets;
    /// The tmpfs files that probes have seen mapped since the last survey.
    std::vector<std::pair<ImageId, system::FileId>> mapped_files;
};

struct Survey {
    /// Of the Pss family.
    std::vector<std::pair<ImageId, system::PssReading>> readings;
    /// Each process's, and last the tree's.
    std::vector<Sample> ledgers;
    /// Segments, listings and notices.
    std::vector<Message> details;
    std::vector<Residence> residences;
    /// The job's shared memory that is in nobody's PSS.
    Bytes unmapped_shared;
    /// No process has begun to exit or exec, which the tree would only learn later.
    bool complete = true;
};

/// Takes the ledger of a whole tree from outside. One survey takes about 15 ms per GiB and builds on the one before.
class Surveyor {
public:
    Survey take(const SurveyRequest& request);

private:
    /// What is remembered of an image.
    struct History {
        std::optional<system::PageSet> inherited;
        /// The pages that it has held ever since the probe was injected into it, or into an ancestor.
        std::optional<system::PageSet> older;
        std::optional<system::Transfers> transfers;
        std::vector<std::uint64_t> headers;
        ListingPace mappings;
        ListingPace descriptors;
        ListingPace threads;
        std::string allocator;
        Bytes mapped_when_examined;
    };
    struct ProcessScan;

    std::optional<ProcessScan> scan_process(const SurveyTarget& target, Time time, MessageSink& sink);
    system::PageSet find_older(const SurveyTarget& target, const system::PageSet& held);
    void list_details(const ProcessScan& scan, std::vector<std::string> descriptors, Time time, MessageSink& sink);
    void account_for_families(std::vector<ProcessScan>& scans);
    /// Returns what the process has written since last time, other than to a disk.
    Bytes count_transfers(const ProcessScan& scan);
    void find_residences(std::span<const ProcessScan> scans, Time time, std::vector<Residence>& residences);
    void write_ledgers(std::span<const ProcessScan> scans, const std::map<ImageId, SegmentBook::Share>& shares,
                       Time time, Survey& survey);

    system::Proc proc_;
    bool shows_pages_ = proc_.shows_pages();
    RegionFinder finder_;
    SegmentBook segments_;
    std::unordered_map<ImageId, History> histories_;
    /// By the whole tree, since the start.
    Bytes transferred_;
    bool knows_mounts_ = false;
    /// Sites have claimed far more than there is.
    bool has_unseen_frees_ = false;
};

}  // namespace memtide::record
