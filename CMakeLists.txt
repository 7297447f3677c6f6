cmake_minimum_required(VERSION 3.25)
project(memtide VERSION 0.1.0 LANGUAGES C CXX)

option(MEMTIDE_GUI "Build memtide-gui (needs Qt 6 and QCustomPlot)" ON)
option(MEMTIDE_TESTS "Build the tests and benchmarks" OFF)
option(MEMTIDE_UNITY "Compile each folder as one unit: faster from scratch, slower after a small change" ON)
option(MEMTIDE_WERROR "Treat compiler warnings as errors" OFF)
set(MEMTIDE_SANITIZERS "" CACHE STRING "Sanitizers for all but the probe and its targets, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Targets.cmake)

find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(core)
if(MEMTIDE_GUI)
    find_package(Qt6 6.4 REQUIRED COMPONENTS PrintSupport Svg Widgets)
    find_package(QCustomPlotQt6 REQUIRED)
    add_subdirectory(ui)
endif()
add_subdirectory(app)
add_subdirectory(installer)

if(MEMTIDE_TESTS)
    enable_testing()
    add_subdirectory(tests)
elseif(MEMTIDE_TOOLCHAIN)
    # For trying the tarball on an old glibc.
    add_subdirectory(tests/programs EXCLUDE_FROM_ALL)
endif()
