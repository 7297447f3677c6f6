pkg_check_modules(libelf REQUIRED IMPORTED_TARGET libelf)

memtide_layer(system
    SOURCES cgroup.cpp descriptor.cpp executable.cpp kernel_text.cpp machine.cpp nvml.cpp proc.cpp title.cpp
    USES model
    LIBRARIES PkgConfig::libelf ${CMAKE_DL_LIBS})
