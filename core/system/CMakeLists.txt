pkg_check_modules(libelf REQUIRED IMPORTED_TARGET libelf)

memtide_layer(system
    SOURCES
        descriptor.cpp file_system.cpp origin_classifier.cpp title.cpp
        elf/executable.cpp elf/remote_module.cpp
        gpu/drm.cpp gpu/nvml.cpp
        proc/address_space.cpp proc/cgroup.cpp proc/kernel_text.cpp proc/machine.cpp proc/mounts.cpp proc/page_set.cpp
        proc/proc.cpp proc/remote_memory.cpp proc/shared_files.cpp
        ptrace/borrowed_thread.cpp ptrace/signal_frame.cpp ptrace/system_call.cpp ptrace/traced_thread.cpp
    USES model
    LIBRARIES PkgConfig::libelf ${CMAKE_DL_LIBS})
