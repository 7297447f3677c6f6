#include "record/loops/loop_watcher.hpp"

#include <condition_variable>
#include <mutex>
#include <random>

#include "model/text.hpp"
#include "record/loops/loop_log.hpp"
#include "record/loops/phase_log.hpp"
#include "record/loops/stack_sampler.hpp"

namespace memtide::record {
namespace {

using namespace std::chrono_literals;

/// Processes that do the same work keep the same pace, so only one of each kind is followed.
constexpr std::size_t most_followed = 4;
constexpr Time shortest_interval = 50ms;
constexpr Time longest_interval = 2s;
/// Looks take no more than one part in so many of the time, even at the start.
constexpr int overdrawn_share = 50;

}  // namespace

struct LoopWatcher::WatchedProcess {
    ImageId image;
    Pid pid;
    std::string kind;
    Time started{};
    /// Since 1970.
    Time program_started{};
};

struct LoopWatcher::Exchange final : MessageSink {
    void post(Message message) override {
        const std::lock_guard lock(mutex);
        found.push_back(std::move(message));
    }

    std::mutex mutex;
    std::condition_variable wake;
    bool stopping = false;
    std::optional<std::vector<WatchedProcess>> processes;
    std::vector<Message> found;
    std::map<ImageId, ProcessRole> roles;
};

class LoopWatcher::Thread {
public:
    Thread(std::shared_ptr<Exchange> exchange, const Clock& clock, std::string own_packages)
        : exchange_(std::move(exchange)), clock_(clock), own_packages_(std::move(own_packages)) {}

    void run() {
        // Looks at even distances would keep meeting a job that sleeps at the same point of its loop.
        std::minstd_rand random;
        std::uniform_real_distribution jitter(0.6, 1.4);
        for (Time pause = shortest_interval / 2; wait_for(pause);) {
            const Time cost = look_at_followed();
            look_at_one_other();
            // The least of the last two, since what is read only once says nothing of the next look.
            const Time usual = std::min(cost, std::exchange(last_cost_, cost));
            const Time within_budget = std::max(usual * following_.share, following_.wait_at(clock_.now()));
            // The budget alone would leave a short job too few looks, so it is overdrawn early and repaid later.
            const Time interval = std::max(usual * overdrawn_share, std::min(within_budget, clock_.now() / 100));
            pause =
                from_seconds(to_seconds(std::clamp(interval, shortest_interval, longest_interval)) * jitter(random));
            pause = count_followed() > 0 ? pause : std::clamp<Time>(clock_.now() / 20, pause, 500ms);
        }
        for (auto& [image, watch] : watches_) {
            watch.stop_following();
        }
    }

private:
    /// One part in so many of the time, and an advance for what has to be read only once. Both shares are 0.28% of a
    /// core.
    struct Budget {
        int share;
        Time advance;
        Time spent{};

        Time wait_at(Time now) const { return std::max(Time{}, (spent - advance) * share - now); }
        /// What was not needed is not saved up beyond the advance.
        void spend(Time cost, Time now) { spent = std::max(spent, now / share) + cost; }
    };

    struct Logs {
        LoopLog loops;
        PhaseLog phases;
        Time last_look;
    };
    struct Watch {
        WatchedProcess process;
        ProcessRole role = ProcessRole::Unknown;
        Time next_look{};
        /// Both are there while it is followed.
        std::unique_ptr<StackSampler> sampler;
        std::optional<Logs> logs;

        void stop_following() {
            if (logs) {
                logs->loops.finish();
                logs->phases.finish();
            }
            logs.reset();
            sampler.reset();
        }
        bool may_lead() const {
            return role == ProcessRole::Unknown || role == ProcessRole::Rank || role == ProcessRole::Worker;
        }
    };

    /// False once it is told to stop.
    bool wait_for(Time pause) {
        std::unique_lock lock(exchange_->mutex);
        const bool stopping = exchange_->wake.wait_for(lock, pause, [&] { return exchange_->stopping; });
        const auto processes = std::exchange(exchange_->processes, std::nullopt);
        lock.unlock();
        if (processes) {
            update(*processes);
        }
        return !stopping;
    }

    void update(const std::vector<WatchedProcess>& processes) {
        std::map<ImageId, Watch> watches;
        for (const WatchedProcess& process : processes) {
            if (auto known = watches_.extract(process.image)) {
                watches.insert(std::move(known));
            } else {
                // Most short commands are over by then.
                watches.try_emplace(process.image, Watch{.process = process, .next_look = process.started + 60ms});
            }
        }
        for (auto& [image, ended] : watches_) {
            ended.stop_following();
        }
        watches_ = std::move(watches);
    }

    std::size_t count_followed(const std::string* kind = nullptr) const {
        return static_cast<std::size_t>(std::ranges::count_if(watches_, [&](const auto& each) {
            return each.second.logs && (kind == nullptr || each.second.process.kind == *kind);
        }));
    }

    std::optional<StackSample> look_at(Watch& watch, Time now) {
        auto sample = watch.sampler->sample(now);
        for (NotebookCell& cell : watch.sampler->take_cells()) {
            exchange_->post(std::move(cell));
        }
        if (sample && sample->role != ProcessRole::Unknown && sample->role != std::exchange(watch.role, sample->role)) {
            const std::lock_guard lock(exchange_->mutex);
            exchange_->roles[watch.process.image] = watch.role;
        }
        return sample;
    }

    /// Returns what that cost, with the waking before it.
    Time look_at_followed() {
        for (auto& [image, watch] : watches_) {
            const Time now = clock_.now();
            if (const auto sample = watch.logs ? look_at(watch, now) : std::nullopt) {
                const Time since = std::exchange(watch.logs->last_look, now);
                watch.logs->loops.add(sample->loops, since, now);
                watch.logs->phases.add(*sample, since, now);
            }
            if (!watch.may_lead()) {
                watch.stop_following();
            }
        }
        return charge(following_);
    }

    /// For its role, and for whether it is to be followed. It may yet load Python or begin its work, so it is looked at
    /// again whenever its age has doubled.
    void look_at_one_other() {
        const Time now = clock_.now();
        Watch* next = nullptr;
        for (auto& [image, watch] : watches_) {
            if (!watch.logs && watch.may_lead() && watch.next_look <= now &&
                (next == nullptr || watch.next_look < next->next_look)) {
                next = &watch;
            }
        }
        if (next == nullptr || meeting_.wait_at(now) > Time{}) {
            return;
        }
        const WatchedProcess& process = next->process;
        next->next_look = now + (now - process.started);
        next->sampler = std::make_unique<StackSampler>(process.pid, own_packages_, process.program_started);
        look_at(*next, now);
        if (next->sampler->has_python() && next->may_lead() && count_followed() < most_followed &&
            count_followed(&process.kind) == 0) {
            next->logs.emplace(Logs{{process.image, *exchange_}, {process.image, *exchange_}, now});
        } else {
            next->sampler.reset();
        }
        charge(meeting_);
    }

    Time charge(Budget& budget) {
        const Time total = thread_cpu_time();
        const Time cost = total - std::exchange(charged_, total);
        budget.spend(cost, clock_.now());
        return cost;
    }

    std::shared_ptr<Exchange> exchange_;
    Clock clock_;
    std::string own_packages_;
    std::map<ImageId, Watch> watches_;
    Budget following_{420, 80ms};
    Budget meeting_{2400, 80ms};
    Time charged_{};
    Time last_cost_{};
};

LoopWatcher::LoopWatcher(const Clock& clock, MessageSink& sink, ProcessTree& tree, const std::string& own_packages)
    : sink_(sink), tree_(tree), clock_(clock), exchange_(std::make_shared<Exchange>()) {
    thread_.start([exchange = exchange_, clock, own_packages] {
        pthread_setname_np(pthread_self(), "memtide-loops");
        Thread(exchange, clock, own_packages).run();
        return true;
    });
}

LoopWatcher::~LoopWatcher() {
    const std::lock_guard lock(exchange_->mutex);
    exchange_->stopping = true;
    exchange_->wake.notify_one();
}

void LoopWatcher::advance() {
    const std::lock_guard lock(exchange_->mutex);
    for (Message& message : std::exchange(exchange_->found, {})) {
        sink_.post(std::move(message));
    }
    const auto roles = std::exchange(exchange_->roles, {});
    for (auto& [pid, member] : tree_.members()) {
        if (const auto role = roles.find(member.image.id); role != roles.end()) {
            member.image.role = role->second;
            sink_.post(member.image);
        }
    }
    if (std::exchange(generation_, tree_.generation()) != tree_.generation()) {
        exchange_->processes.emplace();
        for (const auto& [pid, member] : tree_.members()) {
            const Image& image = member.image;
            exchange_->processes->push_back({image.id, pid, (member.forked ? "+" : "") + without_numbers(image.command),
                                             image.started, clock_.on_calendar(member.program_started)});
        }
    }
}

void LoopWatcher::finish() {
    {
        const std::lock_guard lock(exchange_->mutex);
        exchange_->stopping = true;
    }
    exchange_->wake.notify_one();
    thread_.take(300ms);
    advance();
}

}  // namespace memtide::record
