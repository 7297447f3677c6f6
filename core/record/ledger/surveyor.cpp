#include "record/ledger/surveyor.hpp"

#include <unistd.h>

#include <algorithm>

#include "record/ledger/freed_chunks.hpp"

namespace memtide::record {
namespace {

class KeepingSink final : public MessageSink {
public:
    explicit KeepingSink(std::vector<Message>& kept) : kept_(kept) {}
    void post(Message message) override { kept_.push_back(std::move(message)); }

private:
    std::vector<Message>& kept_;
};

Sample ledger_sample(ImageId image, Time time, const Account& account, bool knows_live) {
    Sample sample{.family = Family::Ledger, .subject = {image}, .time = time};
    sample.set(Metric::Footprint, account.total().count);
    for (const Category category : host_categories) {
        sample.set(metric_of(category), account.bytes[category].count);
    }
    sample.set(Metric::MappingsUnseen, account.mappings_unseen.count);
    if (knows_live) {
        sample.set(Metric::FreeInPython, account.free_in_python.count);
        sample.set(Metric::FreeInThreadArenas, account.free_in_thread_arenas.count);
        sample.set(Metric::FreeInInnerHeaps, account.free_in_inner_heaps.count);
    } else {
        sample.set(Metric::AllocatorFree, std::nullopt);
    }
    return sample;
}

}  // namespace

/// One process as this survey found it.
struct Surveyor::ProcessScan {
    const SurveyTarget* target;
    system::PssReading reading;
    /// Only the shared ones are kept to the end.
    std::vector<system::Mapping> mappings;
    Relative relative;
    Account account;
    /// Pss_Shmem without the probe's ring.
    Bytes mapped_shared;
    std::vector<LiveBlock> freed;

    const Image& image() const { return target->image; }
    const ProbeView* probe() const { return target->probe ? &*target->probe : nullptr; }
    Bytes pss(Metric metric) const { return {reading.sample.get(metric).value_or(0)}; }

    /// The kernel splits the pages of libraries among all who have touched them, which would show as a fall at a fork.
    void take_back_files(ProcessScan& child) {
        const Bytes resident = Bytes{reading.rss - reading.rss_anon} - pss(Metric::PssShared);
        const Bytes taken =
            std::clamp(resident - account.bytes[Category::Files], Bytes{}, child.account.bytes[Category::Files]);
        account.bytes[Category::Files] += taken;
        child.account.bytes[Category::Files] -= taken;
    }

    const system::Mapping* shared_mapping_at(std::uint64_t address) const {
        const auto found =
            std::ranges::upper_bound(mappings, address, {}, [](const auto& each) { return each.range.end; });
        return found != mappings.end() && found->range.start <= address ? &*found : nullptr;
    }
};

std::optional<Surveyor::ProcessScan> Surveyor::scan_process(const SurveyTarget& target, Time time, MessageSink& sink) {
    const Pid pid = target.image.pid;
    auto reading = proc_.pss(pid);
    if (!reading) {
        return std::nullopt;
    }
    ProcessScan scan{.target = &target, .reading = *reading};
    const Bytes resident{reading->rss_anon};
    system::AddressSpace space(proc_, pid, resident);
    Relative& relative = scan.relative;
    relative = {.forked = target.image.started, .pages = space.anonymous_pages(resident), .probe = scan.probe()};
    const system::PageSet in_memory = relative.pages.held - relative.pages.swapped;
    const auto [history, is_first_look] = histories_.try_emplace(target.image.id);
    relative.regions = finder_.find(space, in_memory, proc_.path(pid, "root"), scan.probe(), history->second.headers);
    scan.mappings = space.mappings();
    relative.older = find_older(target, relative.pages.held);
    if (scan.probe() != nullptr && (has_unseen_frees_ || target.injected || relative.older != system::PageSet{})) {
        scan.freed = find_freed_chunks(space, in_memory, *scan.probe());
    }

    // Before Linux 5.3 the kernel does not split PSS. Pages shared since a fork are then taken to have two holders.
    const Bytes anonymous{
        reading->sample.get(Metric::PssAnon).value_or((resident + relative.pages.exclusive.size()).count / 2)};
    // Pages that came or went between the kernel's count and ours are the process's own. If it has stood still, ours
    // missed them, and they are unexplained.
    const Bytes now_resident = proc_.resident_anonymous(pid).value_or(Bytes{});
    const Bytes moved =
        std::clamp(in_memory.size(), std::min(resident, now_resident), std::max(resident, now_resident));
    relative.share = anonymous + scan.pss(Metric::SwapPss) + std::max(moved, in_memory.size()) - resident;

    // The recorder maps the ring too, which leaves the job half of it.
    const Bytes ring{
        std::min(scan.probe() != nullptr ? scan.probe()->ring.count / 2 : 0, scan.pss(Metric::PssShared).count)};
    scan.mapped_shared = scan.pss(Metric::PssShared) - ring;
    scan.account.bytes[Category::Profiler] = ring;
    scan.account.bytes[Category::Files] = {
        reading->sample.get(Metric::PssFile)
            .value_or(std::max<std::int64_t>(0, (scan.pss(Metric::Pss) - anonymous).count))};

    if (is_first_look && !target.forked) {
        segments_.file_systems().learn_from(proc_, pid);
    }
    system::OpenFiles files = segments_.file_systems().open_files(proc_, pid);
    segments_.note_process(target.image, space, files.memory_files);
    list_details(scan, std::move(files.targets), time, sink);
    if (!space.can_read() && shows_pages_ && now_resident.count > 32 * mib && proc_.resident_anonymous(pid)) {
        sink.post(Notice{
            "headers",
            "The job's memory could not be read, so part of the native heap and of Python's objects is counted as "
            "mappings. Record with stacks, or as root, or set kernel.yama.ptrace_scope to 0."});
    }
    std::erase_if(scan.mappings, [](const system::Mapping& mapping) { return !mapping.shared; });
    return scan;
}

system::PageSet Surveyor::find_older(const SurveyTarget& target, const system::PageSet& held) {
    auto& older = histories_[target.image.id].older;
    if (!older && target.probe) {
        const auto parent = target.forked ? histories_.find(target.image.parent) : histories_.end();
        older = target.injected              ? held
                : parent != histories_.end() ? parent->second.older.value_or(system::PageSet{})
                                             : system::PageSet{};
    }
    if (older) {
        older = *older & held;
    }
    return older.value_or(system::PageSet{});
}

void Surveyor::list_details(const ProcessScan& scan, std::vector<std::string> descriptors, Time time,
                            MessageSink& sink) {
    constexpr std::int64_t noticeable_count = 8;
    constexpr std::size_t most_threads = 2000;
    const Image& image = scan.image();
    History& history = histories_[image.id];
    const auto post = [&](ListingKind kind, std::vector<ListingEntry> entries) {
        sink.post(Listing{image.id, kind, time, std::move(entries)});
    };
    const Relative& relative = scan.relative;
    Bytes mapped;
    relative.regions.for_each([&](AddressRange range, Region region) {
        mapped += region == Region::Mapping ? relative.pages.held.size_in(range) : Bytes{};
    });
    if (history.mappings.is_due(mapped.count, mib, time)) {
        post(ListingKind::Mapping, list_mappings(scan.mappings, relative.regions, relative.pages.held, scan.probe()));
    }
    if (history.descriptors.is_due(std::ssize(descriptors), noticeable_count, time)) {
        post(ListingKind::Descriptors, list_descriptors(std::move(descriptors)));
    }
    if (history.threads.is_due(proc_.thread_count(image.pid), noticeable_count / 2, time)) {
        post(ListingKind::Threads, list_similar(proc_.thread_names(image.pid, most_threads)));
    }
    if (std::string allocator = replacement_allocator(scan.mappings);
        !allocator.empty() && allocator != history.allocator) {
        history.allocator = allocator;
        post(ListingKind::Allocator, {{std::move(allocator)}});
    }
    // A program may load a runtime at any time, so it is looked for whenever its mappings have doubled.
    if (mapped.count > std::max(4 * mib, 2 * history.mapped_when_examined.count)) {
        history.mapped_when_examined = mapped;
        if (std::string runtime = managed_runtime(scan.mappings, proc_.path(image.pid, "exe")); !runtime.empty()) {
            history.mapped_when_examined = {std::numeric_limits<std::int64_t>::max() / 2};
            post(ListingKind::Runtime, {{std::move(runtime)}});
        }
    }
}

void Surveyor::account_for_families(std::vector<ProcessScan>& scans) {
    std::vector<std::vector<ProcessScan*>> families;
    for (ProcessScan& scan : scans) {
        const auto is_kin = [&](const auto& family) {
            return family.front()->target->stack_start == scan.target->stack_start;
        };
        const auto family =
            scan.target->forked && shows_pages_ ? std::ranges::find_if(families, is_kin) : families.end();
        auto& inherited = histories_[scan.image().id].inherited;
        if (family == families.end()) {
            families.push_back({&scan});
            continue;
        }
        // An orphan's pages are now those of its eldest relative.
        const auto parent =
            std::ranges::find(*family, scan.image().parent, [](const ProcessScan* each) { return each->image().id; });
        scan.relative.parent = parent == family->end() ? 0 : static_cast<std::size_t>(parent - family->begin());
        inherited = find_inherited(scan.relative.pages, (*family)[*scan.relative.parent]->relative.pages,
                                   inherited ? &*inherited : nullptr);
        scan.relative.inherited = *inherited;
        family->front()->take_back_files(scan);
        family->push_back(&scan);
    }
    for (const std::vector<ProcessScan*>& family : families) {
        std::vector<Relative> relatives;
        for (ProcessScan* scan : family) {
            relatives.push_back(std::move(scan->relative));
        }
        const std::vector<Account> accounts = account_for(relatives);
        for (std::size_t index = 0; index < family.size(); ++index) {
            family[index]->account.add(accounts[index]);
            family[index]->relative = std::move(relatives[index]);
        }
    }
}

Bytes Surveyor::count_transfers(const ProcessScan& scan) {
    const auto now = proc_.transfers(scan.image().pid);
    if (!now) {
        return {};
    }
    const system::Transfers before =
        std::exchange(histories_[scan.image().id].transfers, now).value_or(system::Transfers{});
    transferred_ += now->read - before.read + now->written - before.written;
    return std::max(Bytes{}, now->written - before.written - (now->stored - before.stored));
}

void Surveyor::find_residences(std::span<const ProcessScan> scans, Time time, std::vector<Residence>& residences) {
    // A younger block may be being filled, and would be undercounted at its peak.
    constexpr Time settled = std::chrono::milliseconds(200);
    // These come first, or they would be measured by the pages of the blocks that have taken their place.
    for (const ProcessScan& scan : scans) {
        for (const LiveBlock& block : scan.freed) {
            residences.push_back({.image = scan.image().id, .block = block, .is_freed = true});
        }
    }
    const auto for_each_block = [&](auto visit) {
        for (const ProcessScan& scan : scans) {
            for (const LiveBlock& block :
                 scan.probe() != nullptr ? std::span(scan.probe()->blocks) : std::span<const LiveBlock>{}) {
                visit(scan, block,
                      block.domain == Domain::Shared ? scan.shared_mapping_at(block.range.start) : nullptr);
            }
        }
    };
    for_each_block([&](const ProcessScan& /*scan*/, const LiveBlock& block, const system::Mapping* shared) {
        if (shared != nullptr) {
            segments_.note_site(*shared, block.range);
        }
    });
    for_each_block([&](const ProcessScan& scan, const LiveBlock& block, const system::Mapping* shared) {
        if (time - block.born < settled || (block.domain == Domain::Shared && shared == nullptr)) {
            return;
        }
        const Bytes resident = shared != nullptr
                                   ? Bytes{static_cast<std::int64_t>(static_cast<double>(block.range.length()) *
                                                                     segments_.counted_part(*shared))}
                                   : scan.relative.pages.held.overlap(block.range);
        // The weight has lost digits on its way, which must not look like a change.
        const Residence residence{scan.image().id, block, resident};
        if (!block.counted ||
            std::abs((residence.counted() - *block.counted).count) >= std::int64_t{system::page_size}) {
            residences.push_back(residence);
        }
    });
}

void Surveyor::write_ledgers(std::span<const ProcessScan> scans, const std::map<ImageId, SegmentBook::Share>& shares,
                             Time time, Survey& survey) {
    const auto share_of = [&](ImageId image) {
        const auto found = shares.find(image);
        return found != shares.end() ? found->second : SegmentBook::Share{};
    };
    Account tree;
    Bytes mapped_shared;
    bool any_live = false;
    for (const ProcessScan& scan : scans) {
        const bool knows_live = scan.probe() != nullptr && scan.probe()->sees_malloc;
        Account account = scan.account;
        const SegmentBook::Share share = share_of(scan.image().id);
        // Libraries on a tmpfs are shared memory to the kernel, but no segments.
        account.bytes[Category::Shared] = share.segments > 0 ? share.bytes : scan.mapped_shared;
        Sample& sample = survey.ledgers.emplace_back(ledger_sample(scan.image().id, time, account, knows_live));
        sample.set(Metric::Segments, share.segments);
        sample.set(Metric::DescriptorLimit, proc_.descriptor_limit(scan.image().pid));
        tree.add(scan.account);
        mapped_shared += scan.mapped_shared;
        any_live = any_live || knows_live;
    }
    if (tree.impossible.count > 8 * mib) {
        has_unseen_frees_ = true;
        survey.details.emplace_back(Notice{"unseen frees",
                                           "For a while, lines showed far more memory than the job held, because "
                                           "memtide learnt of some frees only later. A library "
                                           "that is loaded with RTLD_DEEPBIND can cause this."});
    }
    tree.bytes[Category::Shared] = std::max(share_of({}).bytes, mapped_shared);
    survey.unmapped_shared = tree.bytes[Category::Shared] - mapped_shared;
    if (!scans.empty()) {
        Sample& sample = survey.ledgers.emplace_back(ledger_sample({}, time, tree, any_live));
        sample.set(Metric::Segments, share_of({}).segments);
        sample.set(Metric::Transferred, transferred_.count);
    }
}

Survey Surveyor::take(const SurveyRequest& request) {
    Survey survey;
    KeepingSink details(survey.details);
    if (!std::exchange(knows_mounts_, true)) {
        segments_.file_systems().learn_from(proc_, Pid{getpid()});
    }
    segments_.begin(request.time);
    for (const auto& [image, file] : request.mapped_files) {
        segments_.note_mapped(image, file);
    }
    std::vector<ProcessScan> scans;
    Bytes closed;
    for (const SurveyTarget& target : request.targets) {
        if (auto scan = scan_process(target, request.time, details)) {
            scans.push_back(std::move(*scan));
        } else {
            closed += proc_.resident_anonymous(target.image.pid).value_or(Bytes{});
        }
    }
    survey.complete = std::ranges::all_of(request.targets, [&](const SurveyTarget& target) {
        const auto stat = proc_.stat(target.image.pid);
        return stat && (stat->privileged || (!shows_pages_ && !stat->dead) ||
                        (stat->stack_start != 0 && stat->stack_start == target.stack_start));
    });

    Bytes written;
    for (const ProcessScan& scan : scans) {
        written += count_transfers(scan);
        survey.readings.emplace_back(scan.image().id, scan.reading);
    }
    const auto shares = segments_.end(written, details);
    account_for_families(scans);
    if (survey.complete && shows_pages_) {
        find_residences(scans, request.time, survey.residences);
    }
    write_ledgers(scans, shares, request.time, survey);
    // All that is known of a process that is closed to this user is its size.
    for (const Metric metric : {Metric::Footprint, Metric::Unexplained}) {
        if (!scans.empty()) {
            survey.ledgers.back().set(metric, *survey.ledgers.back().get(metric) + closed.count);
        }
    }
    std::erase_if(histories_, [&](const auto& entry) {
        return !std::ranges::binary_search(request.targets, entry.first, {},
                                           [](const SurveyTarget& each) { return each.image.id; });
    });
    return survey;
}

}  // namespace memtide::record
