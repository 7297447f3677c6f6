#include "analysis/queries/holders.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace memtide::analysis {
namespace {

std::map<ImageId, Pid> pids_of_images(const Scope& scope) {
    std::map<ImageId, Pid> pids;
    for (const Image& image : scope.images()) {
        pids[image.id] = image.pid;
    }
    return pids;
}

/// A process that is ending empties its containers, which says nothing about them.
std::optional<Point> last_before_teardown(const Scope& scope, const Holder& holder, Time until) {
    const Time ended = std::ranges::find(scope.images(), holder.image, &Image::id)->ended.value_or(Time::max());
    std::optional<Point> last = scope.capture().length_at(holder.id, until);
    while (last && last->time > ended - std::chrono::seconds(3)) {
        const auto before = scope.capture().length_at(holder.id, last->time - Time{1});
        if (!before || before->value <= last->value) {
            break;
        }
        last = before;
    }
    return last;
}

Series outline_of(const Scope& scope, const Holder& holder, TimeRange range) {
    const auto last = last_before_teardown(scope, holder, range.to);
    if (!last) {
        return {};
    }
    // A moment, or a short range, takes the reading before it.
    const store::CaptureReader& capture = scope.capture();
    auto first = capture.length_at(holder.id, std::min(range.from, last->time));
    first = first ? first : capture.first_length_of(holder.id);
    Series lengths{first.value_or(*last)};
    const Time stride = (last->time - lengths.front().time) / HolderRow::outline_parts;
    for (int part = 1; part < HolderRow::outline_parts && stride > Time{}; ++part) {
        const auto length = capture.length_at(holder.id, lengths.front().time + stride * part);
        if (length && length->time > lengths.back().time) {
            lengths.push_back(*length);
        }
    }
    if (last->time > lengths.back().time) {
        lengths.push_back(*last);
    }
    return lengths;
}

/// A container whose length grows says more than the size of the same thing, or of one that it lies in.
void drop_sizes_that_lengths_explain(std::vector<HolderRow>& rows) {
    const auto stem_of = [](const Holder& holder) { return holder.path().substr(0, holder.path().find("[*]")); };
    const auto lies_in = [](const std::string& inner, const std::string& outer) {
        return inner == outer || inner.starts_with(outer + ".") || inner.starts_with(outer + "[");
    };
    const std::vector<HolderRow> all = rows;
    std::erase_if(rows, [&](const HolderRow& row) {
        return row.holder.has(IsMeasuredInBytes) && std::ranges::any_of(all, [&](const HolderRow& other) {
                   const std::string own = stem_of(row.holder);
                   return !other.holder.has(IsMeasuredInBytes) && other.pid == row.pid && other.growth > 0 &&
                          (lies_in(stem_of(other.holder), own) || lies_in(own, stem_of(other.holder))) &&
                          (other.size().count > row.growth / 5 * 2 || other.holder.has(HasGraph));
               });
    });
}

}  // namespace

std::optional<KeptAt> keeping_line_of(const store::CaptureReader& capture, const Holder& holder) {
    std::optional<KeptAt> best;
    for (const KeepingStack& keeping : holder.keeping_stacks) {
        const FrameId site = capture.site_of(keeping.stack);
        const Frame place = capture.frame(site);
        if (place.line > 0 && (!best || (is_own_code(place) && !is_own_code(best->place)))) {
            best = {.place = place, .stack = keeping.stack, .observed = keeping.observed};
            for (SourceLine& line : capture.source(site, place.line, place.line)) {
                best->source = std::move(line.text);
            }
        }
    }
    return best;
}

Bytes HolderRow::size() const {
    if (holder.has(IsMeasuredInBytes)) {
        return {items};
    }
    Bytes linked;
    for (const HolderLink& link : holder.links) {
        linked += link.bytes;
    }
    const Bytes seen{holder.item_size.count * items};
    return linked.count > 2 * seen.count + mib ? linked : seen;
}

std::vector<HolderRow> holders_in(const Scope& scope, TimeRange range) {
    const std::map<ImageId, Pid> pids = pids_of_images(scope);
    std::vector<HolderRow> rows;
    for (Holder& holder : scope.capture().holders()) {
        if (!holder.is_python_variable() || !pids.contains(holder.image)) {
            continue;
        }
        Series lengths = outline_of(scope, holder, range);
        if (lengths.empty()) {
            continue;
        }
        HolderRow row{.pid = pids.at(holder.image),
                      .items = lengths.back().value,
                      .growth = lengths.back().value - lengths.front().value};
        // Libraries fill their registries while they are imported.
        if ((holder.traits & BelongsToLibrary) != 0 && row.growth <= 0 && range.length() > Time{}) {
            continue;
        }
        const Time span = lengths.back().time - lengths.front().time;
        row.items_per_second = span > Time{} ? static_cast<double>(row.growth) / to_seconds(span) : 0;
        row.kept_at = keeping_line_of(scope.capture(), holder);
        row.holder = std::move(holder);
        row.lengths = std::move(lengths);
        rows.push_back(std::move(row));
    }
    drop_sizes_that_lengths_explain(rows);
    std::ranges::stable_sort(rows, std::greater{}, [](const HolderRow& row) {
        // What a graph holds is not in its size, and is seldom small.
        return std::pair((row.holder.traits & HasGraph) != 0, row.size());
    });
    return rows;
}

HolderLink links_to(const Holder& holder, std::span<const StackId> stacks) {
    const std::set<StackId> wanted(stacks.begin(), stacks.end());
    HolderLink sum;
    for (const HolderLink& link : holder.links) {
        if (wanted.contains(link.stack)) {
            sum.bytes += link.bytes;
            sum.samples += link.samples;
        }
    }
    return sum;
}

const HolderRow* holder_of(StackId stack, std::span<const HolderRow> rows) {
    // A holder has the links of the variables inside it too, so of equals the innermost is taken.
    const auto claim = [&](const HolderRow& row) {
        return std::pair(links_to(row.holder, {&stack, 1}).bytes, row.holder.expression.size());
    };
    const auto best = std::ranges::max_element(rows, {}, claim);
    return best != rows.end() && claim(*best).first > Bytes{} ? &*best : nullptr;
}

std::vector<TypeRow> types_in(const Scope& scope, TimeRange range) {
    const std::map<ImageId, Pid> pids = pids_of_images(scope);
    const std::vector<Census> censuses = scope.capture().censuses();
    std::map<ImageId, std::pair<const Census*, const Census*>> ends;
    for (const Census& census : censuses) {
        if (pids.contains(census.image) && census.time <= range.to) {
            auto& [first, last] = ends[census.image];
            first = first == nullptr || census.time <= range.from ? &census : first;
            last = &census;
        }
    }
    std::map<std::string, TypeRow> by_type;
    for (const auto& [image, pair] : ends) {
        const std::vector<TypeAmount> earlier = scope.capture().types_at(*pair.first);
        for (const TypeAmount& amount : scope.capture().types_at(*pair.second)) {
            TypeRow& row = by_type.try_emplace(amount.type, TypeRow{{amount.type}}).first->second;
            const auto before = std::ranges::find(earlier, amount.type, &TypeAmount::type);
            row.amount.bytes += amount.bytes;
            row.amount.objects += amount.objects;
            row.growth += amount.bytes - (before != earlier.end() ? before->bytes : Bytes{});
        }
    }
    std::vector<TypeRow> rows;
    for (auto& [type, row] : by_type) {
        rows.push_back(std::move(row));
    }
    std::ranges::stable_sort(rows, std::greater{},
                             [](const TypeRow& row) { return std::pair(row.growth, row.amount.bytes); });
    return rows;
}

}  // namespace memtide::analysis
