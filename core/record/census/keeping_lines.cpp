#include "record/census/keeping_lines.hpp"

#include <algorithm>

#include "pyheap/owner.hpp"

namespace memtide::record {

using namespace pyheap;

namespace {

std::vector<StoreTarget> targets_of(CensusPass& pass, const Holder& holder, const Destination& destination,
                                    const Type& type) {
    StoreTarget own = store_target_of(holder.expression);
    own.function = own.is_attribute || holder.expression.find('<') != std::string::npos ? "" : holder.function;
    own.classes = classes_of_owner(pass.objects, destination.last_owner);
    own.is_replaced = !type.is_container() || type.kind == Kind::Tuple || holder.has(IsMeasuredInBytes);
    std::vector<StoreTarget> targets{own};
    // A queue's deque is added to by the queue's name.
    if (const Type* owner = pass.objects.type_of(destination.last_owner);
        own.is_attribute && owner != nullptr && !pass.roots.is_users_class(owner->address)) {
        StoreTarget& outer =
            targets.emplace_back(store_target_of(holder.expression.substr(0, holder.expression.rfind('.'))));
        outer.function = outer.is_attribute ? "" : holder.function;
    }
    // What is handed to a function or an object mostly keeps its name there.
    targets.push_back({.name = targets.back().name, .is_anywhere = true});
    return targets;
}

}  // namespace

void KeepingLines::seek(CensusPass& pass, const Holder& holder, const Destination& destination, Bytes size) {
    const Type* type = pass.objects.type_of(destination.object);
    // What a graph or a device keeps is not seen, and is seldom small.
    size += holder.has(HasGraph) || holder.has(OnDevice) || !holder.native_type.empty() ? Bytes{mib} : Bytes{};
    if (type == nullptr || size.count < 64 * kib) {
        return;
    }
    if (searched_.insert(holder.id).second) {
        const bool is_local = holder.kind == HolderKind::Local;
        searches_.push_back({holder.id, targets_of(pass, holder, destination, *type),
                             is_local ? pass.roots.file_of(destination.root.code) : ""});
    }
    if (observed_.contains(holder.id) || table_of(pass.objects, destination.object, *type) == 0) {
        return;
    }
    auto* watch = std::ranges::find(watches_, holder.id, &Watch::holder);
    watch = watch != watches_.end() ? watch : std::ranges::min_element(watches_, {}, &Watch::size);
    if (watch->holder == holder.id && watch->container == destination.object) {
        watch->size = size;
    } else if (watch->holder == holder.id || watch->size < size) {
        *watch = {holder.id, destination.object, size};
        renew(pass, static_cast<std::size_t>(watch - watches_.begin()), false);
    }
}

void KeepingLines::renew(CensusPass& pass, std::size_t slot, bool was_released) {
    Watch& watch = watches_.at(slot);
    const Time now = pass.request.clock.now();
    pass.objects.heap.forget();
    const Type* type = pass.objects.type_of(watch.container);
    if (type == nullptr) {
        watch = {};
    } else {
        // A list that has been cleared has no table for a while.
        const Address table = table_of(pass.objects, watch.container, *type);
        if (was_released || wire::address_in(watch.current.request) != table) {
            watch.previous = watch.current;
            watch.current.request = table | std::uint64_t{++serial_} << wire::heap_shift;
        }
        watch.current.time = now;
        watch.current.length = pass.objects.length_of(watch.container, *type);
    }
    requests_.at(slot) = watch.current.request;
}

void KeepingLines::add_releases(std::span<const WatchedRelease> releases) {
    releases_.insert(releases_.end(), releases.begin(), releases.end());
}

void KeepingLines::check_watches(CensusPass& pass) {
    const std::vector<WatchedRelease> releases = std::exchange(releases_, {});
    for (std::size_t slot = 0; slot < watches_.size(); ++slot) {
        Watch& watch = watches_.at(slot);
        const Type* type = pass.objects.type_of(watch.container);
        bool was_released = false;
        for (const WatchedRelease& release :
             type != nullptr ? std::span(releases) : std::span<const WatchedRelease>{}) {
            const Sighting& sighting = release.watch == watch.current.request ? watch.current : watch.previous;
            was_released = was_released || release.watch == watch.current.request;
            // The table has to have been seen in place after the watch began, or the address may be another block's.
            if (release.watch == sighting.request && release.watched_since <= sighting.time &&
                release.is_resize == (type->kind != Kind::Dict && type->kind != Kind::Set) &&
                pass.objects.length_of(watch.container, *type) > sighting.length) {
                pass.found.emplace_back(KeepingStack{watch.holder, true, release.stack});
                observed_.insert(watch.holder);
            }
        }
        watch.container = observed_.contains(watch.holder) ? 0 : watch.container;
        if (watch.holder) {
            renew(pass, slot, was_released);
        }
    }
}

std::optional<Frame> KeepingLines::find_store(const StoreTarget& target, std::span<const std::string> files) {
    std::optional<Frame> line;
    int best = 0;
    for (const std::string& file : files) {
        const auto source = target.name.empty() ? std::nullopt : source_.read_if_it_has(file, target.name);
        for (const auto& statement :
             source ? std::span(source->statements()) : std::span<const PythonSource::Statement>{}) {
            if (const int fit = fit_as_store(statement, target); fit > best) {
                best = fit;
                line = {.function = statement.function,
                        .file = file,
                        .line = statement.first_line,
                        .language = Language::Python};
            }
        }
    }
    return line;
}

void KeepingLines::search_source(const std::set<std::string>& files, std::vector<Message>& found) {
    constexpr std::size_t most_files = 500;
    for (const Search& search : std::exchange(searches_, {})) {
        std::vector<std::string> searched = source_.cells();
        std::copy_n(files.begin(), std::min(files.size(), most_files), std::back_inserter(searched));
        for (const StoreTarget& target : search.targets) {
            if (auto line = find_store(target, target.function.empty() ? std::span<const std::string>(searched)
                                                                       : std::span(&search.file, 1))) {
                found.emplace_back(KeepingLine{search.holder, std::move(*line), source_.program_started()});
                break;
            }
        }
    }
}

}  // namespace memtide::record
