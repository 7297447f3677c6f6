#include "system/gpu/drm.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "model/text.hpp"
#include "system/proc/kernel_text.hpp"

namespace memtide::system {
namespace {

namespace fs = std::filesystem;
using Fields = std::map<std::string_view, std::string_view>;

Fields fields_of(std::string_view fdinfo) {
    Fields fields;
    for (const std::string_view line : split(fdinfo, '\n')) {
        if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
            fields[line.substr(0, colon)] = trim(line.substr(colon + 1));
        }
    }
    return fields;
}

/// By region. amdgpu has an older name for the same figure, and may give both.
std::map<std::string_view, std::int64_t> resident_in(const Fields& fields) {
    std::map<std::string_view, std::int64_t> regions;
    for (const std::string_view prefix : {"drm-memory-", "drm-resident-"}) {
        for (const auto& [key, value] : fields) {
            if (const auto number = leading_number(value); number && key.starts_with(prefix)) {
                const std::int64_t unit = value.ends_with("KiB") ? kib : value.ends_with("MiB") ? mib : 1;
                regions[key.substr(prefix.size())] = *number * unit;
            }
        }
    }
    return regions;
}

std::optional<std::int64_t> number_in(const std::string& path) {
    return leading_number(read_text(path).value_or(""));
}

std::vector<fs::path> entries_of(const std::string& folder) {
    std::vector<fs::path> entries;
    std::error_code failure;
    for (fs::directory_iterator entry(folder, failure), end; !failure && entry != end; entry.increment(failure)) {
        entries.push_back(entry->path());
    }
    return entries;
}

}  // namespace

bool DrmGpus::any_present() const {
    std::error_code ignored;
    return fs::exists(root_ + "/dev/dri", ignored) || fs::exists(root_ + "/dev/kfd", ignored);
}

std::vector<GpuReading> DrmGpus::read(std::span<const Pid> pids) {
    for (auto& [address, device] : devices_) {
        device.processes.clear();
    }
    Clients counted;
    for (const Pid pid : pids) {
        const std::string folder = fmt::format("{}/proc/{}", root_, pid.value);
        bool uses_kfd = false;
        for (const int number : numbered_entries(folder + "/fd").value_or(std::vector<int>{})) {
            std::error_code ignored;
            const std::string target = fs::read_symlink(fmt::format("{}/fd/{}", folder, number), ignored);
            uses_kfd = uses_kfd || target == "/dev/kfd";
            if (target.starts_with("/dev/dri/")) {
                add_client(pid, read_text(fmt::format("{}/fdinfo/{}", folder, number)).value_or(""), counted);
            }
        }
        // KFD lists the host's pids, so in a container the same number may be a stranger's.
        if (uses_kfd) {
            add_kfd(pid);
        }
    }
    std::vector<GpuReading> readings;
    for (const auto& [address, device] : devices_) {
        readings.push_back(describe(address, device));
    }
    return readings;
}

void DrmGpus::add_client(Pid pid, std::string_view fdinfo, Clients& counted) {
    Fields fields = fields_of(fdinfo);
    const auto regions = resident_in(fields);
    const std::string driver(fields["drm-driver"]);
    const std::string address = fields["drm-pdev"].empty() ? driver : std::string(fields["drm-pdev"]);
    const auto client = leading_number(fields["drm-client-id"]);
    // NVML has NVIDIA's. A descriptor that was duplicated or inherited shows the same client again.
    if (driver.empty() || driver == "nvidia-drm" || regions.empty() ||
        (client && !counted.emplace(address, *client).second)) {
        return;
    }
    std::optional<std::int64_t> on_device;
    std::int64_t in_all = 0;
    for (const auto& [region, bytes] : regions) {
        in_all += bytes;
        if (region.starts_with("vram") || region.starts_with("local")) {
            on_device = on_device.value_or(0) + bytes;
        }
    }
    Device& device = devices_.try_emplace(address, Device{driver, true}).first->second;
    device.integrated = device.integrated && !on_device;
    auto& bytes = device.processes[pid].bytes;
    bytes = bytes.value_or(0) + (device.integrated ? in_all : on_device.value_or(0));
}

void DrmGpus::add_kfd(Pid pid) {
    const std::string kfd = root_ + "/sys/class/kfd/kfd";
    for (const fs::path& node : entries_of(kfd + "/topology/nodes")) {
        const std::int64_t id = number_in(node / "gpu_id").value_or(0);
        const auto vram = number_in(fmt::format("{}/proc/{}/vram_{}", kfd, pid.value, id));
        if (vram <= 0) {
            continue;
        }
        const std::string properties = read_text(node / "properties").value_or("");
        const std::int64_t location = field(properties, "location_id").value_or(0);
        const std::string address = fmt::format("{:04x}:{:02x}:{:02x}.{}", field(properties, "domain").value_or(0),
                                                location / 256, location / 8 % 32, location % 8);
        // fdinfo may count the same buffers, so the two are never added.
        auto& bytes = devices_.try_emplace(address, Device{"amdgpu"}).first->second.processes[pid].bytes;
        bytes = std::max(bytes, vram);
    }
}

GpuReading DrmGpus::describe(const std::string& address, const Device& device) const {
    GpuReading reading{.gpu = {.uuid = address, .name = device.driver + " " + address}, .processes = device.processes};
    reading.gpu.name += device.integrated ? ", in system RAM" : "";
    for (const fs::path& card : entries_of(root_ + "/sys/class/drm")) {
        const fs::path folder = card / "device";
        if (!mentions_text(read_text(folder / "uevent").value_or(""), "PCI_SLOT_NAME=" + address)) {
            continue;
        }
        reading.device = {number_in(folder / "mem_info_vram_used"), number_in(folder / "gpu_busy_percent")};
        if (const auto total = number_in(folder / "mem_info_vram_total")) {
            reading.gpu.total = Bytes{*total};
        }
        if (const std::string product = read_text(folder / "product_name").value_or(""); !trim(product).empty()) {
            reading.gpu.name = trim(product);
        }
        break;
    }
    return reading;
}

}  // namespace memtide::system
