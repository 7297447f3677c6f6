#include "record/census/process_census.hpp"

#include <algorithm>

#include "record/census/notebook.hpp"
#include "record/census/weighing.hpp"

namespace memtide::record {
namespace {

/// A shutdown that overtakes a look empties everything, which would pass for a holder that has let go.
void drop_lengths_if_ending(Look& look, std::ptrdiff_t earlier_messages) {
    const auto is_length = [](const Message& each) { return std::holds_alternative<HolderLength>(each); };
    const auto first = std::find_if(look.found.begin() + earlier_messages, look.found.end(), is_length);
    if (first == look.found.end()) {
        return;
    }
    look.objects.heap.forget();
    if (look.roots.is_ending()) {
        look.found.erase(std::remove_if(first, look.found.end(), is_length), look.found.end());
    }
}

}  // namespace

ProcessCensus::ProcessCensus(ImageId image, Pid pid, std::string_view own_packages)
    : image_(image),
      pid_(pid),
      memory_(system::Proc(), pid, system::RemoteMemory::Access::Read),
      root_cache_{OriginClassifier(own_packages)} {}

ProcessCensus::Answer ProcessCensus::look(const CensusRequest& request, HolderId& last_id,
                                          std::vector<Message>& found) {
    note_collections(request.time, found);
    note_shutdown(request.time, found);
    if (!request.walk && (!request.watch || watchlists_.empty())) {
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
    Objects objects(heap, runtime_->minor, runtime_->none);
    interpreter_ = interpreter_ && interpreter_->generations != 0 ? interpreter_ : find_interpreter(objects, *runtime_);
    if (!interpreter_) {
        return Answer::NoPython;
    }
    Look look{image_, request, last_id, found, objects, Roots(objects, *interpreter_, root_cache_)};
    if (look.roots.is_ending()) {
        return Answer::Done;
    }
    if (request.walk && !request.asked && look.roots.is_importing()) {
        return Answer::TooEarly;
    }
    const std::ptrdiff_t earlier_messages = std::ssize(found);
    Watchlist& watchlist = watchlists_[request.reach];
    request.walk ? walk(look) : watchlist.read_lengths(objects);
    for (const RiserGroup& group : group_risers(objects, watchlist.take_risers(request.time, request.asked))) {
        growers_.admit(look, group);
    }
    const bool wants_blocks = growers_.follow(look);
    if (request.blocks && request.reach == Reach::UsersCode) {
        garbage_.look_at(look, *interpreter_);
    }
    std::ranges::move(read_new_cells(objects, look.roots, cells_), std::back_inserter(found));
    drop_lengths_if_ending(look, earlier_messages);
    return wants_blocks ? Answer::WantsBlocks : Answer::Done;
}

void ProcessCensus::rest() {
    watchlists_.clear();
    growers_.clear();
    garbage_.forget();
}

void ProcessCensus::note_collections(Time time, std::vector<Message>& found) {
    const auto count = interpreter_ ? count_full_collections(memory_, *runtime_, *interpreter_) : std::nullopt;
    if (count && collections_ && count > collections_) {
        found.emplace_back(FullCollection{image_, time});
    }
    collections_ = count;
}

void ProcessCensus::note_shutdown(Time time, std::vector<Message>& found) {
    const auto finalizing = interpreter_ ? memory_.read<Address>(interpreter_->finalizing) : std::nullopt;
    if (finalizing == Address{0}) {
        last_seen_running_ = time;
    } else if (finalizing && last_seen_running_) {
        found.emplace_back(Shutdown{image_, *std::exchange(last_seen_running_, std::nullopt)});
    }
}

void ProcessCensus::walk(Look& look) {
    const CensusRequest& request = look.request;
    Watchlist& watchlist = watchlists_[request.reach];
    watchlist.renew(ObjectMap(look.objects, look.roots, request.reach), request.time);
    growers_.find_again(look);
    if (request.reach == Reach::UsersCode) {
        look.found.emplace_back(Census{image_, request.time, static_cast<std::int64_t>(watchlist.map().size()),
                                       estimate_types(look.objects, look.blocks())});
    }
}

}  // namespace memtide::record
