// PyTorch's allocator for GPUs reports each block to libc10, whether or not its profiler runs, and takes its segments
// from the driver. The hooks go into the allocator's own slots for those calls. So no name of PyTorch's or CUDA's is
// exported, and a job without a GPU never comes by here.

#include "probe/hooks/torch.hpp"

#include <atomic>
#include <bit>
#include <cstring>

#include "probe/channel.hpp"
#include "probe/gpu_events.hpp"
#include "probe/slots.hpp"

extern "C" {
/// Notes the caller's stack, and jumps on with every argument as it was, so that it fits any version's signature.
void memtide_execute_hook();
[[gnu::used]] constinit std::uintptr_t memtide_real_execute = 0;
[[gnu::used]] void memtide_note_backward() {
    memtide::probe::note_backward_call();
}
}

asm(R"(
    .pushsection .text
    .hidden memtide_execute_hook
    .globl memtide_execute_hook
    .type memtide_execute_hook, @function
memtide_execute_hook:
    .cfi_startproc
    endbr64
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    call memtide_note_backward
    .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *memtide_real_execute(%rip)
    .cfi_endproc
    .size memtide_execute_hook, . - memtide_execute_hook
    .popsection
)");

namespace memtide::probe {
namespace {

using Kind = wire::GpuEvent::Kind;

/// A c10::Device. The rest of its register is not zero.
struct TorchDevice {
    std::int8_t type;
    std::int8_t index;
};

constexpr std::int8_t cpu_type = 0;
constexpr int success = 0;
constexpr int out_of_memory = 2;

/// Each is set before its slot is changed. HIP's functions have the same signatures as CUDA's.
struct TorchFunctions {
    void (*report_usage)(void* block, std::int64_t size, std::uint64_t allocated, std::uint64_t reserved, TorchDevice);
    void (*report_refusal)(std::int64_t size, std::uint64_t allocated, std::uint64_t reserved, TorchDevice);
    int (*get_device)(int*);
    int (*allocate)(void** block, std::size_t size);
    int (*release)(void* block);
    int (*allocate_async)(void** block, std::size_t size, void* stream);
    int (*release_async)(void* block, void* stream);
};

constinit TorchFunctions torch{};
constinit std::atomic<const link_map*> hooked_allocator{nullptr};
constinit std::atomic<bool> hooking_torch{false};

void report_usage(void* block, std::int64_t size, std::uint64_t allocated, std::uint64_t reserved, TorchDevice device) {
    if (device.type != cpu_type) {
        report_gpu_event({.address = address_of(block),
                          .size = static_cast<std::uint64_t>(size < 0 ? -size : size),
                          .allocated = allocated,
                          .reserved = reserved,
                          .kind = size < 0 ? Kind::Release : Kind::Allocation,
                          .device = static_cast<std::uint8_t>(device.index)});
    }
    torch.report_usage(block, size, allocated, reserved, device);
}

void report_refusal(std::int64_t size, std::uint64_t allocated, std::uint64_t reserved, TorchDevice device) {
    if (device.type != cpu_type) {
        report_gpu_event({.size = static_cast<std::uint64_t>(size),
                          .allocated = allocated,
                          .reserved = reserved,
                          .kind = Kind::Refusal,
                          .device = static_cast<std::uint8_t>(device.index)});
    }
    torch.report_refusal(size, allocated, reserved, device);
}

/// The caching allocator frees its cache and tries again, so only it can say that a request has failed.
void report_from_driver(int status, void* const* block, std::size_t size, bool is_direct) {
    int device = 0;
    if ((status == success || (status == out_of_memory && is_direct)) && sampling_ring() != nullptr &&
        torch.get_device != nullptr && torch.get_device(&device) == success) {
        report_gpu_event({.address = status == success ? address_of(*block) : 0,
                          .size = size,
                          .kind = status != success ? Kind::DirectRefusal
                                  : is_direct       ? Kind::DirectAllocation
                                                    : Kind::SegmentAllocation,
                          .device = static_cast<std::uint8_t>(device)});
    }
}

int allocate(void** block, std::size_t size) {
    const int status = torch.allocate(block, size);
    report_from_driver(status, block, size, is_caching_off());
    return status;
}

int allocate_async(void** block, std::size_t size, void* stream) {
    const int status = torch.allocate_async(block, size, stream);
    report_from_driver(status, block, size, true);
    return status;
}

int release(void* block) {
    report_gpu_event({.address = address_of(block), .kind = Kind::SegmentRelease});
    return torch.release(block);
}

int release_async(void* block, void* stream) {
    report_gpu_event({.address = address_of(block), .kind = Kind::SegmentRelease});
    return torch.release_async(block, stream);
}

/// Walking the loader's list is not safe here, so other modules are reached through the slots that lead to them.
std::uintptr_t definition_of(const link_map& module, const Slot& wanted) {
    if (!wanted.is_unbound(module)) {
        return wanted.target();
    }
    Module last;
    std::uintptr_t found = find_symbol(module, wanted.name).address;
    for_each_slot(module, [&](const Slot& slot) {
        if (found == 0 && !last.contains(slot.target())) {
            last = Module::containing(slot.target());
            found = last ? find_symbol(*last.map, wanted.name).address : 0;
        }
    });
    return found;
}

/// Calls that come before the slot has changed are missed, which the totals of later events make up for.
template <class Real>
bool redirect(const Module& module, const Slot& slot, Real& real, std::uintptr_t hook) {
    if (slot.target() == hook) {
        return true;
    }
    const std::uintptr_t definition = definition_of(*module.map, slot);
    // A second copy of PyTorch is left alone, since the hooks know only one.
    if (definition == 0 || (real != Real{} && std::bit_cast<std::uintptr_t>(real) != definition)) {
        return false;
    }
    real = std::bit_cast<Real>(definition);
    return hook == 0 || SlotWriter(module.map->l_addr, module.segments()).replace(slot.address, slot.target(), hook);
}

/// Null unless it is one of the driver's.
const char* without_vendor(const char* name) {
    return starts_with(name, "cuda") ? name + 4 : starts_with(name, "hip") ? name + 3 : nullptr;
}

void hook_driver_calls(const Module& allocator, const Slot& slot, const char* name) {
    const auto hook_if = [&](const char* wanted, auto& real, auto hook) {
        if (std::strcmp(name, wanted) == 0) {
            redirect(allocator, slot, real, reinterpret_cast<std::uintptr_t>(hook));
        }
    };
    hook_if("GetDevice", torch.get_device, decltype(torch.get_device){});
    hook_if("Malloc", torch.allocate, allocate);
    hook_if("Free", torch.release, release);
    hook_if("MallocAsync", torch.allocate_async, allocate_async);
    hook_if("FreeAsync", torch.release_async, release_async);
}

const char* file_name_of(const Module& module) {
    const char* slash = std::strrchr(module.map->l_name, '/');
    return slash != nullptr ? slash + 1 : module.map->l_name;
}

void hook_allocator(const Module& allocator) {
    const char* name = file_name_of(allocator);
    if (!starts_with(name, "libc10_") || hooked_allocator.exchange(allocator.map) == allocator.map) {
        return;
    }
    set_gpu_platform(starts_with(name, "libc10_hip")   ? wire::GpuPlatform::Rocm
                     : starts_with(name, "libc10_xpu") ? wire::GpuPlatform::Xpu
                                                       : wire::GpuPlatform::Cuda);
    bool is_hooked = false;
    for_each_slot(*allocator.map, [&](const Slot& slot) {
        // The totals were signed before PyTorch 2.0, which changes the name's end but not the registers.
        if (starts_with(slot.name, "_ZN3c1027reportMemoryUsageToProfilerEPvl") &&
            std::strstr(slot.name, "NS_6DeviceE") == slot.name + 42) {
            is_hooked = redirect(allocator, slot, torch.report_usage, reinterpret_cast<std::uintptr_t>(report_usage)) ||
                        is_hooked;
        } else if (starts_with(slot.name, "_ZN3c1027reportOutOfMemoryToProfilerEl") &&
                   std::strstr(slot.name, "NS_6DeviceE") == slot.name + 40) {
            redirect(allocator, slot, torch.report_refusal, reinterpret_cast<std::uintptr_t>(report_refusal));
        } else if (const char* call = without_vendor(slot.name)) {
            hook_driver_calls(allocator, slot, call);
        }
    });
    if (!is_hooked) {
        report_limitation(wire::UnknownTorch);
    }
}

/// The allocator's own library seldom shows in a stack before the first tensor is made, but those that use it do.
void hook_through(const Module& user) {
    Module allocator;
    for_each_slot(*user.map, [&](const Slot& slot) {
        if (!allocator && slot.own_definition == 0 &&
            (starts_with(slot.name, "_ZN3c104cuda") || starts_with(slot.name, "_ZN3c103hip") ||
             starts_with(slot.name, "_ZN3c103xpu"))) {
            allocator = Module::containing(slot.target());
            allocator = allocator && starts_with(file_name_of(allocator), "libc10_") ? allocator : Module{};
        }
    });
    if (!allocator) {
        return;
    }
    hook_allocator(allocator);
    for_each_slot(*user.map, [&](const Slot& slot) {
        if (starts_with(slot.name, "_ZN5torch8autograd6Engine7executeE")) {
            redirect(user, slot, memtide_real_execute, reinterpret_cast<std::uintptr_t>(memtide_execute_hook));
        }
    });
}

}  // namespace

void consider_for_torch(const Module& module) {
    const char* name = file_name_of(module);
    const bool is_allocator = starts_with(name, "libc10_");
    const bool may_use_it = starts_with(name, "libtorch_") && !starts_with(name, "libtorch_cpu");
    // A fork in the middle leaves the flag set in the child, which then hooks nothing more.
    if ((is_allocator || may_use_it) && !hooking_torch.exchange(true, std::memory_order_acquire)) {
        is_allocator ? hook_allocator(module) : hook_through(module);
        hooking_torch.store(false, std::memory_order_release);
    }
}

}  // namespace memtide::probe
