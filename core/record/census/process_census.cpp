#include "record/census/process_census.hpp"

#include <algorithm>

#include "pyheap/notebook.hpp"
#include "pyheap/retained_size.hpp"

namespace memtide::record {

using namespace pyheap;

namespace {

/// A shutdown that overtakes a pass empties everything, which would pass for a holder that has let go.
void drop_sizes_if_ending(CensusPass& pass) {
    const auto is_size = [](const Message& each) {
        return std::holds_alternative<HolderLength>(each) || std::holds_alternative<VariableSnapshot>(each);
    };
    if (std::ranges::any_of(pass.found, is_size)) {
        pass.objects.heap.forget();
        if (pass.roots.is_ending()) {
            std::erase_if(pass.found, is_size);
        }
    }
}

}  // namespace

ProcessCensus::ProcessCensus(Pid pid, bool forked, std::string_view own_packages, UsersSource source)
    : python_(pid, own_packages),
      source_(std::move(source)),
      variables_({.pages = forked ? PageFilter::Private : PageFilter::Resident}, source_, keeping_lines_),
      native_(pid) {}

CensusOutcome ProcessCensus::take(const CensusRequest& request, HolderId& last_id, std::vector<Message>& found) {
    keeping_lines_.add_releases(request.releases);
    if (request.kind == CensusKind::NativeBlocks) {
        if (!python_.is_denied()) {
            native_.take(request, python_.memory(), variables_.reached_stacks(), last_id, found);
        }
        return CensusOutcome::Done;
    }
    note_collections_and_shutdown(request, found);
    if (!request.walk && (!request.watch || watchlists_.empty()) && !keeping_lines_.has_releases()) {
        return CensusOutcome::Done;
    }
    if (python_.is_denied()) {
        return CensusOutcome::Denied;
    }
    const std::unique_ptr<OpenHeap> heap = python_.open();
    if (!heap) {
        return CensusOutcome::NoPython;
    }
    CensusPass pass{request.image, request, last_id, found, heap->objects, *heap->roots};
    if (pass.roots.is_ending()) {
        return CensusOutcome::Done;
    }
    if (request.walk && !request.asked && pass.roots.is_importing()) {
        return CensusOutcome::TooEarly;
    }
    read_cells(pass);
    keeping_lines_.check_watches(pass);
    CensusOutcome outcome = CensusOutcome::Done;
    if (request.kind == CensusKind::Variables) {
        if (request.on_gpus > Bytes{} && !gpu_variables_) {
            gpu_variables_.emplace(WalkPlan{.on_gpus = true}, source_, keeping_lines_);
        }
        // A GPU's peak passes sooner.
        if (gpu_variables_) {
            gpu_variables_->take(pass);
        }
        variables_.take(pass);
    } else if (request.walk || (request.watch && !watchlists_.empty())) {
        outcome = follow_containers(pass);
    }
    keeping_lines_.search_source(python_.users_files(), found);
    drop_sizes_if_ending(pass);
    return outcome;
}

void ProcessCensus::read_cells(CensusPass& pass) {
    for (NotebookCell& cell : read_new_cells(pass.objects, pass.roots, cells_)) {
        source_.add(cell);
        pass.found.emplace_back(std::move(cell));
    }
}

CensusOutcome ProcessCensus::follow_containers(CensusPass& pass) {
    const CensusRequest& request = pass.request;
    Watchlist& watchlist = watchlists_[request.root_set()];
    request.walk ? walk(pass) : watchlist.read_lengths(pass.objects);
    for (const GrownFamily& family : group_by_family(pass.objects, watchlist.take_grown(request.time, request.asked))) {
        tracked_.admit(pass, family);
    }
    const bool wants_blocks = tracked_.follow(pass);
    if (request.with_blocks && request.kind == CensusKind::UsersContainers) {
        garbage_.update(pass, *python_.interpreter());
    }
    return wants_blocks ? CensusOutcome::WantsBlocks : CensusOutcome::Done;
}

void ProcessCensus::rest() {
    watchlists_.clear();
    tracked_.clear();
    garbage_.forget();
}

void ProcessCensus::note_collections_and_shutdown(const CensusRequest& request, std::vector<Message>& found) {
    const auto& interpreter = python_.interpreter();
    const auto count = interpreter ? count_full_collections(python_.memory().remote(), *python_.runtime(), *interpreter)
                                   : std::nullopt;
    const auto finalizing =
        interpreter ? python_.memory().remote().read<Address>(interpreter->finalizing) : std::nullopt;
    // An interpreter collects several times as it ends, whatever the job has asked of its collector.
    if (count && collections_ && count > collections_ && finalizing == Address{0}) {
        found.emplace_back(FullCollection{request.image, request.time});
    }
    collections_ = count;
    if (finalizing == Address{0}) {
        last_seen_running_ = request.time;
    } else if (finalizing && last_seen_running_) {
        found.emplace_back(Shutdown{request.image, *std::exchange(last_seen_running_, std::nullopt)});
    }
}

void ProcessCensus::walk(CensusPass& pass) {
    const CensusRequest& request = pass.request;
    Watchlist& watchlist = watchlists_[request.root_set()];
    watchlist.renew(ObjectMap(pass.objects, pass.roots, request.root_set()), request.time);
    tracked_.find_again(pass);
    if (request.kind == CensusKind::UsersContainers) {
        pass.found.emplace_back(Census{pass.image, request.time, static_cast<std::int64_t>(watchlist.map().size()),
                                       estimate_types(pass.objects, request.blocks)});
    }
}

}  // namespace memtide::record
