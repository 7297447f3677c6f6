// Checks the layouts that the recorder and the stand-in library share against NVIDIA's header. Compiling is the test.

#include "system/gpu/nvml_abi.hpp"

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <cstddef>
#include <type_traits>

namespace ours = memtide::system::nvml;

#define SAME_FIELD(Ours, our_field, Theirs, their_field)                              \
    static_assert(sizeof(ours::Ours) == sizeof(Theirs) &&                             \
                  offsetof(ours::Ours, our_field) == offsetof(Theirs, their_field) && \
                  sizeof(ours::Ours::our_field) == sizeof(Theirs::their_field))

SAME_FIELD(Memory, total, nvmlMemory_t, total);
SAME_FIELD(Memory, used, nvmlMemory_t, used);
SAME_FIELD(MemoryV2, version, nvmlMemory_v2_t, version);
SAME_FIELD(MemoryV2, total, nvmlMemory_v2_t, total);
SAME_FIELD(MemoryV2, used, nvmlMemory_v2_t, used);
SAME_FIELD(ProcessV1, pid, nvmlProcessInfo_v1_t, pid);
SAME_FIELD(ProcessV1, used, nvmlProcessInfo_v1_t, usedGpuMemory);
SAME_FIELD(ProcessV2, pid, nvmlProcessInfo_v2_t, pid);
SAME_FIELD(ProcessV2, used, nvmlProcessInfo_v2_t, usedGpuMemory);
SAME_FIELD(Utilisation, gpu, nvmlUtilization_t, gpu);
SAME_FIELD(ProcessUtilisation, pid, nvmlProcessUtilizationSample_t, pid);
SAME_FIELD(ProcessUtilisation, time, nvmlProcessUtilizationSample_t, timeStamp);
SAME_FIELD(ProcessUtilisation, compute, nvmlProcessUtilizationSample_t, smUtil);

static_assert(ours::MemoryV2::current_version == nvmlMemory_v2);
static_assert(ours::value_not_available == static_cast<unsigned long long>(NVML_VALUE_NOT_AVAILABLE));
static_assert(ours::text_capacity >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);
static_assert(ours::text_capacity >= NVML_DEVICE_UUID_V2_BUFFER_SIZE);
static_assert(sizeof(ours::Device) == sizeof(nvmlDevice_t));

constexpr bool same(ours::Status our_code, nvmlReturn_t their_code) {
    return static_cast<int>(our_code) == static_cast<int>(their_code);
}
static_assert(same(ours::Success, NVML_SUCCESS) && same(ours::NotSupported, NVML_ERROR_NOT_SUPPORTED) &&
              same(ours::NoPermission, NVML_ERROR_NO_PERMISSION) && same(ours::NotFound, NVML_ERROR_NOT_FOUND) &&
              same(ours::InsufficientSize, NVML_ERROR_INSUFFICIENT_SIZE) &&
              same(ours::DriverNotLoaded, NVML_ERROR_DRIVER_NOT_LOADED) &&
              same(ours::BlockedBySystem, NVML_ERROR_OPERATING_SYSTEM) &&
              same(ours::VersionMismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH));

#define TAKES(function, ...) static_assert(std::is_same_v<decltype(function), nvmlReturn_t(__VA_ARGS__)>)

TAKES(nvmlInit_v2);
TAKES(nvmlShutdown);
TAKES(nvmlDeviceGetCount_v2, unsigned*);
TAKES(nvmlDeviceGetHandleByIndex_v2, unsigned, nvmlDevice_t*);
TAKES(nvmlDeviceGetName, nvmlDevice_t, char*, unsigned);
TAKES(nvmlDeviceGetUUID, nvmlDevice_t, char*, unsigned);
TAKES(nvmlDeviceGetMigMode, nvmlDevice_t, unsigned*, unsigned*);
TAKES(nvmlDeviceGetMaxMigDeviceCount, nvmlDevice_t, unsigned*);
TAKES(nvmlDeviceGetMigDeviceHandleByIndex, nvmlDevice_t, unsigned, nvmlDevice_t*);
TAKES(nvmlDeviceGetMemoryInfo, nvmlDevice_t, nvmlMemory_t*);
TAKES(nvmlDeviceGetMemoryInfo_v2, nvmlDevice_t, nvmlMemory_v2_t*);
TAKES(nvmlDeviceGetUtilizationRates, nvmlDevice_t, nvmlUtilization_t*);
TAKES(nvmlDeviceGetProcessUtilization, nvmlDevice_t, nvmlProcessUtilizationSample_t*, unsigned*, unsigned long long);
TAKES(nvmlDeviceGetComputeRunningProcesses, nvmlDevice_t, unsigned*, nvmlProcessInfo_v1_t*);
TAKES(nvmlDeviceGetGraphicsRunningProcesses, nvmlDevice_t, unsigned*, nvmlProcessInfo_v1_t*);
TAKES(nvmlDeviceGetMPSComputeRunningProcesses, nvmlDevice_t, unsigned*, nvmlProcessInfo_v1_t*);
TAKES(nvmlDeviceGetComputeRunningProcesses_v2, nvmlDevice_t, unsigned*, nvmlProcessInfo_v2_t*);
TAKES(nvmlDeviceGetGraphicsRunningProcesses_v2, nvmlDevice_t, unsigned*, nvmlProcessInfo_v2_t*);
TAKES(nvmlDeviceGetMPSComputeRunningProcesses_v2, nvmlDevice_t, unsigned*, nvmlProcessInfo_v2_t*);

int main() {}
