#include "record/census/census_taker.hpp"

#include "record/census/process_census.hpp"

namespace memtide::record {

using namespace std::chrono_literals;

struct CensusTaker::Task {
    std::shared_ptr<ProcessCensus> census;
    CensusRequest request;
    CensusOutcome outcome = CensusOutcome::Done;
    Time cost{};
    std::vector<Message> found;
};

struct CensusTaker::Round {
    std::vector<Task> tasks;
    HolderId last_id;
};

CensusTaker::CensusTaker(const Clock& clock, MessageSink& sink, ProcessTree& tree, const ProcessSampler& sampler,
                         const GpuSampler& gpus, ProbeFacts& probes, std::string own_packages)
    : clock_(clock),
      sink_(sink),
      tree_(tree),
      sampler_(sampler),
      gpus_(gpus),
      probes_(probes),
      own_packages_(std::move(own_packages)),
      sources_(std::make_shared<SourceFiles>(false)),
      round_(std::make_unique<Background<Round>>()) {}

CensusTaker::~CensusTaker() = default;

const Member* CensusTaker::member_of(ImageId image) const {
    const auto found = std::ranges::find(tree_.members(), image, [](const auto& each) { return each.second.image.id; });
    return found != tree_.members().end() ? &found->second : nullptr;
}

GpuUse CensusTaker::gpu_use_of(const Member& member) const {
    const Bytes by_driver = gpus_.used_by(member.image.pid);
    return probes_.gpu_use_of(member.image.id).value_or(GpuUse{by_driver, by_driver});
}

void CensusTaker::advance() {
    constexpr Time start_up = 600ms;
    const Time now = clock_.now();
    std::vector<CensusSchedule::Reading> readings;
    for (const auto& [pid, member] : tree_.members()) {
        const auto level = sampler_.level_of(member.image.id);
        const GpuUse gpus = gpu_use_of(member);
        readings.push_back({member.image.id,
                            level && now - member.image.started > start_up ? *level + gpus.allocated : Bytes{},
                            sampler_.own_memory_of(member.image.id) + gpus.highest});
    }
    for (const ImageId stopped : schedule_.observe(readings, now, !round_->busy())) {
        if (const auto census = censuses_.find(stopped); census != censuses_.end()) {
            census->second->rest();
        }
    }
    if (auto round = round_->take()) {
        apply(std::move(*round));
    }
    if (!round_->busy() && (now >= next_round_ || schedule_.has_requests())) {
        std::erase_if(censuses_, [&](const auto& each) { return member_of(each.first) == nullptr; });
        start_round(now);
    }
}

CensusTaker::Task CensusTaker::prepare(const CensusOrder& order, const Member& member, Time now) {
    const Time before = thread_cpu_time();
    std::shared_ptr<ProcessCensus>& census = censuses_[order.image];
    if (!census) {
        census = std::make_shared<ProcessCensus>(member.image.pid, member.forked, own_packages_,
                                                 UsersSource(sources_, clock_.on_calendar(member.program_started)));
    }
    Task task{census, {order, clock_, now, sampler_.own_memory_of(order.image), gpu_use_of(member).highest}};
    for (const LiveBlock& block : order.with_blocks ? probes_.blocks_of(order.image) : std::vector<LiveBlock>{}) {
        task.request.blocks.push_back({block.range, block.weight, block.domain, block.stack, block.born});
    }
    task.request.releases = probes_.take_watched_releases(order.image);
    task.cost = thread_cpu_time() - before;
    return task;
}

void CensusTaker::start_round(Time now) {
    Round round{.last_id = last_id_};
    for (const CensusOrder& order : schedule_.plan(now)) {
        round.tasks.push_back(prepare(order, *member_of(order.image), now));
    }
    next_round_ = now + 200ms;
    if (round.tasks.empty()) {
        return;
    }
    round_->start([round = std::move(round)]() mutable {
        for (Task& task : round.tasks) {
            const Time before = thread_cpu_time();
            std::ranges::sort(task.request.blocks, {},
                              [](const pyheap::SampledBlock& block) { return block.range.start; });
            task.outcome = task.census->take(task.request, round.last_id, task.found);
            task.request.blocks = std::vector<pyheap::SampledBlock>();
            task.cost += thread_cpu_time() - before;
        }
        return std::move(round);
    });
}

/// Nothing points to a block that has been freed meanwhile either, so it would pass for a lost one.
bool CensusTaker::have_outlived_the_scan(const Task& task) const {
    std::set<std::pair<std::uint64_t, Time>> live;
    for (const LiveBlock& block : probes_.blocks_of(task.request.image)) {
        live.emplace(block.range.start, block.born);
    }
    const auto& lost = task.census->lost_blocks();
    return 8 * std::ranges::count_if(
                   lost, [&](const auto& block) { return !live.contains({block.range.start, block.born}); }) <=
           std::ssize(lost);
}

void CensusTaker::apply(Round round) {
    last_id_ = round.last_id;
    for (Task& task : round.tasks) {
        if (task.request.kind == CensusKind::NativeBlocks && !task.found.empty() && !have_outlived_the_scan(task)) {
            task.found.clear();
        }
        for (Message& message : task.found) {
            sink_.post(std::move(message));
        }
        probes_.watch(task.request.image, task.census->watches());
        schedule_.settle(task.request, task.outcome, task.cost, task.request.time);
        const Member* member = task.outcome == CensusOutcome::Denied ? member_of(task.request.image) : nullptr;
        if (member != nullptr && member->image.command.find("python") != std::string::npos) {
            sink_.post(Notice{"holders",
                              "Holders were not looked for, because the job's memory could not be read. Launch it with "
                              "'memtide run', attach as root, or set kernel.yama.ptrace_scope to 0."});
        }
        if (task.outcome == CensusOutcome::Denied) {
            censuses_.erase(task.request.image);
        }
    }
}

bool CensusTaker::is_idle() const {
    return !round_->busy() && !schedule_.has_requests();
}

void CensusTaker::finish() {
    if (auto round = round_->take(200ms)) {
        apply(std::move(*round));
    }
}

}  // namespace memtide::record
