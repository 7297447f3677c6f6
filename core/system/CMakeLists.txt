pkg_check_modules(libelf REQUIRED IMPORTED_TARGET libelf)

memtide_layer(system
    SOURCES
        address_space.cpp borrowed_thread.cpp cgroup.cpp descriptor.cpp drm.cpp executable.cpp file_system.cpp
        kernel_text.cpp machine.cpp mounts.cpp nvml.cpp origin_classifier.cpp page_set.cpp proc.cpp remote_memory.cpp
        remote_module.cpp shared_files.cpp signal_frame.cpp system_call.cpp title.cpp traced_thread.cpp
    USES model
    LIBRARIES PkgConfig::libelf ${CMAKE_DL_LIBS})
