#include "system/proc/proc.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "model/text.hpp"
#include "system/proc/kernel_text.hpp"

namespace memtide::system {
namespace {

/// What smaps_rollup would say. gVisor and Linux before 4.14 lack it.
std::string rolled_up(std::string_view smaps) {
    std::map<std::string_view, std::int64_t> sums;
    for (const std::string_view line : split(smaps, '\n')) {
        if (const std::string_view key = line.substr(0, line.find(':')); line.ends_with(" kB")) {
            sums[key] += field(line, key).value_or(0);
        }
    }
    std::string rollup;
    for (const auto& [key, bytes] : sums) {
        rollup += fmt::format("{}: {} kB\n", key, bytes / kib);
    }
    return rollup;
}

}  // namespace

bool Proc::has_own(const char* name) const {
    return access((folder_ + "/self/" + name).c_str(), F_OK) == 0;
}

bool Proc::shows_pages() const {
    return has_own("pagemap") || has_own("smaps_rollup");
}

bool Proc::shows_host_pids() const {
    // The kernel gives its first namespace a fixed number.
    std::error_code error;
    return std::filesystem::read_symlink(folder_ + "/self/ns/pid", error) == "pid:[4026531836]";
}

std::string Proc::path(Pid pid, std::string_view name) const {
    return fmt::format("{}/{}/{}", folder_, pid.value, name);
}

std::vector<Pid> Proc::pids() const {
    std::vector<Pid> pids;
    for (const int number : numbered_entries(folder_).value_or(std::vector<int>{})) {
        pids.push_back({number});
    }
    return pids;
}

std::optional<ProcessStat> Proc::stat(Pid pid) const {
    const std::string text = read_text(path(pid, "stat")).value_or("");
    // The name may hold spaces and brackets of its own.
    const std::size_t open = text.find('(');
    const std::size_t close = text.rfind(')');
    if (close == std::string::npos || open > close) {
        return std::nullopt;
    }
    const auto fields = split(std::string_view(text).substr(close + 1), ' ');
    // Numbered as in proc(5).
    const auto number = [&](std::size_t index) { return leading_number(fields[index - 3]).value_or(0); };
    if (fields.size() < 26) {
        return std::nullopt;
    }
    static const std::int64_t tick_us = 1'000'000 / sysconf(_SC_CLK_TCK);
    const bool code_loaded = number(26) != 0;
    const bool dead = (fields[0] == "Z" || fields[0] == "X") && number(20) <= 1;
    const bool running = fields[0] == "R" && fields.size() >= 37;
    const int status = dead && fields.size() >= 50 ? static_cast<int>(number(52)) : 0;
    return ProcessStat{.name = text.substr(open + 1, close - open - 1),
                       .dead = dead,
                       .stopped = fields[0] == "T",
                       // The kernel hides the address of the code behind a 1.
                       .privileged = number(26) == 1,
                       .parent = {static_cast<int>(number(4))},
                       .group = {static_cast<int>(number(5))},
                       .session = {static_cast<int>(number(6))},
                       .start_ticks = number(22),
                       .stack_start = code_loaded ? static_cast<std::uint64_t>(number(28)) : 0,
                       .minor_faults = number(10),
                       .major_faults = number(12),
                       .user_time = Time{number(14) * tick_us},
                       .system_time = Time{number(15) * tick_us},
                       .fatal_signal = WIFSIGNALED(status) ? std::optional(WTERMSIG(status)) : std::nullopt,
                       .core = running ? std::optional(static_cast<int>(number(39))) : std::nullopt};
}

std::optional<Pid> Proc::thread_group(Pid thread) const {
    const auto group = field(read_text(path(thread, "status")).value_or(""), "Tgid");
    return group ? std::optional(Pid{static_cast<int>(*group)}) : std::nullopt;
}

std::optional<std::string> Proc::memory_file(Pid pid, const char* name, std::string_view needed_key) const {
    if (auto text = read_text(path(pid, name), longest_listing); text && field(*text, needed_key)) {
        return text;
    }
    const auto thread = other_thread(pid);
    auto text =
        thread ? read_text(path(pid, fmt::format("task/{}/{}", thread->value, name)), longest_listing) : std::nullopt;
    return text && field(*text, needed_key) ? text : std::nullopt;
}

std::optional<Bytes> Proc::resident_anonymous(Pid pid) const {
    const auto bytes = field(memory_file(pid, "status", "RssAnon").value_or(""), "RssAnon");
    return bytes ? std::optional(Bytes{*bytes}) : std::nullopt;
}

std::optional<HeldMemory> Proc::held_memory(Pid pid) const {
    const auto status = memory_file(pid, "status", "VmRSS");
    if (!status) {
        return std::nullopt;
    }
    const auto value = [&](std::string_view key) { return Bytes{field(*status, key).value_or(0)}; };
    const Bytes others = value("VmSwap") + value("HugetlbPages") - value("RssFile");
    return HeldMemory{value("VmRSS") + others,
                      field(*status, "VmHWM") ? std::optional(value("VmHWM") + others) : std::nullopt};
}

std::int64_t Proc::thread_count(Pid pid) const {
    return field(read_text(path(pid, "status")).value_or(""), "Threads").value_or(0);
}

std::int64_t Proc::seccomp_filters(Pid thread) const {
    const std::string status = read_text(path(thread, "status")).value_or("");
    return field(status, "Seccomp_filters").value_or(field(status, "Seccomp").value_or(0));
}

std::optional<Pid> Proc::other_thread(Pid pid) const {
    for (const int thread : numbered_entries(path(pid, "task")).value_or(std::vector<int>{})) {
        if (thread != pid.value) {
            return Pid{thread};
        }
    }
    return std::nullopt;
}

std::vector<std::string> Proc::thread_names(Pid pid, std::size_t limit) const {
    const auto threads = numbered_entries(path(pid, "task")).value_or(std::vector<int>{});
    std::vector<std::string> names;
    for (const int thread : std::span(threads).last(std::min(limit, threads.size()))) {
        if (const auto name = read_text(path(pid, fmt::format("task/{}/comm", thread)))) {
            names.emplace_back(trim(*name));
        }
    }
    return names;
}

std::optional<std::int64_t> Proc::descriptor_limit(Pid pid) const {
    return field(read_text(path(pid, "limits")).value_or(""), "Max open files");
}

std::optional<Transfers> Proc::transfers(Pid pid) const {
    const std::string text = read_text(path(pid, "io")).value_or("");
    const auto bytes = [&](std::string_view key) { return Bytes{field(text, key).value_or(0)}; };
    return text.empty() ? std::nullopt : std::optional(Transfers{bytes("rchar"), bytes("wchar"), bytes("write_bytes")});
}

std::optional<std::int64_t> Proc::descriptor_count(Pid pid) const {
    const std::string folder = path(pid, "fd");
    // From Linux 6.2 the folder's size is the count. That of a copy on disk means nothing.
    if (struct stat status{}; ::stat(folder.c_str(), &status) == 0 && status.st_size > 0 && folder_ == "/proc") {
        return status.st_size;
    }
    const auto entries = numbered_entries(folder);
    return entries ? std::optional(std::ssize(*entries)) : std::nullopt;
}

std::optional<Sample> Proc::counters(Pid pid, const ProcessStat& stat) const {
    const auto status = memory_file(pid, "status", "VmRSS");
    if (!status) {
        return std::nullopt;
    }
    Sample sample{.family = Family::Process};
    sample.set(Metric::Rss, field(*status, "VmRSS"));
    sample.set(Metric::RssAnon, field(*status, "RssAnon"));
    sample.set(Metric::RssFile, field(*status, "RssFile"));
    sample.set(Metric::RssShared, field(*status, "RssShmem"));
    sample.set(Metric::Swap, field(*status, "VmSwap"));
    sample.set(Metric::PeakRss, field(*status, "VmHWM"));
    sample.set(Metric::Threads, field(*status, "Threads"));
    sample.set(Metric::Descriptors, descriptor_count(pid));
    sample.set(Metric::MinorFaults, stat.minor_faults);
    sample.set(Metric::MajorFaults, stat.major_faults);
    sample.set(Metric::CpuUser, stat.user_time.count());
    sample.set(Metric::CpuSystem, stat.system_time.count());
    const std::string limits = read_text(path(pid, "limits")).value_or("");
    const auto set_limit = [&](Metric size, Metric room, std::string_view name, std::string_view used) {
        sample.set(size, field(limits, name));
        sample.set(room, difference(sample.get(size), field(*status, used)));
    };
    set_limit(Metric::AddressSpaceLimit, Metric::AddressSpaceRoom, "Max address space", "VmSize");
    set_limit(Metric::DataLimit, Metric::DataRoom, "Max data size", "VmData");
    return sample;
}

std::optional<PssReading> Proc::pss(Pid pid) const {
    auto rollup = memory_file(pid, "smaps_rollup", "Pss");
    if (const auto smaps = rollup || has_own("smaps_rollup") ? std::nullopt : memory_file(pid, "smaps", "Pss")) {
        rollup = rolled_up(*smaps);
    }
    if (!rollup) {
        return std::nullopt;
    }

    PssReading reading{.sample = {.family = Family::Pss},
                       .rss = field(*rollup, "Rss").value_or(0),
                       .rss_anon = field(*rollup, "Anonymous").value_or(0)};
    reading.sample.set(Metric::Pss, field(*rollup, "Pss"));
    reading.sample.set(Metric::PssAnon, field(*rollup, "Pss_Anon"));
    reading.sample.set(Metric::PssFile, field(*rollup, "Pss_File"));
    reading.sample.set(Metric::PssShared, field(*rollup, "Pss_Shmem"));
    reading.sample.set(Metric::SwapPss, field(*rollup, "SwapPss"));
    reading.sample.set(Metric::Private,
                       field(*rollup, "Private_Clean").value_or(0) + field(*rollup, "Private_Dirty").value_or(0));
    return reading;
}

std::string Proc::command(Pid pid) const {
    return command_from_arguments(read_text(path(pid, "cmdline"), 2048).value_or(""));
}

std::vector<std::string> Proc::environment(Pid pid) const {
    const std::string text = read_text(path(pid, "environ")).value_or("");
    const auto entries = split(text, '\0');
    return {entries.begin(), entries.end()};
}

std::string Proc::link(Pid pid, const char* name) const {
    std::error_code ignored;
    return std::filesystem::read_symlink(path(pid, name), ignored);
}

std::string Proc::mapped_path(Pid pid, std::uint64_t address) const {
    const std::string maps = read_text(path(pid, "maps")).value_or("");
    const auto wanted = static_cast<std::int64_t>(address);
    for (const std::string_view line : split(maps, '\n')) {
        const std::size_t name = line.find('/');
        if (name != std::string_view::npos && leading_number(line, 16) <= wanted &&
            wanted < leading_number(line.substr(line.find('-') + 1), 16)) {
            return std::string(line.substr(name));
        }
    }
    return {};
}

bool Proc::maps_mention(Pid pid, std::string_view text) const {
    return read_text(path(pid, "maps")).value_or("").find(text) != std::string::npos;
}

std::string command_from_arguments(std::string_view arguments) {
    // A process that has renamed itself pads its title with NULs.
    arguments = arguments.substr(0, arguments.find_last_not_of('\0') + 1);
    std::vector<std::string> words;
    for (std::size_t start = 0; start < arguments.size(); start += words.back().size() + 1) {
        words.emplace_back(arguments.substr(start, arguments.find('\0', start) - start));
    }
    return shell_join(words);
}

}  // namespace memtide::system
