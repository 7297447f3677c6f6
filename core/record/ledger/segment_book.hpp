#pragma once

#include "model/ledger.hpp"
#include "record/ledger/region_map.hpp"
#include "record/messages.hpp"
#include "system/proc/shared_files.hpp"

namespace memtide::record {

/// Follows the job's shared memory from survey to survey: whatever it maps or holds, and whatever it has left behind.
class SegmentBook {
public:
    /// What falls to one process. A segment is split evenly among those of its users whose parent does not use it, or
    /// else goes to its creator.
    struct Share {
        Bytes bytes;
        std::int64_t segments = 0;
    };

    void begin(Time time);
    /// Call for each process, eldest first.
    void note_process(const Image& image, const system::AddressSpace& space, std::span<const system::MemoryFile> held);
    /// A file that a probe has seen mapped, however briefly.
    void note_mapped(ImageId image, system::FileId file) { mapped_lately_.try_emplace(file, image); }
    /// `written` is what the job has written, since the last survey, to anything but a disk.
    /// The share of ImageId{} is the whole job's.
    std::map<ImageId, Share> end(Bytes written, MessageSink& sink);

    /// Call for each mapping that has a site, and then ask which part to count there: none that is empty, none twice.
    void note_site(const system::Mapping& mapping, AddressRange range);
    double counted_part(const system::Mapping& mapping) const;

    system::MemoryFileSystems& file_systems() { return file_systems_; }

private:
    /// System V shares a device with memfd, and numbers its inodes on its own.
    using Key = std::pair<system::FileId, bool>;

    struct Entry {
        Segment segment;
        Segment posted;
        std::map<ImageId, SegmentUse> uses;
        /// Of an object that cannot be asked for its size: the pages that each process had touched when last seen.
        std::map<ImageId, system::PageSet> touched;
        /// The rest is of the current survey.
        std::map<ImageId, SegmentUse> users;
        bool measured = false;
        Bytes mapped;
    };

    static Key key_of(const system::Mapping& mapping);
    Entry& entry_for(const Key& key, const std::string& path, ImageId finder);
    void measure(Entry& entry, const system::MemoryFile& file);
    void note_mapping(ImageId image, const system::AddressSpace& space, const system::Mapping& mapping);
    void find_left_files(Bytes written);
    void find_system_v();
    ImageId creator_by_name(std::string_view path) const;
    void post_changes(Entry& entry, MessageSink& sink) const;

    system::MemoryFileSystems file_systems_;
    /// Files are stamped by a coarser clock, which can be a tick behind.
    std::chrono::system_clock::time_point started_ = std::chrono::system_clock::now() - std::chrono::milliseconds(10);
    Time now_{};
    /// The job's "/", as this process can reach it.
    std::string root_;
    std::map<Key, Entry> entries_;
    SegmentId last_id_;
    std::map<Pid, ImageId> images_;
    /// With the parent of each.
    std::map<ImageId, ImageId> surveyed_;
    std::map<system::FileId, ImageId> mapped_lately_;
    /// New files in /dev/shm that nothing links to the job so far, and their sizes.
    std::map<system::FileId, Bytes> strangers_;
    /// Those that are older than the recording count only while the job uses them. A busy machine has thousands.
    std::set<system::FileId> old_files_;
    Bytes unspent_writes_;
};

}  // namespace memtide::record
