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

/// Each reach has a budget of its own, so that a long walk through the libraries cannot stop the cheap looks at the
/// user's variables. Waits are parts of how long the process has been growing, within bounds.
struct Policy {
    Reach reach;
    /// One part in so many of the time, and some in advance, since a short job has few chances.
    int share;
    Time advance;
    Time first_walk;
    Time shortest_between_walks;
    int walks_per_spell;
    Time shortest_between_watches;
    int watches_per_spell;
};
constexpr std::array<Policy, 2> policies{
    {{Reach::UsersCode, 300, 1500ms, 0s, 1s, 5, 300ms, 20}, {Reach::Everything, 300, 2000ms, 800ms, 5s, 1, 800ms, 8}}};
/// Walks leave this much for following what they have found.
constexpr Time reserve = 400ms;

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
    Time not_before{};
    /// In this spell.
    Bytes growth;
    struct Turn {
        Time next_walk{};
        Time next_watch{};
        bool wants_walk = false;
        bool has_walked = false;
        bool asked = false;
    };
    std::array<Turn, policies.size()> turns;
    bool wants_blocks = false;

    void end_spell() {
        growing_since.reset();
        growth = {};
        for (Turn& turn : turns) {
            turn = {.asked = turn.asked};
        }
    }
};

struct CensusTaker::Round {
    struct Task {
        ImageId image;
        std::shared_ptr<ProcessCensus> census;
        CensusRequest request;
        Answer answer = Answer::Done;
        Time cost{};
    };

    std::vector<Task> tasks;
    HolderId last_id;
    std::vector<Message> found;
};

CensusTaker::CensusTaker(const Clock& clock, MessageSink& sink, ProcessTree& tree, const ProcessSampler& sampler,
                         const GpuSampler& gpus, const ProbeFacts& probes, std::string own_packages)
    : clock_(clock),
      sink_(sink),
      tree_(tree),
      sampler_(sampler),
      gpus_(gpus),
      probes_(probes),
      own_packages_(std::move(own_packages)),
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
            follow_level(state, *level + gpus_.used_by(pid), now);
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
        state.growth += floor - *std::exchange(state.baseline, floor);
        state.growing_since = state.growing_since.value_or(now);
        state.grew = now;
        for (State::Turn& turn : state.turns) {
            turn.wants_walk = true;
        }
    } else if (state.growing_since && now - state.grew > std::max<Time>(15s, state.grew) && !round_->busy()) {
        state.end_spell();
        if (state.census) {
            state.census->rest();
        }
    }
}

void CensusTaker::take_soon() {
    for (const auto& [image, state] : states_) {
        for (State::Turn& turn : state->turns) {
            turn.asked = true;
        }
    }
}

Time CensusTaker::time_left(std::size_t reach, Time now) const {
    return policies.at(reach).advance + now / policies.at(reach).share - spent_.at(reach);
}

/// One at a time, so that the budget is looked at in between.
const CensusTaker::State* CensusTaker::next_to_walk(std::size_t reach, Time now) const {
    const State* chosen = nullptr;
    for (const auto& [image, state] : states_) {
        const State::Turn& turn = state->turns.at(reach);
        if (turn.wants_walk && now >= std::max(turn.next_walk, state->not_before) &&
            now - state->growing_since.value_or(now) >= policies.at(reach).first_walk &&
            (chosen == nullptr || std::pair(!turn.has_walked, state->growth) >
                                      std::pair(!chosen->turns.at(reach).has_walked, chosen->growth))) {
            chosen = state.get();
        }
    }
    return time_left(reach, now) > reserve ? chosen : nullptr;
}

void CensusTaker::plan(std::size_t reach, Time now, Round& round) {
    const Policy& policy = policies.at(reach);
    const State* walker = next_to_walk(reach, now);
    for (const auto& [pid, member] : tree_.members()) {
        const Time before = thread_cpu_time();
        State& state = *states_.at(member.image.id);
        State::Turn& turn = state.turns.at(reach);
        const Time spell = now - state.growing_since.value_or(now);
        CensusRequest request{.clock = clock_, .time = now, .reach = policy.reach, .asked = turn.asked};
        request.walk = std::exchange(turn.asked, false) || &state == walker;
        request.watch =
            turn.has_walked && time_left(reach, now) > Time{} && (now >= turn.next_watch || state.wants_blocks);
        if (!request.walk && (!state.census || (!request.watch && policy.reach != Reach::UsersCode))) {
            continue;
        }
        if (request.walk) {
            turn.wants_walk = false;
            turn.has_walked = true;
            turn.next_walk =
                now + std::clamp<Time>(spell / policy.walks_per_spell, policy.shortest_between_walks, 30min);
            state.growing_since = state.growing_since.value_or(now);
            state.grew = now;
        }
        if (request.walk || request.watch) {
            turn.next_watch =
                now + std::clamp<Time>(spell / policy.watches_per_spell, policy.shortest_between_watches, 5min);
            if (std::exchange(state.wants_blocks, false) || request.walk) {
                request.blocks = probes_.blocks_of(member.image.id);
            }
        }
        state.census =
            state.census ? state.census : std::make_shared<ProcessCensus>(member.image.id, pid, own_packages_);
        round.tasks.push_back({.image = member.image.id,
                               .census = state.census,
                               .request = std::move(request),
                               .cost = thread_cpu_time() - before});
    }
}

void CensusTaker::start_round(Time now) {
    Round round{.last_id = last_id_};
    for (std::size_t reach = 0; reach < policies.size(); ++reach) {
        plan(reach, now, round);
    }
    next_round_ = now + between_rounds;
    if (round.tasks.empty()) {
        return;
    }
    round_->start([round = std::move(round)]() mutable {
        for (Round::Task& task : round.tasks) {
            const Time before = thread_cpu_time();
            if (task.request.blocks) {
                std::ranges::sort(*task.request.blocks, {}, [](const LiveBlock& block) { return block.range.start; });
            }
            task.answer = task.census->look(task.request, round.last_id, round.found);
            task.request.blocks.reset();
            task.cost += thread_cpu_time() - before;
        }
        return std::move(round);
    });
}

void CensusTaker::apply(Round round) {
    last_id_ = round.last_id;
    for (Message& message : round.found) {
        sink_.post(std::move(message));
    }
    for (const Round::Task& task : round.tasks) {
        spent_.at(static_cast<std::size_t>(task.request.reach)) += task.cost;
        const auto entry = states_.find(task.image);
        if (entry == states_.end()) {
            continue;
        }
        State& state = *entry->second;
        state.wants_blocks = state.wants_blocks || task.answer == Answer::WantsBlocks;
        if (task.answer == Answer::TooEarly) {
            state.baseline.reset();
            state.end_spell();
        } else if (task.answer == Answer::NoPython || task.answer == Answer::Denied) {
            // It may yet load one.
            state.census.reset();
            state.end_spell();
            state.not_before = 2 * task.request.time;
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
