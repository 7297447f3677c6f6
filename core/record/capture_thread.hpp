#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "record/capture_keeper.hpp"
#include "record/messages.hpp"
#include "record/symbols/stack_resolver.hpp"
#include "store/write/capture_writer.hpp"

namespace memtide::record {

/// Finds symbols and writes the capture, away from the loop that has to keep the rings drained.
class CaptureThread final : public MessageSink {
public:
    /// Throws Error if the capture cannot be started.
    CaptureThread(const std::filesystem::path& path, const RunInfo& run, Omissions omissions,
                  const std::string& socket);
    ~CaptureThread() override;

    void post(Message message) override;

    /// So much is waiting that nothing more should be posted that can be left out or put off.
    bool is_behind() const { return waiting_ > 20'000; }
    bool has_failed() const { return failed_; }

    /// Writes what is waiting and closes the capture, and returns where that is. Throws the Error that stopped the
    /// writing, if one did.
    std::filesystem::path finish(Time duration, const Exit& exit);

private:
    void stop();
    void write_until_stopped();
    void write(Message& message);

    Omissions omissions_;
    CaptureKeeper keeper_;
    store::CaptureWriter writer_;
    StackResolver resolver_;
    Time latest_{};

    std::mutex mutex_;
    std::condition_variable wake_;
    std::deque<Message> queue_;
    bool stopping_ = false;
    std::atomic<std::size_t> waiting_ = 0;
    std::atomic<bool> failed_ = false;
    std::exception_ptr failure_;
    std::thread thread_;
};

}  // namespace memtide::record
