#include "record/census/process_census.hpp"

#include <algorithm>
#include <cmath>

#include "record/census/garbage.hpp"
#include "record/census/notebook.hpp"
#include "record/census/weighing.hpp"

namespace memtide::record {
namespace {

using Candidate = ObjectMap::Candidate;

constexpr std::size_t most_growers = 32;
constexpr std::size_t most_holders = 300;
/// Libraries' containers are many, and seldom to blame.
constexpr unsigned watches_per_far_one = 4;

}  // namespace

struct ProcessCensus::Look {
    const Request& request;
    HolderId& last_id;
    std::vector<Message>& found;
    Objects& objects;
    Arrays arrays;
    Roots roots;

    std::span<const LiveBlock> blocks() const {
        return request.blocks ? std::span(*request.blocks) : std::span<const LiveBlock>{};
    }
};

ProcessCensus::ProcessCensus(ImageId image, Pid pid)
    : image_(image), pid_(pid), memory_(system::Proc(), pid, system::RemoteMemory::Access::Read) {}

ProcessCensus::Answer ProcessCensus::look(const Request& request, HolderId& last_id, std::vector<Message>& found) {
    note_collections(request.time, found);
    if (!request.walk && (!request.watch || !map_)) {
        return Answer::Done;
    }
    if (memory_.failure() == EACCES || memory_.failure() == EPERM) {
        return Answer::Denied;
    }
    runtime_ = runtime_ ? runtime_ : find_runtime(memory_, pid_);
    if (!runtime_) {
        return Answer::NoPython;
    }
    HeapReader heap(memory_, pid_);
    Objects objects(heap, runtime_->minor);
    interpreter_ = interpreter_ && interpreter_->generations != 0 ? interpreter_ : find_interpreter(objects, *runtime_);
    if (!interpreter_) {
        return Answer::NoPython;
    }
    Look look{request, last_id, found, objects, Arrays(objects), Roots(objects, *interpreter_, origins_)};
    if (request.walk && !request.asked && look.roots.is_importing()) {
        return Answer::TooEarly;
    }
    request.walk ? walk(look) : watch_candidates(look);
    admit_growers(look);
    const bool wants_blocks = follow_growers(look);
    if (request.blocks) {
        weigh_garbage(look);
    }
    std::ranges::move(read_new_cells(objects, look.roots, cells_), std::back_inserter(found));
    return wants_blocks ? Answer::WantsBlocks : Answer::Done;
}

void ProcessCensus::rest() {
    map_.reset();
    watched_ = {};
    growers_.clear();
}

void ProcessCensus::note_collections(Time time, std::vector<Message>& found) {
    const auto count = interpreter_ ? count_full_collections(memory_, *runtime_, *interpreter_) : std::nullopt;
    if (count && collections_ && count > collections_) {
        found.emplace_back(FullCollection{image_, time});
    }
    collections_ = count;
}

void ProcessCensus::walk(Look& look) {
    map_.emplace(look.objects, look.arrays, look.roots);
    const auto before = std::exchange(watched_, {});
    for (Grower& grower : growers_) {
        grower.node = ObjectMap::none;
    }
    for (const Candidate& candidate : map_->candidates()) {
        const auto known = before.find(candidate.path);
        Watched& watched = watched_[candidate.path] =
            known != before.end() ? known->second : Watched{candidate.length, candidate.length, look.request.time};
        watched.rises +=
            std::exchange(watched.highest, std::max(watched.highest, candidate.length)) < candidate.length ? 1 : 0;
        for (Grower& grower : growers_) {
            const bool same = grower.pattern == candidate.pattern || grower.address == candidate.address;
            grower.node = same && grower.node == ObjectMap::none ? candidate.node : grower.node;
        }
    }
    look.found.emplace_back(Census{image_, look.request.time, static_cast<std::int64_t>(map_->size()),
                                   estimate_types(look.objects, look.blocks())});
}

void ProcessCensus::watch_candidates(Look& look) {
    const bool far_too = ++watches_ % watches_per_far_one == 0;
    for (const Candidate& candidate : map_->candidates()) {
        if (!candidate.is_near && !far_too) {
            break;
        }
        const Type* type = candidate.is_replaced ? nullptr : look.objects.type_of(candidate.address);
        if (type != nullptr && type->address == candidate.type) {
            Watched& watched = watched_[candidate.path];
            const std::uint64_t length = look.objects.length_of(candidate.address, *type);
            watched.rises += std::exchange(watched.highest, std::max(watched.highest, length)) < length ? 1 : 0;
        }
    }
}

void ProcessCensus::admit_growers(Look& look) {
    constexpr std::uint64_t large = 100;
    std::vector<std::vector<const Candidate*>> groups;
    boost::unordered_flat_map<std::uint64_t, std::size_t> group_of_pattern;
    for (const Candidate& candidate : map_->candidates()) {
        const Watched& watched = watched_[candidate.path];
        // Once is chance, unless it is by much.
        const bool grows = watched.rises > 1 || watched.highest >= watched.first + large ||
                           (candidate.is_replaced && watched.highest > watched.first + 8);
        if (grows || (look.request.asked && candidate.is_near && candidate.length >= large && !candidate.is_replaced)) {
            const auto [place, added] = group_of_pattern.try_emplace(candidate.pattern, groups.size());
            (added ? groups.emplace_back() : groups[place->second]).push_back(&candidate);
        }
    }
    for (const auto& group : groups) {
        admit(group, look.request.time);
    }
}

void ProcessCensus::admit(std::span<const Candidate* const> alike, Time time) {
    const Candidate& chosen = *alike.front();
    // What grows inside a grower is one of its items.
    const bool is_covered = std::ranges::any_of(growers_, [&](const Grower& grower) {
        return grower.pattern == chosen.pattern || grower.address == chosen.address ||
               (grower.node != ObjectMap::none && grower.length > grower.first.length &&
                !map_->lies_outside(chosen.address, grower.node));
    });
    if (is_covered || growers_.size() >= most_growers ||
        (ids_.size() >= most_holders && !ids_.contains(chosen.pattern))) {
        return;
    }
    double weight = 0;
    for (const Candidate* each : alike) {
        weight += each->weight;
    }
    Watched& watched = watched_[chosen.path];
    const auto scaled = [&](std::uint64_t length) { return std::llround(static_cast<double>(length) * weight); };
    growers_.push_back({.path = map_->path_to(chosen.node),
                        .pattern = chosen.pattern,
                        .node = chosen.node,
                        .weight = weight,
                        .address = chosen.address,
                        .first = {{}, watched.since, scaled(watched.first)},
                        .length = scaled(watched.highest),
                        .changed = time});
    // If it is dropped again, it has to earn its place anew.
    for (const Candidate* each : alike) {
        watched_[each->path] = {watched_[each->path].highest, watched_[each->path].highest, time};
    }
}

bool ProcessCensus::follow_growers(Look& look) {
    const Time now = look.request.time;
    bool wants_blocks = false;
    for (Grower& grower : growers_) {
        const auto destination = follow(look.objects, look.roots, grower.path, grower.weight > 1);
        const Type* type = destination ? look.objects.type_of(destination->object) : nullptr;
        const auto measured =
            type != nullptr ? measure(look.objects, look.arrays, destination->object, *type) : std::nullopt;
        if (!measured) {
            continue;
        }
        grower.address = destination->object;
        const std::int64_t length = std::llround(static_cast<double>(*measured) * grower.weight);
        const bool changed = std::exchange(grower.length, length) != length;
        grower.changed = changed ? now : grower.changed;
        const bool was_reported = static_cast<bool>(grower.id);
        if (length > grower.weighed_at + grower.weighed_at / 3) {
            look.request.blocks ? weigh(look, grower, *destination) : void(wants_blocks = true);
        }
        if (grower.id && (changed || !was_reported)) {
            look.found.emplace_back(HolderLength{grower.id, now, length});
        }
    }
    std::erase_if(growers_, [&](const Grower& grower) {
        return now - grower.changed > std::max<Time>(std::chrono::seconds(5), 2 * (grower.changed - grower.first.time));
    });
    return wants_blocks;
}

void ProcessCensus::weigh(Look& look, Grower& grower, const Destination& destination) {
    Holder holder{.image = image_,
                  .kind = grower.path.root.code != 0 ? HolderKind::Local : HolderKind::Global,
                  .module = look.roots.module_name_of(grower.path.root),
                  .function = look.roots.function_name_of(grower.path.root),
                  .expression = destination.expression,
                  .traits = grower.weight > 1 ? StandsForMany : 0U};
    Weighing weighing(look.objects, look.arrays, look.blocks(), [&](Address object) {
        return object == destination.object ||
               (grower.node != ObjectMap::none && map_->lies_outside(object, grower.node));
    });
    weigh_holder(look.objects, weighing, destination.object, static_cast<double>(grower.length), holder);
    grower.weighed_at = grower.length;
    HolderId& id = ids_[grower.pattern];
    holder.id = id = id ? id : HolderId{++look.last_id.value};
    look.found.emplace_back(std::move(holder));
    if (!std::exchange(grower.id, id)) {
        look.found.emplace_back(HolderLength{id, grower.first.time, grower.first.length});
    }
}

void ProcessCensus::weigh_garbage(Look& look) {
    const Garbage garbage = find_garbage(look.objects, *interpreter_);
    const std::unordered_set<Address> members(garbage.objects.begin(), garbage.objects.end());
    // What the collector does not track is the garbage's own if nothing else refers to it.
    Weighing weighing(look.objects, look.arrays, look.blocks(), [&](Address object) {
        return !members.contains(object) && look.objects.reference_count(object) > 1;
    });
    for (auto next = garbage.objects.begin(); next != garbage.objects.end() && !weighing.has_enough(); ++next) {
        // Its classes say more than its dicts and lists.
        weighing.add(*next, look.objects.is(*next, Kind::Plain));
    }
    Holder holder{.image = image_,
                  .kind = garbage.collector_is_off ? HolderKind::GarbageWhileCollectorIsOff : HolderKind::Garbage};
    weighing.describe(static_cast<double>(std::max<std::int64_t>(weighing.items(), 1)), holder);
    std::int64_t samples = 0;
    for (const HolderLink& link : holder.links) {
        samples += link.samples;
    }
    // Just after a collection there is little, which must not replace what was seen before.
    if (samples > 1) {
        holder.id = garbage_id_ = garbage_id_ ? garbage_id_ : HolderId{++look.last_id.value};
        look.found.emplace_back(std::move(holder));
    }
    if (garbage_id_) {
        look.found.emplace_back(
            HolderLength{garbage_id_, look.request.time, samples > 1 ? std::ssize(garbage.objects) : 0});
    }
}

}  // namespace memtide::record
