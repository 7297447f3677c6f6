#include "system/ptrace/traced_thread.hpp"

#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "system/descriptor.hpp"
#include "system/proc/kernel_text.hpp"
#include "system/proc/proc.hpp"

namespace memtide::system {
namespace {

using namespace std::chrono_literals;

/// Sends the id of its second thread, and execs from the first when it gets an answer.
[[noreturn]] void exec_when_told(int link) {
    std::thread([link] {
        const pid_t id = gettid();
        send(link, &id, sizeof id, 0);
        pause();
    }).detach();
    char answer = 0;
    recv(link, &answer, 1, 0);
    execl("/bin/true", "true", nullptr);
    _exit(1);
}

TEST(TracedThread, DoesNotHoldUpTheExecThatHasKilledIt) {
    const auto [ours, theirs] = message_pipe();
    const pid_t child = fork();
    if (child == 0) {
        exec_when_told(theirs.get());
    }
    Pid second;
    ASSERT_EQ(recv(ours.get(), &second.value, sizeof second.value, 0), sizeof second.value);
    const auto status_of_second = [&] { return read_text(Proc().path(second, "status")).value_or(""); };
    {
        TracedThread thread(second);
        ASSERT_EQ(thread.interrupt(std::chrono::steady_clock::now() + 60s), TracedThread::Stop::Interrupted);
        send(ours.get(), "", 1, 0);
        while (status_of_second().find("zombie") == std::string::npos) {
            std::this_thread::sleep_for(1ms);
        }
    }
    ASSERT_EQ(status_of_second(), "");
    int status = 1;
    EXPECT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace memtide::system
