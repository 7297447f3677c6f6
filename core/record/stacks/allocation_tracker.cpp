#include "record/stacks/allocation_tracker.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <queue>

#include "model/text.hpp"

namespace memtide::record {
namespace {

/// Between two surveys.
constexpr std::size_t most_mapped_files = 100'000;

/// Python keeps a file's name as it was given, which may be relative to the job's folder.
std::string absolute_if_present(std::string_view file, Pid pid) {
    if (file.empty() || file.starts_with('/') || file.starts_with('<')) {
        return std::string(file);
    }
    std::error_code ignored;
    const auto path = (std::filesystem::path(system::Proc().link(pid, "cwd")) / file).lexically_normal();
    return path.is_absolute() && std::filesystem::exists(path, ignored) ? path.string() : std::string(file);
}

}  // namespace

AllocationTracker::AllocationTracker(const Clock& clock, MessageSink& sink, ProbeNotices& notices, GpuDirectory& gpus)
    : clock_(clock),
      sink_(sink),
      notices_(notices),
      builder_(sink, std::bind_front(&AllocationTracker::resident_size, this)),
      heaps_(builder_),
      gpus_(builder_, sink, gpus) {}

void AllocationTracker::add(const Image& image, Time program_started, MappedRing ring) {
    if (!started_) {
        started_ = true;
        builder_.take_snapshot(SnapshotReason::Periodic);
    }
    sources_.emplace(image.id, Source{image.id, image.pid, program_started, std::move(ring)});
}

Bytes AllocationTracker::drain(std::span<Image> ended) {
    for (Image& image : ended) {
        if (const auto found = sources_.find(image.id); found != sources_.end()) {
            found->second.ending = &image;
        }
    }
    Bytes fullest;
    for (auto& [image, source] : sources_) {
        fullest.count =
            std::max<std::int64_t>(fullest.count, std::min(wire::bytes_in_use(*source.ring), wire::Ring::capacity));
        source.reader.begin_round(source.ending != nullptr);
        source.held_is_fresh = false;
        // The last reading stands for an image that has ended, so one that matters is kept up to date.
        if (builder_.untouched_in(image) > Bytes{}) {
            resident_size(image, SnapshotReason::Peak);
        }
    }
    builder_.begin_round();

    const Time now = clock_.now();
    using Turn = std::pair<Time, Source*>;
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
    for (auto& [image, source] : sources_) {
        if (const auto time = next_time(source, now)) {
            turns.emplace(*time, &source);
        }
    }
    while (!turns.empty()) {
        const auto [time, source] = turns.top();
        turns.pop();
        builder_.advance_to(time);
        if (const wire::Record* record = source->reader.peek()) {
            source->stopped_by = time > source->stopped_by ? std::nullopt : source->stopped_by;
            if (!handle_on_gpu(*source, *record)) {
                handle(*source, *record);
            }
            source->reader.pop();
            if (const auto next = next_time(*source, now)) {
                turns.emplace(*next, source);
            }
        } else {
            end(*source);
        }
    }
    builder_.advance_to(now);

    for (auto& [image, source] : sources_) {
        source.reader.end_round();
        notices_.check_ring(source.pid, *source.ring, source.reader.corrupt(), source.losses);
    }
    std::erase_if(sources_, [](const auto& entry) { return entry.second.ending != nullptr; });
    return fullest;
}

void AllocationTracker::note_final_peak(ImageId image, Bytes peak) {
    if (const auto found = sources_.find(image); found != sources_.end()) {
        Source& source = found->second;
        source.held = {peak, std::max(std::optional(peak), source.held.value_or(system::HeldMemory{}).peak)};
        source.has_final_peak = true;
    }
}

UntouchedEstimate::Resident AllocationTracker::resident_size(ImageId image, SnapshotReason reason) {
    const auto found = sources_.find(image);
    if (found == sources_.end()) {
        return {};
    }
    Source& source = found->second;
    if (source.ending == nullptr && (!source.held_is_fresh || reason == SnapshotReason::Periodic)) {
        const auto held = system::Proc().held_memory(source.pid);
        source.held_is_fresh = held.has_value();
        if (held) {
            source.held = held;
            source.held_at = clock_.now();
        }
        source.stopped_by = held ? std::nullopt : std::optional(source.stopped_by.value_or(clock_.now()));
    }
    // An image that has ended may have filled its blocks since the last reading, at about this many bytes a second.
    constexpr double fill_rate = 4e9;
    const Time until = std::min(builder_.now(), source.stopped_by.value_or(Time::max()));
    const double could_fill = fill_rate * to_seconds(until - source.held_at);
    const bool still_holds = static_cast<double>(builder_.untouched_in(image).count) > std::max(could_fill, 0.0);
    if (!source.held || !(source.held_is_fresh || source.has_final_peak || still_holds)) {
        return {};
    }
    // Any other snapshot is of a moment that has passed.
    return {reason == SnapshotReason::Periodic ? std::optional(source.held->now) : std::nullopt, source.held->peak};
}

std::optional<Time> AllocationTracker::next_time(Source& source, Time now) const {
    if (const wire::Record* record = source.reader.peek()) {
        return clock_.from_probe(record->time(), now);
    }
    return source.ending != nullptr ? source.ending->ended : std::nullopt;
}

void AllocationTracker::end(Source& source) {
    heaps_.end(source.image);
    gpus_.end(source.image);
    source.ending->ended = builder_.now();
    source.ending->python_version = source.python_version;
    builder_.advance_to(builder_.now() + Time{1});
}

void AllocationTracker::handle(Source& source, const wire::Record& record) {
    const auto apply = [&](const auto& event) {
        if (event) {
            heaps_.apply(source.image, *event);
        }
    };
    switch (record.type()) {
        case wire::RecordType::Allocation:
            return apply(record.as<wire::Allocation>());
        case wire::RecordType::Release:
            return apply(record.as<wire::Release>());
        case wire::RecordType::ResizeEnd:
            return apply(record.as<wire::ResizeEnd>());
        case wire::RecordType::Fork:
            return apply(record.as<wire::Fork>());
        case wire::RecordType::Start:
            return apply(record.as<wire::Start>());
        case wire::RecordType::Pool:
            return apply(record.as<wire::Pool>());
        case wire::RecordType::Refusal:
            return apply(record.as<wire::Refusal>());
        case wire::RecordType::HeapName:
            if (const auto named = record.as<wire::HeapName>()) {
                const std::string_view name = record.tail<wire::HeapName>();
                heaps_.name_heap(source.image, named->heap, elide(to_utf8(name.substr(0, name.find('\0'))), 64));
            }
            return;
        case wire::RecordType::WatchedRelease:
            if (const auto release = record.as<wire::WatchedRelease>();
                release && source.watched_releases.size() < 8 * wire::Ring::most_watches) {
                source.watched_releases.push_back({release->watch, clock_.from_probe(release->since, builder_.now()),
                                                   builder_.stack_id(release->stack, Domain::Python),
                                                   release->is_resize != 0});
            }
            return;
        case wire::RecordType::SharedFile:
            if (const auto file = record.as<wire::SharedFile>(); file && mapped_files_.size() < most_mapped_files) {
                mapped_files_.emplace_back(source.image, system::FileId{file->device, file->inode});
            }
            return;
        case wire::RecordType::Interpreter:
            if (const auto python = record.as<wire::Interpreter>()) {
                const std::uint32_t version = python->version;
                source.python_version =
                    fmt::format("{}.{}.{}", version >> 24U, version >> 16U & 0xFFU, version >> 8U & 0xFFU);
                notices_.check_interpreter(source.python_version, python->support);
            }
            return;
        default:
            return handle_definition(source, record);
    }
}

bool AllocationTracker::handle_on_gpu(const Source& source, const wire::Record& record) {
    const wire::RecordType type = record.type();
    if (const auto event = type == wire::RecordType::GpuEvent ? record.as<wire::GpuEvent>() : std::nullopt) {
        gpus_.apply(source.image, source.pid, *event);
    } else if (const auto gpus =
                   type == wire::RecordType::VisibleGpus ? record.as<wire::VisibleGpus>() : std::nullopt) {
        gpus_.introduce(source.image, *gpus, record.tail<wire::VisibleGpus>());
    } else if (const auto release = type == wire::RecordType::Release ? record.as<wire::Release>() : std::nullopt;
               release && (release->address & wire::gpu_bit) != 0) {
        gpus_.release(source.image, release->address & ~wire::gpu_bit);
    } else {
        return false;
    }
    return true;
}

std::vector<LiveBlock> AllocationTracker::blocks_of(ImageId image) const {
    std::vector<LiveBlock> blocks = heaps_.view_of(image).blocks;
    gpus_.add_blocks_of(image, blocks);
    return blocks;
}

void AllocationTracker::handle_definition(Source& source, const wire::Record& record) {
    // All of them start with their key.
    const auto key = record.as<std::uint64_t>();
    if (!key || !known_keys_.insert(*key).second) {
        return;
    }
    if (record.type() == wire::RecordType::Stack) {
        const std::string_view bytes = record.tail<wire::Stack>();
        RawStack stack{*key, std::vector<wire::StackFrame>(bytes.size() / sizeof(wire::StackFrame)),
                       source.program_started};
        bytes.copy(reinterpret_cast<char*>(stack.frames.data()), stack.frames.size() * sizeof(wire::StackFrame));
        const auto imports = [this](const wire::StackFrame& frame) { return importers_.contains(frame.code); };
        if (builder_.span().number != 0 && std::ranges::any_of(stack.frames, imports)) {
            builder_.note_import(*key);
        }
        sink_.post(std::move(stack));
    } else if (const auto module = record.as<wire::Module>(); module && record.type() == wire::RecordType::Module) {
        const std::string_view tail = record.tail<wire::Module>();
        const std::string_view build_id = tail.substr(0, module->build_id_length);
        sink_.post(RawModule{*key, std::string(tail.substr(build_id.size())), std::string(build_id),
                             module->interpreter != 0, source.pid, module->address});
    } else if (const auto function = record.as<wire::Function>();
               function && record.type() == wire::RecordType::Function) {
        const std::string_view tail = record.tail<wire::Function>();
        const std::string_view name = tail.substr(0, function->name_length);
        if (tail.substr(name.size()).starts_with("<frozen importlib")) {
            importers_.insert(*key);
        }
        sink_.post(RawFunction{*key, std::string(name), absolute_if_present(tail.substr(name.size()), source.pid)});
    }
}

void AllocationTracker::snapshot_if_due() {
    const Time now = builder_.now();
    if (started_ && snapshots_.is_due(now)) {
        builder_.take_snapshot(SnapshotReason::Periodic);
        gpus_.take_snapshot(SnapshotReason::Periodic);
        snapshots_.done(now);
    }
    if (lives_.is_due(now)) {
        const Time before = thread_cpu_time();
        heaps_.flush_lives(sink_);
        gpus_.flush_lives();
        lives_.done(now, 500 * (thread_cpu_time() - before));
    }
    if (histograms_.is_due(now)) {
        builder_.flush_histograms();
        histograms_.done(now);
    }
}

Time AllocationTracker::snapshot_now() {
    if (started_) {
        gpus_.take_snapshot(SnapshotReason::Periodic);
        builder_.take_snapshot(SnapshotReason::Periodic);
        builder_.flush_histograms();
    }
    return builder_.now();
}

Time AllocationTracker::begin_span(bool keeps_peak) {
    const Time time = builder_.take_snapshot_if_changed();
    builder_.begin_span(keeps_peak);
    return time;
}

void AllocationTracker::finish() {
    // Without survivors the capture ends on what was live at the last death.
    if (!sources_.empty() || builder_.has_unsaved_allocations()) {
        builder_.take_snapshot(SnapshotReason::Periodic);
    }
    if (!sources_.empty()) {
        gpus_.take_snapshot(SnapshotReason::Periodic);
    }
    gpus_.flush_lives();
    builder_.flush_histograms();
    builder_.flush_requests();
    heaps_.flush_lives(sink_);
    sources_.clear();
}

std::optional<ProbeUse> AllocationTracker::use_of(ImageId image) const {
    const auto found = sources_.find(image);
    if (found == sources_.end()) {
        return std::nullopt;
    }
    // The records start after the ring's header, in the same page.
    constexpr std::uint64_t page = 4096;
    const std::uint64_t touched =
        offsetof(wire::Ring, words) + std::min(found->second.reader.bytes_read(), wire::Ring::capacity);
    return ProbeUse{builder_.live_in(image), Bytes{static_cast<std::int64_t>((touched + page - 1) / page * page)}};
}

void AllocationTracker::watch(ImageId image, const Watches& watches) {
    const auto found = sources_.find(image);
    for (std::size_t slot = 0; slot < watches.size() && found != sources_.end(); ++slot) {
        (*found->second.ring).watches[slot].store(watches.at(slot), std::memory_order_relaxed);
    }
}

std::vector<WatchedRelease> AllocationTracker::take_watched_releases(ImageId image) {
    const auto found = sources_.find(image);
    return found != sources_.end() ? std::exchange(found->second.watched_releases, {}) : std::vector<WatchedRelease>{};
}

void AllocationTracker::fill_in(SurveyRequest& request) {
    request.mapped_files = std::exchange(mapped_files_, {});
    if (sources_.empty()) {
        return;
    }
    builder_.advance_to(request.time);
    builder_.take_snapshot(SnapshotReason::Periodic);
    request.time = builder_.now();
    for (SurveyTarget& target : request.targets) {
        if (const auto source = sources_.find(target.image.id); source != sources_.end()) {
            target.probe = heaps_.view_of(target.image.id);
            target.probe->ring = use_of(target.image.id)->ring;
            target.probe->has_glibc_malloc = (source->second.losses.limitations & wire::OtherAllocator) == 0;
            target.probe->sees_malloc = (source->second.losses.limitations & (wire::OwnMalloc | wire::OwnOperatorNew |
                                                                              wire::OwnFilter | wire::Sanitizer)) == 0;
        }
    }
}

void AllocationTracker::correct(std::span<const Residence> residences) {
    for (const Residence& residence : residences) {
        heaps_.apply(residence);
    }
}

std::string AllocationTracker::python_version(ImageId image) const {
    const auto found = sources_.find(image);
    return found == sources_.end() ? "" : found->second.python_version;
}

}  // namespace memtide::record
