#include "record/capture_thread.hpp"

#include <malloc.h>

#include <algorithm>

#include "record/masked_messages.hpp"
#include "system/file_system.hpp"

namespace memtide::record {
namespace {

using namespace std::chrono_literals;

/// A burst of new stacks or a census leaves tens of megabytes of holes, which the job may need.
constexpr auto trim_interval = 10s;

template <class... Handlers>
struct Overloaded : Handlers... {
    using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

store::Storage storage_of(const std::filesystem::path& path) {
    using enum store::Storage;
    return !system::can_lock(path) ? RemoteWithoutLocks : system::is_remote(path) ? Remote : Local;
}

/// Under --exact an import brings new stacks by the hundred thousand, and leaving out samples would not help with that.
std::size_t weight_of(const Message& message) {
    return std::holds_alternative<RawStack>(message) || std::holds_alternative<StackUse>(message) ? 0 : 1;
}

}  // namespace

CaptureThread::CaptureThread(const std::filesystem::path& path, const RunInfo& run, Omissions omissions,
                             const std::string& socket)
    : omissions_(omissions),
      keeper_(path, socket),
      writer_(path, omissions.secrets ? with_secrets_masked(run) : run, {}, socket, storage_of(path)),
      resolver_(writer_, omissions, run.own_packages),
      thread_([this] {
          try {
              keeper_.note_logs();
              write_until_stopped();
          } catch (...) {
              failure_ = std::current_exception();
              failed_ = true;
          }
      }) {}

CaptureThread::~CaptureThread() {
    stop();
}

void CaptureThread::post(Message message) {
    if (!failed_) {
        const std::lock_guard lock(mutex_);
        waiting_ += weight_of(message);
        queue_.push_back(std::move(message));
    }
}

std::filesystem::path CaptureThread::finish(Time duration, const Exit& exit) {
    stop();
    if (failure_) {
        std::rethrow_exception(failure_);
    }
    std::filesystem::path path = keeper_.restore_at_end(writer_);
    writer_.finish(std::max(duration, latest_), exit);
    return path;
}

void CaptureThread::stop() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    wake_.notify_one();
    if (thread_.joinable()) {
        thread_.join();
    }
}

void CaptureThread::write_until_stopped() {
    auto commit_due = std::chrono::steady_clock::now() + 500ms;
    const auto commit_if_due = [&] {
        if (std::chrono::steady_clock::now() >= commit_due) {
            writer_.commit(latest_);
            keeper_.restore_while_running(writer_);
            // From its end, or on a slow disk there would be one for each message.
            commit_due = std::chrono::steady_clock::now() + 900ms;
        }
    };
    auto trim_due = std::chrono::steady_clock::now() + trim_interval;
    for (bool last = false; !last;) {
        if (std::chrono::steady_clock::now() >= trim_due) {
            resolver_.release_pages();
            malloc_trim(0);
            trim_due = std::chrono::steady_clock::now() + trim_interval;
        }
        std::deque<Message> batch;
        {
            std::unique_lock lock(mutex_);
            last = wake_.wait_for(lock, 100ms, [this] { return stopping_; });
            batch.swap(queue_);
        }
        for (; !batch.empty(); batch.pop_front()) {
            waiting_ -= weight_of(batch.front());
            write(batch.front());
            commit_if_due();
        }
    }
}

void CaptureThread::write(Message& message) {
    if (omissions_.secrets) {
        mask_secrets(message);
    }
    const auto with_stored_ids = [&](auto& rows) -> auto& {
        for (auto& row : rows) {
            row.stack = row.stack ? resolver_.stored_id(row.stack) : StackId{};
        }
        return rows;
    };
    std::visit(
        Overloaded{
            [&](Image& image) { writer_.put_image(image); },
            [&](Gpu& gpu) { writer_.put_gpu(gpu); },
            [&](Notice& notice) { writer_.put_notice(notice.topic, notice.text); },
            [&](Sample& sample) {
                writer_.add_sample(sample);
                latest_ = std::max(latest_, sample.time);
            },
            [&](Snapshot& snapshot) {
                with_stored_ids(snapshot.changes);
                writer_.add_snapshot(snapshot);
                latest_ = std::max(latest_, snapshot.time);
            },
            [&](Histograms& buckets) {
                with_stored_ids(buckets);
                // In the table's order, so that each page is visited once.
                std::ranges::sort(buckets, {}, &HistogramBucket::stack);
                writer_.add_histograms(buckets);
            },
            [&](BlockLives& lives) { writer_.put_block_lives(with_stored_ids(lives)); },
            [&](GpuBlockLives& on_gpus) { writer_.put_block_lives(with_stored_ids(on_gpus.lives), true); },
            [&](GpuError& error) {
                error.stack = resolver_.stored_id(error.stack);
                with_stored_ids(error.map);
                writer_.put_gpu_error(error);
            },
            [&](GpuMap& map) {
                with_stored_ids(map.extents);
                writer_.add_gpu_map(map);
            },
            [&](Segment& segment) { writer_.put_segment(segment); },
            [&](SegmentUse& use) { writer_.put_segment_use(use); },
            [&](Listing& listing) { writer_.add_listing(listing); },
            [&](Request& request) {
                request.stack = resolver_.stored_id(request.stack);
                writer_.put_request(request);
            },
            [&](Step& step) { writer_.add_step(step); },
            [&](Mark& mark) { writer_.add_mark(mark); },
            [&](Loop& loop) { writer_.put_loop(loop); },
            [&](LoopCount& count) { writer_.add_loop_count(count); },
            [&](FoundPhase& phase) { writer_.put_phase(phase); },
            [&](PrintedLine& line) { writer_.add_output(line); },
            [&](Holder& holder) {
                with_stored_ids(holder.links);
                writer_.put_holder(holder);
            },
            [&](HolderLength& length) { writer_.add_holder_length(length); },
            [&](KeepingStack& keeping) {
                keeping.stack = resolver_.stored_id(keeping.stack);
                writer_.put_keeping_stack(keeping);
            },
            [&](KeepingLine& line) { writer_.put_keeping_stack({line.holder, false, resolver_.stack_of(line)}); },
            [&](VariableSnapshot& snapshot) { writer_.add_variables(snapshot); },
            [&](Census& census) { writer_.add_census(census); },
            [&](Shutdown& shutdown) { writer_.add_shutdown(shutdown); },
            [&](FullCollection& collection) { writer_.add_full_collection(collection); },
            [&](auto& definition) { resolver_.add(std::move(definition)); },
        },
        message);
}

}  // namespace memtide::record
