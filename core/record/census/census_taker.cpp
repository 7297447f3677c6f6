#include "record/census/census_taker.hpp"

#include "record/census/process_census.hpp"

namespace memtide::record {
namespace {

using namespace std::chrono_literals;
using Answer = ProcessCensus::Answer;

constexpr Bytes noticeable_growth{3 * mib};
/// The lowest level in such a stretch is its floor.
constexpr Time window = 400ms;
constexpr Time start_up = 1s;
constexpr Time between_rounds = 200ms;

/// A short job has few chances, so some of the share is given in advance.
Time allowance_at(Time now) {
    return 1500ms + now / 150;
}

}  // namespace

struct CensusTaker::State {
    /// Used by one round at a time, which may outlive this object.
    std::shared_ptr<ProcessCensus> census;
    std::optional<Bytes> lowest;
    Time window_end{};
    /// The floor from which growth is counted.
    std::optional<Bytes> baseline;
    /// When the present spell of growth was first and last seen.
    std::optional<Time> growing_since;
    Time grew{};
    Time next_walk{};
    Time next_watch{};
    bool wants_walk = false;
    bool wants_blocks = false;
    bool asked = false;
};

struct CensusTaker::Round {
    struct Task {
        ImageId image;
        std::shared_ptr<ProcessCensus> census;
        ProcessCensus::Request request;
        Answer answer = Answer::Done;
    };

    std::vector<Task> tasks;
    HolderId last_id;
    std::vector<Message> found;
    Time cost{};
};

CensusTaker::CensusTaker(const Clock& clock, MessageSink& sink, ProcessTree& tree, const ProcessSampler& sampler,
                         const ProbeFacts& probes)
    : clock_(clock),
      sink_(sink),
      tree_(tree),
      sampler_(sampler),
      probes_(probes),
      round_(std::make_unique<Background<Round>>()) {}

CensusTaker::~CensusTaker() = default;

void CensusTaker::advance() {
    const Time now = clock_.now();
    std::map<ImageId, std::unique_ptr<State>> states;
    for (const auto& [pid, member] : tree_.members()) {
        auto known = states_.extract(member.image.id);
        State& state = *(states[member.image.id] = known ? std::move(known.mapped()) : std::make_unique<State>());
        if (const auto level = sampler_.level_of(member.image.id);
            level && now - member.image.started > start_up - window) {
            follow_level(state, *level, now);
        }
    }
    states_ = std::move(states);
    if (auto round = round_->take()) {
        apply(std::move(*round));
    }
    if (!round_->busy() && now >= next_round_) {
        start_round(now);
    }
}

void CensusTaker::follow_level(State& state, Bytes level, Time now) const {
    state.window_end = state.lowest ? state.window_end : now + window;
    state.lowest = std::min(state.lowest.value_or(level), level);
    if (now < state.window_end) {
        return;
    }
    const Bytes floor = *std::exchange(state.lowest, std::nullopt);
    state.baseline = std::min(state.baseline.value_or(floor), floor);
    if (floor - *state.baseline >= noticeable_growth) {
        state.baseline = floor;
        state.growing_since = state.growing_since.value_or(now);
        state.grew = now;
        state.wants_walk = true;
    } else if (state.growing_since && now - state.grew > std::max<Time>(15s, state.grew) && !round_->busy()) {
        state.growing_since.reset();
        if (state.census) {
            state.census->rest();
        }
    }
}

void CensusTaker::take_soon() {
    for (const auto& [image, state] : states_) {
        state->asked = true;
    }
}

void CensusTaker::start_round(Time now) {
    const Time before = thread_cpu_time();
    const bool in_budget = spent_ < allowance_at(now);
    Round round{.last_id = last_id_};
    bool has_walk = false;
    for (const auto& [pid, member] : tree_.members()) {
        State& state = *states_.at(member.image.id);
        const Time spell = now - state.growing_since.value_or(now);
        ProcessCensus::Request request{.time = now, .asked = state.asked};
        // One walk at a time, so that the budget is looked at in between.
        request.walk = state.asked || (in_budget && !has_walk && state.wants_walk && now >= state.next_walk);
        request.watch = in_budget && state.growing_since && (now >= state.next_watch || state.wants_blocks);
        if (!request.walk && !state.census) {
            continue;
        }
        if (request.walk) {
            has_walk = true;
            state.asked = state.wants_walk = false;
            state.growing_since = state.growing_since.value_or(now);
            state.grew = now;
            state.next_walk = now + std::clamp<Time>(spell / 2, 2s, 30min);
        }
        if (request.walk || request.watch) {
            state.next_watch = now + std::clamp<Time>(spell / 20, 300ms, 5min);
        }
        if (request.walk || (request.watch && std::exchange(state.wants_blocks, false))) {
            request.blocks = probes_.blocks_of(member.image.id);
        }
        state.census = state.census ? state.census : std::make_shared<ProcessCensus>(member.image.id, pid);
        round.tasks.push_back({member.image.id, state.census, std::move(request)});
    }
    next_round_ = now + between_rounds;
    if (round.tasks.empty()) {
        return;
    }
    round.cost = thread_cpu_time() - before;
    round_->start([round = std::move(round)]() mutable {
        for (Round::Task& task : round.tasks) {
            if (task.request.blocks) {
                std::ranges::sort(*task.request.blocks, {}, [](const LiveBlock& block) { return block.range.start; });
            }
            task.answer = task.census->look(task.request, round.last_id, round.found);
        }
        round.cost += thread_cpu_time();
        return std::move(round);
    });
}

void CensusTaker::apply(Round round) {
    spent_ += round.cost;
    last_id_ = round.last_id;
    for (Message& message : round.found) {
        sink_.post(std::move(message));
    }
    for (const Round::Task& task : round.tasks) {
        const auto entry = states_.find(task.image);
        if (entry == states_.end()) {
            continue;
        }
        State& state = *entry->second;
        state.wants_blocks = state.wants_blocks || task.answer == Answer::WantsBlocks;
        if (task.answer == Answer::TooEarly) {
            state.baseline.reset();
            state.growing_since.reset();
            state.next_walk = {};
        } else if (task.answer == Answer::NoPython || task.answer == Answer::Denied) {
            // It may yet load one.
            state.census.reset();
            state.next_walk = std::max(state.next_walk, 2 * task.request.time);
        }
        const auto is_python = [&](const auto& each) {
            return each.second.image.id == task.image && each.second.image.command.find("python") != std::string::npos;
        };
        if (task.answer == Answer::Denied && std::ranges::any_of(tree_.members(), is_python)) {
            sink_.post(Notice{"holders",
                              "Holders were not looked for, because the job's memory could not be read. Launch it with "
                              "'memtide run', attach as root, or set kernel.yama.ptrace_scope to 0."});
        }
    }
}

void CensusTaker::finish() {
    if (auto round = round_->take(200ms)) {
        apply(std::move(*round));
    }
}

}  // namespace memtide::record
