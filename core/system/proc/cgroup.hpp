#pragma once

#include <optional>
#include <string>

#include "model/metric.hpp"

namespace memtide::system {

/// The memory cgroup of one process, version 1 or 2.
class Cgroup {
public:
    /// Nothing if no memory controller is mounted where this process can see it. `root` stands for "/".
    static std::optional<Cgroup> of(Pid pid, const std::string& root = "");
    static Cgroup at(const std::string& folder);

    /// Fills the cgroup's metrics in a sample of the Machine family.
    void read(Sample& sample) const;

private:
    Cgroup(std::string mount, std::string folder, bool version_2)
        : mount_(std::move(mount)), folder_(std::move(folder)), version_2_(version_2) {}

    std::string text(const char* name) const;
    void read_limit(Sample& sample) const;
    void read_version_1(Sample& sample) const;
    void read_version_2(Sample& sample) const;

    std::string mount_;
    std::string folder_;
    bool version_2_;
};

}  // namespace memtide::system
