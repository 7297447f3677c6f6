// Stands in for libnvidia-ml.so.1. NVML_STAND_IN_STATE names a file that is read at every call, with lines such as
//   init 9          the code that nvmlInit_v2 returns
//   old             only the oldest functions work
//   mig             the device is split in two
//   process 41 999  a pid and its bytes; -1 for "not available"
//   unlisted 999    bytes in use that no process is listed with
//   stall 5         that reading of the device's memory takes half a second

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "system/gpu/nvml_abi.hpp"

using namespace memtide::system::nvml;

struct memtide::system::nvml::OpaqueDevice {
    const char* name;
};

namespace {

constexpr std::uint64_t total = 16ULL << 30U;
constexpr std::uint64_t reserved = 300ULL << 20U;
constexpr int function_not_found = 13;

OpaqueDevice whole{"Stand-in GPU"};
OpaqueDevice halves[]{{"Stand-in half A"}, {"Stand-in half B"}};

struct State {
    int init = Success;
    int stall = 0;
    bool old = false;
    bool mig = false;
    std::vector<ProcessV1> processes;
    std::uint64_t used = 0;

    State() {
        const char* path = std::getenv("NVML_STAND_IN_STATE");
        std::ifstream file(path != nullptr ? path : "");
        for (std::string word; file >> word;) {
            old |= word == "old";
            mig |= word == "mig";
            if (word == "init") {
                file >> init;
            } else if (word == "stall") {
                file >> stall;
            } else if (std::uint64_t bytes = 0; word == "unlisted" && file >> bytes) {
                used += bytes;
            } else if (ProcessV1 process{}; word == "process" && file >> process.pid >> process.used) {
                processes.push_back(process);
                used += process.used == value_not_available ? 0 : process.used;
            }
        }
    }
};

template <class Entry>
int list(unsigned* count, Entry* entries) {
    const State state;
    const unsigned room = *count;
    *count = static_cast<unsigned>(state.processes.size());
    if (room < *count) {
        return InsufficientSize;
    }
    for (const ProcessV1& process : state.processes) {
        *entries++ = {process.pid, process.used};
    }
    return Success;
}

}  // namespace

extern "C" {

int nvmlInit_v2() {
    return State().init;
}

int nvmlShutdown() {
    return Success;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
    *count = 2;
    return Success;
}

/// The first device belongs to another container.
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
    *device = &whole;
    return index == 1 ? Success : NoPermission;
}

/// PyTorch wants these four to be there.
int nvmlDeviceGetHandleByPciBusId_v2(const char* /*id*/, Device* device) {
    *device = &whole;
    return Success;
}

int nvmlDeviceGetNvLinkRemoteDeviceType() {
    return NotSupported;
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2() {
    return NotSupported;
}

int nvmlSystemGetCudaDriverVersion_v2(int* version) {
    *version = 12090;
    return Success;
}

int nvmlDeviceGetName(Device device, char* text, unsigned length) {
    std::snprintf(text, length, "%s", device->name);
    return Success;
}

int nvmlDeviceGetUUID(Device device, char* text, unsigned length) {
    std::snprintf(text, length, "GPU-%s", device->name);
    return Success;
}

int nvmlDeviceGetMigMode(Device /*device*/, unsigned* current, unsigned* pending) {
    *current = *pending = 1;
    return State().mig ? Success : NotSupported;
}

int nvmlDeviceGetMaxMigDeviceCount(Device /*device*/, unsigned* count) {
    *count = 7;
    return Success;
}

int nvmlDeviceGetMigDeviceHandleByIndex(Device /*parent*/, unsigned slot, Device* device) {
    *device = &halves[slot == 4 ? 1 : 0];
    return slot % 4 == 0 ? Success : NotFound;
}

int nvmlDeviceGetMemoryInfo(Device /*device*/, Memory* memory) {
    const std::uint64_t used = State().used + reserved;
    *memory = {total, total - used, used};
    return Success;
}

int nvmlDeviceGetMemoryInfo_v2(Device /*device*/, MemoryV2* memory) {
    const State state;
    static int readings = 0;
    if (state.stall != 0 && ++readings == state.stall) {
        std::this_thread::sleep_for(std::chrono::milliseconds(500));
    }
    if (state.old || memory->version != MemoryV2::current_version) {
        return function_not_found;
    }
    *memory = {memory->version, total, reserved, total - reserved - state.used, state.used};
    return Success;
}

int nvmlDeviceGetUtilizationRates(Device /*device*/, Utilisation* rates) {
    *rates = {75, 20};
    return State().mig ? NotSupported : Success;
}

int nvmlDeviceGetComputeRunningProcesses(Device /*device*/, unsigned* count, ProcessV1* entries) {
    return list(count, entries);
}

int nvmlDeviceGetComputeRunningProcesses_v2(Device /*device*/, unsigned* count, ProcessV2* entries) {
    return State().old ? function_not_found : list(count, entries);
}

/// The same processes again, with the same memory.
int nvmlDeviceGetGraphicsRunningProcesses_v2(Device device, unsigned* count, ProcessV2* entries) {
    return nvmlDeviceGetComputeRunningProcesses_v2(device, count, entries);
}

/// Only the first process is busy.
int nvmlDeviceGetProcessUtilization(Device /*device*/, ProcessUtilisation* samples, unsigned* count,
                                    std::uint64_t after) {
    const State state;
    if (state.processes.empty()) {
        return NotFound;
    }
    *count = 1;
    *samples = {.pid = state.processes.front().pid, .time = after + 1, .compute = 60};
    return Success;
}
}
