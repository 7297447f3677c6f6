#include "analysis/attribution/holder_choice.hpp"

#include <algorithm>
#include <ranges>

#include "model/text.hpp"

namespace memtide::analysis {
namespace {

struct Candidate {
    const HolderRow* row;
    bool proven = false;
    /// Over 1 only if it is proven.
    double score = 0;
};

bool has_trait(const HolderRow& row, Trait trait) {
    return (row.holder.traits & trait) != 0;
}

bool is_among(std::span<const Pid> pids, Pid pid) {
    return pids.empty() || std::ranges::count(pids, pid) > 0;
}

std::string_view package_of_items(const Holder& holder) {
    return std::string_view(holder.native_type).substr(0, holder.native_type.find('.'));
}

/// The one of these extension types whose module made the request, as `_ssl._SSLContext` does through OpenSSL.
std::string type_that_allocates(std::string_view types, std::span<const Frame> frames) {
    const auto python = std::ranges::find(frames, Language::Python, &Frame::language);
    for (const auto word : std::views::split(types, ' ')) {
        const std::string_view type(word.begin(), word.end());
        const std::string_view module = type.substr(0, type.rfind('.'));
        if (runs_in({frames.begin(), python}, "/" + std::string(module.substr(module.rfind('.') + 1)) + ".")) {
            return std::string(type.substr(module.size() + 1));
        }
    }
    return {};
}

/// It went on growing for as long as it was watched, and was watched until late in the range.
bool grows_in_step(const HolderRow& row, TimeRange range) {
    const Series floor = floor_of(row.lengths);
    const Points late = last_part(floor, span_of(floor) * 2 / 3);
    return floor.back().value > floor.front().value && (late.size() < 2 || late.back().value > late.front().value) &&
           floor.back().time >= range.from + range.length() / 2;
}

std::optional<Candidate> weigh(const HolderRow& row, const HeldGrowth& growth, TimeRange range) {
    const auto share_at = [&](double item_size) { return item_size * row.items_per_second / growth.rate; };
    const double own = share_at(static_cast<double>(row.holder.item_size.count));
    const HolderLink link = links_to(row.holder, growth.stacks);
    // Links are of the last inspection, when it may have been a third shorter.
    const double linked = share_at(static_cast<double>(link.bytes.count) / static_cast<double>(row.items));
    // One sample stands for 256 KiB whatever it hit, so the holder has to be large by its own measure too.
    if (linked > 0.1 && (link.samples > 1 || own > 0.1)) {
        // One that has filled up and been set aside is less to the point than one that goes on.
        const double reached =
            std::min(to_seconds(row.lengths.back().time - range.from) / to_seconds(range.length()), 1.0);
        // So is one that came late, as an argument does which a census finds during the call.
        const double missed =
            std::max(to_seconds(row.lengths.front().time - range.from) / to_seconds(range.length()), 0.0);
        return Candidate{&row, true,
                         1 + std::min(linked, 1.0) * reached * reached * (1 - missed / 2) *
                                 (has_trait(row, IsMeasuredInBytes) ? 0.5 : 1)};
    }
    if (growth.kind == FindingKind::Gpu) {
        // Most of what a graph keeps is not seen. Tensors that were traced to other stacks are not these.
        const double share = std::clamp(own, has_trait(row, HasGraph) ? 0.5 : 0, 1.0);
        return has_trait(row, OnDevice) && share > 0.1 &&
                       (growth.stacks.empty() || row.holder.links.empty() || has_trait(row, HasGraph))
                   ? std::optional(Candidate{&row, false, share})
                   : std::nullopt;
    }
    if (growth.kind == FindingKind::SharedMemory) {
        return has_trait(row, InSharedMemory) && own > 0.1 ? std::optional(Candidate{&row, false, std::min(own, 1.0)})
                                                           : std::nullopt;
    }
    if (has_trait(row, HasGraph) &&
        (growth.frames.empty() || runs_in(growth.frames, "libtorch") || runs_in(growth.frames, "libc10"))) {
        // With stacks, a graph that was to blame would mostly have shown a sample.
        return Candidate{&row, false, growth.stacks.empty() || link.samples > 0 ? 1 : 0.15};
    }
    // Its bytes are known to come from elsewhere if its samples do.
    if (own > 0.25 && own < 4 && !has_trait(row, InSharedMemory) && !has_trait(row, OnDevice) &&
        (growth.stacks.empty() || row.holder.links.empty())) {
        return Candidate{&row, false, std::min(own, 1 / own)};
    }
    const bool is_of_that_library =
        has_opaque_items(row.holder) && runs_in(growth.frames, package_of_items(row.holder));
    return is_of_that_library ? std::optional(Candidate{&row, false, has_trait(row, BelongsToLibrary) ? 0.19 : 0.2})
                              : std::nullopt;
}

}  // namespace

bool has_opaque_items(const Holder& holder) {
    // Through ctypes and cffi the job calls any library, so they say nothing about whose memory it is.
    const std::string_view package = package_of_items(holder);
    return package != holder.native_type && !is_listed(package, "numpy torch ctypes _ctypes _cffi_backend");
}

bool runs_in(std::span<const Frame> frames, std::string_view library) {
    return !library.empty() && std::ranges::any_of(frames, [&](const Frame& frame) {
        return frame.language == Language::Native && frame.library.find(library) != std::string::npos;
    });
}

GrownContainers::GrownContainers(const DetectorContext& context) : context_(context) {
    for (HolderRow& row : holders_in(context.scope(), context.range())) {
        row.lengths = context.capture().lengths_of(row.holder.id, {row.lengths.front().time, row.lengths.back().time});
        if (row.items > 0 && row.growth > 0 && !row.lengths.empty() && grows_in_step(row, context.range())) {
            rows_.push_back(std::move(row));
        }
    }
}

BlamedHolder GrownContainers::blame_holder(const HolderRow& row, bool proven) const {
    const auto steps = context_.pace().steps_in({row.lengths.front().time, row.lengths.back().time});
    return {row, proven, steps ? std::optional(static_cast<double>(row.growth) / *steps) : std::nullopt};
}

std::optional<BlamedHolder> GrownContainers::holder_of(const HeldGrowth& growth) const {
    std::vector<Candidate> candidates;
    for (const HolderRow& row : rows_) {
        if (auto candidate = growth.rate > 0 && is_among(growth.pids, row.pid) ? weigh(row, growth, context_.range())
                                                                               : std::nullopt) {
            candidates.push_back(*candidate);
        }
    }
    if (candidates.empty()) {
        return std::nullopt;
    }
    const Candidate best = std::ranges::max(candidates, {}, &Candidate::score);
    // A list that gets a new list for each epoch is to blame, and not one of those.
    const auto outer = std::ranges::find_if(candidates, [&](const Candidate& each) {
        return each.proven && each.row->pid == best.row->pid &&
               best.row->holder.path().starts_with(each.row->holder.path() + "[");
    });
    return outer != candidates.end() ? blame_holder(*outer->row, true) : blame_holder(*best.row, best.proven);
}

std::optional<BlamedHolder> GrownContainers::holder_of_buildup(const JudgedSite& site) const {
    std::vector<StackId> stacks;
    std::ranges::transform(site.stacks, std::back_inserter(stacks), &StackShare::stack);
    std::optional<BlamedHolder> best;
    Bytes most{static_cast<std::int64_t>(site.trend.growth / 64)};
    for (Holder& holder : context_.capture().holders()) {
        const HolderLink link = links_to(holder, stacks);
        const auto image = std::ranges::find(context_.all_images(), holder.image, &Image::id);
        // A length that grows says more than a size.
        const Bytes weight{link.bytes.count / (holder.has(IsMeasuredInBytes) ? 8 : 1)};
        if (!holder.is_python_variable() || link.samples < 2 || weight <= most ||
            image == context_.all_images().end()) {
            continue;
        }
        Series lengths = context_.capture().lengths_of(holder.id, context_.scope().lifetime());
        if (const auto top = highest_point(lengths)) {
            most = weight;
            best = {{.pid = image->pid,
                     .lengths = std::move(lengths),
                     .items = top->value,
                     .kept_at = keeping_line_of(context_.capture(), holder)},
                    true};
            best->row.holder = std::move(holder);
        }
    }
    return best;
}

std::optional<Garbage> GrownContainers::garbage_of(const HeldGrowth& growth, double bytes, Time since) const {
    const Bytes enough = std::min(Bytes{static_cast<std::int64_t>(bytes / 10)}, telling_garbage);
    for (const Holder& holder : context_.capture().holders()) {
        const Series readings =
            holder.is_garbage() ? context_.capture().lengths_of(holder.id, context_.range()) : Series{};
        if (std::ranges::none_of(readings, [&](const Point& each) { return each.value > 0 && each.time >= since; })) {
            continue;
        }
        const bool is_off = holder.kind == HolderKind::GarbageWhileCollectorIsOff;
        if (const HolderLink link = links_to(holder, growth.stacks); link.samples > 1 && link.bytes >= enough) {
            return Garbage{holder.item_type, is_off};
        }
        if (const std::string type = type_that_allocates(holder.native_type, growth.frames); !type.empty()) {
            return Garbage{type, is_off, false};
        }
    }
    return std::nullopt;
}

std::vector<Holder> GrownContainers::possible_holders_of(const HeldGrowth& growth, Domain domain) const {
    std::vector<Holder> holders;
    for (const HolderRow& row : rows_) {
        const bool may_hide = domain != Domain::Python && (!row.holder.native_type.empty() || has_trait(row, HasGraph));
        if (is_among(growth.pids, row.pid) && (may_hide || links_to(row.holder, growth.stacks).samples > 1)) {
            holders.push_back(row.holder);
        }
    }
    return holders;
}

bool GrownContainers::were_sought_in(std::span<const Pid> pids) const {
    return std::ranges::any_of(context_.capture().censuses(), [&](const Census& census) {
        const auto image = std::ranges::find(context_.all_images(), census.image, &Image::id);
        return image != context_.all_images().end() && is_among(pids, image->pid) &&
               census.time >= context_.range().from && census.time <= context_.range().to;
    });
}

}  // namespace memtide::analysis
