pkg_check_modules(libelf REQUIRED IMPORTED_TARGET libelf)

memtide_layer(system
    SOURCES
        address_space.cpp cgroup.cpp descriptor.cpp executable.cpp kernel_text.cpp machine.cpp mounts.cpp nvml.cpp
        page_set.cpp proc.cpp shared_files.cpp title.cpp
    USES model
    LIBRARIES PkgConfig::libelf ${CMAKE_DL_LIBS})
