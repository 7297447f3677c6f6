#include "system/proc/machine.hpp"

#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "system/proc/kernel_text.hpp"
#include "system/proc/proc.hpp"

namespace memtide::system {

Machine::Machine(Pid pid, std::string root) : pid_(pid), root_(std::move(root)), cgroup_(Cgroup::of(pid, root_)) {
    if (const char* folder = std::getenv("MEMTIDE_CGROUP"); folder != nullptr && *folder != '\0') {
        cgroup_ = Cgroup::at(folder);
    } else if (!cgroup_ && !Proc(root_).stat(pid)) {
        // A job that was over at once had inherited ours.
        cgroup_ = Cgroup::of(Pid{getpid()}, root_);
    }
}

Sample Machine::read() const {
    Sample sample{.family = Family::Machine};
    const std::string memory = read_text(root_ + "/proc/meminfo").value_or("");
    sample.set(Metric::MemoryTotal, field(memory, "MemTotal"));
    sample.set(Metric::Available, field(memory, "MemAvailable"));
    sample.set(Metric::SwapTotal, field(memory, "SwapTotal"));
    sample.set(Metric::SwapUsed, difference(field(memory, "SwapTotal"), field(memory, "SwapFree")));

    const std::string pressure = read_text(root_ + "/proc/pressure/memory").value_or("");
    sample.set(Metric::PressureSome, pressure_total(pressure, "some"));
    sample.set(Metric::PressureFull, pressure_total(pressure, "full"));

    struct statvfs shm{};
    if (statvfs(Proc(root_).path(pid_, "root/dev/shm").c_str(), &shm) == 0 ||
        statvfs((root_ + "/dev/shm").c_str(), &shm) == 0) {
        sample.set(Metric::ShmSize, static_cast<std::int64_t>(shm.f_blocks * shm.f_frsize));
        sample.set(Metric::ShmUsed, static_cast<std::int64_t>((shm.f_blocks - shm.f_bfree) * shm.f_frsize));
    }
    if (cgroup_) {
        cgroup_->read(sample);
    }
    return sample;
}

std::vector<std::string> own_environment() {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        entries.emplace_back(*entry);
    }
    return entries;
}

std::string host_name() {
    utsname names{};
    return uname(&names) == 0 ? names.nodename : "";
}

}  // namespace memtide::system
