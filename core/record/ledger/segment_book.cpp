#include "record/ledger/segment_book.hpp"

#include <unistd.h>

#include <algorithm>

#include "model/text.hpp"
#include "system/proc/kernel_text.hpp"
#include "wire/rendezvous.hpp"

namespace memtide::record {
namespace {

constexpr const char* shm_folder = "/dev/shm";

SegmentKind kind_of(std::string_view path) {
    return path.starts_with("/memfd:")                               ? SegmentKind::Memfd
           : path.starts_with("/SYSV")                               ? SegmentKind::SystemV
           : path == "/dev/zero" || path.starts_with("[anon_shmem:") ? SegmentKind::Anonymous
                                                                     : SegmentKind::File;
}

bool is_ring(std::string_view path) {
    return kind_of(path) == SegmentKind::Memfd && path.ends_with(wire::ring_name);
}

/// Also puts together the pages of those who have gone, which stay in the object.
Bytes size_of_all(std::map<ImageId, system::PageSet>& touched, const std::map<ImageId, SegmentUse>& users) {
    system::PageSet all;
    system::PageSet left;
    for (const auto& [image, pages] : touched) {
        all = all | pages;
        left = users.contains(image) ? left : left | pages;
    }
    std::erase_if(touched, [&](const auto& entry) { return !users.contains(entry.first); });
    touched[ImageId{}] = std::move(left);
    return all.size();
}

}  // namespace

SegmentBook::Key SegmentBook::key_of(const system::Mapping& mapping) {
    const bool system_v = kind_of(mapping.path) == SegmentKind::SystemV;
    return {{system_v ? 0 : mapping.file.device, mapping.file.inode}, system_v};
}

void SegmentBook::begin(Time time) {
    now_ = time;
    root_.clear();
    surveyed_.clear();
    for (auto& [key, entry] : entries_) {
        entry.users.clear();
        entry.measured = false;
        entry.mapped = {};
    }
}

/// PyTorch, Open MPI and others put the creator's pid in the name.
ImageId SegmentBook::creator_by_name(std::string_view path) const {
    std::string name(base_name(path));
    std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
    // Counters in a name would be taken for the low pids of a container.
    constexpr std::size_t fewest_digits = 3;
    const auto words = system::split(name, ' ');
    for (std::size_t index = 0; index < words.size(); ++index) {
        const auto found = images_.find(Pid{static_cast<int>(system::leading_number(words[index]).value_or(0))});
        if (found != images_.end() && std::to_string(found->first.value) == words[index] && index + 1 < words.size() &&
            (words[index].size() >= fewest_digits || words.front() == "torch")) {
            return found->second;
        }
    }
    return {};
}

SegmentBook::Entry& SegmentBook::entry_for(const Key& key, const std::string& path, ImageId finder) {
    const auto [found, added] = entries_.try_emplace(key);
    if (added) {
        const auto mapper = mapped_lately_.find(key.first);
        const ImageId named = creator_by_name(path);
        found->second.segment = {.id = SegmentId{++last_id_.value},
                                 .kind = kind_of(path),
                                 .name = path,
                                 .creator = named                            ? named
                                            : mapper != mapped_lately_.end() ? mapper->second
                                                                             : finder,
                                 .appeared = now_};
    }
    return found->second;
}

void SegmentBook::measure(Entry& entry, const system::MemoryFile& file) {
    entry.segment.name = file.path;
    entry.segment.size = file.size;
    entry.segment.unlinked = file.unlinked;
    entry.segment.preexisting = file.born < started_;
    entry.segment.creator = entry.segment.preexisting ? ImageId{} : entry.segment.creator;
    entry.measured = true;
}

void SegmentBook::note_process(const Image& image, const system::AddressSpace& space,
                               std::span<const system::MemoryFile> held) {
    images_[image.pid] = image.id;
    surveyed_[image.id] = image.parent;
    root_ = root_.empty() ? system::Proc().path(image.pid, "root") : root_;
    for (const system::MemoryFile& file : held) {
        // An old file in a /tmp that happens to be a tmpfs is only being read, like one on a disk.
        const bool is_input = file.born < started_ && !file.unlinked && !file.path.starts_with(shm_folder);
        if (!is_input && !is_ring(file.path)) {
            Entry& entry = entry_for({file.id, false}, file.path, image.id);
            measure(entry, file);
            entry.users[image.id].holds = true;
        }
    }
    for (const system::Mapping& mapping : space.mappings()) {
        if (mapping.shared && file_systems_.includes(mapping.file.device) && !is_ring(mapping.path)) {
            note_mapping(image.id, space, mapping);
        }
    }
}

void SegmentBook::note_mapping(ImageId image, const system::AddressSpace& space, const system::Mapping& mapping) {
    Entry& entry = entry_for(key_of(mapping), mapping.path, image);
    const bool first_mapping = !std::exchange(entry.users[image].maps, true);
    if (entry.measured) {
        return;
    }
    if (const auto file = mapping.deleted ? std::nullopt : file_systems_.file_at(root_, mapping.path);
        file && file->id == mapping.file) {
        return measure(entry, *file);
    }
    entry.segment.unlinked = mapping.deleted;
    if (const auto size = space.size_of_file(mapping)) {
        entry.segment.size = *size;
        entry.measured = true;
        return;
    }
    const system::PageSet touched = space.touched_offsets(mapping);
    if (space.has_gone(mapping)) {
        // Its pages went while they were counted, so the last size stands.
        entry.measured = true;
        return;
    }
    system::PageSet& own = entry.touched[image];
    own = (first_mapping ? system::PageSet{} : own) | touched;
}

void SegmentBook::find_left_files(Bytes written) {
    std::map<system::FileId, Bytes> strangers;
    // What went into the segments that it is known to have is spent.
    for (const auto& [key, entry] : entries_) {
        written -= entry.measured ? std::clamp(entry.segment.size - entry.posted.size, Bytes{}, written) : Bytes{};
    }
    Bytes credit = written + unspent_writes_;
    for (const system::MemoryFile& file : file_systems_.files_below(root_, shm_folder, old_files_)) {
        const Key key{file.id, false};
        if (file.born < started_) {
            old_files_.insert(file.id);
            continue;
        }
        if (!entries_.contains(key) && !mapped_lately_.contains(file.id)) {
            if (file.owner != geteuid()) {
                continue;
            }
            // Nothing says who wrote a file. It is taken for the job's if the job has just written that much.
            const auto before = strangers_.find(file.id);
            const Bytes growth = file.size - (before != strangers_.end() ? before->second : Bytes{});
            const Bytes needed = growth - Bytes{std::int64_t{system::page_size}};
            if (!creator_by_name(file.path) && (needed <= Bytes{} || needed > credit)) {
                strangers.emplace(file.id, file.size);
                continue;
            }
            credit -= std::min(credit, growth);
        }
        measure(entry_for(key, file.path, {}), file);
    }
    strangers_ = std::move(strangers);
    // The counter is read before the folder, so a write in between shows in the two in different surveys.
    unspent_writes_ = std::min(credit, written);

    for (auto& [key, entry] : entries_) {
        if (!entry.measured && entry.users.empty() && entry.segment.kind == SegmentKind::File) {
            if (const auto file = file_systems_.file_at(root_, entry.segment.name); file && file->id == key.first) {
                measure(entry, *file);
            }
        }
    }
}

void SegmentBook::find_system_v() {
    for (const system::SystemVSegment& segment : system::system_v_segments()) {
        const Key key{{0, segment.id}, true};
        const auto creator = images_.find(segment.creator);
        if (creator != images_.end() || entries_.contains(key)) {
            Entry& entry = entry_for(key, "/SYSV", {});
            entry.segment.name = "shmid " + std::to_string(segment.id);
            entry.segment.creator = creator != images_.end() ? creator->second : ImageId{};
            entry.segment.preexisting = !entry.segment.creator;
            entry.segment.size = segment.size;
            entry.segment.unlinked = segment.removed;
            entry.measured = true;
        }
    }
}

void SegmentBook::post_changes(Entry& entry, MessageSink& sink) const {
    for (auto& [image, use] : entry.uses) {
        if (!use.until && !entry.users.contains(image)) {
            use.until = now_;
            sink.post(use);
        }
    }
    for (const auto& [image, user] : entry.users) {
        SegmentUse& use = entry.uses.try_emplace(image, SegmentUse{.from = now_}).first->second;
        if (use.until || use.maps != user.maps || use.holds != user.holds) {
            use = {entry.segment.id, image, user.maps, user.holds, use.from};
            sink.post(use);
        }
    }
    if (entry.segment != entry.posted) {
        entry.posted = entry.segment;
        sink.post(entry.segment);
    }
}

std::map<ImageId, SegmentBook::Share> SegmentBook::end(Bytes written, MessageSink& sink) {
    // A process that has just exited no longer leads anywhere.
    root_ = access((root_ + shm_folder).c_str(), F_OK) == 0 ? root_ : "";
    find_left_files(written);
    find_system_v();
    mapped_lately_.clear();

    std::map<ImageId, Share> shares;
    for (auto next = entries_.begin(); next != entries_.end();) {
        Entry& entry = next->second;
        // What was there before is the job's only while the job uses it.
        const bool exists = !entry.users.empty() || (entry.measured && !entry.segment.preexisting);
        if (exists && !entry.measured) {
            entry.segment.size = size_of_all(entry.touched, entry.users);
        }
        entry.segment.vanished = exists ? std::nullopt : std::optional(now_);
        post_changes(entry, sink);
        if (!exists) {
            next = entries_.erase(next);
            continue;
        }
        const auto give = [&](ImageId image) {
            shares[image].bytes += entry.segment.size;
            ++shares[image].segments;
        };
        give(ImageId{});
        const auto is_eldest = [&](const auto& user) { return !entry.users.contains(surveyed_.at(user.first)); };
        const auto eldest = std::ranges::count_if(entry.users, is_eldest);
        for (const auto& user : entry.users) {
            shares[user.first].bytes.count += is_eldest(user) ? entry.segment.size.count / eldest : 0;
            ++shares[user.first].segments;
        }
        if (entry.users.empty() && surveyed_.contains(entry.segment.creator)) {
            give(entry.segment.creator);
        }
        ++next;
    }
    return shares;
}

void SegmentBook::note_site(const system::Mapping& mapping, AddressRange range) {
    if (const auto found = entries_.find(key_of(mapping)); found != entries_.end()) {
        found->second.mapped.count += static_cast<std::int64_t>(range.length());
    }
}

double SegmentBook::counted_part(const system::Mapping& mapping) const {
    const auto found = entries_.find(key_of(mapping));
    if (found == entries_.end() || found->second.mapped <= found->second.segment.size) {
        return 1;
    }
    return static_cast<double>(found->second.segment.size.count) / static_cast<double>(found->second.mapped.count);
}

}  // namespace memtide::record
