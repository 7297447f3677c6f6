# What the tests record. Optimised and without frame pointers, as real programs are, and never with a sanitizer.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# The tests compare absolute source paths, which ccache would make relative.
set(CMAKE_CXX_COMPILER_LAUNCHER "")
add_compile_options(-O2 -g -D_GNU_SOURCE)
link_libraries(memtide_warnings Threads::Threads ${CMAKE_DL_LIBS})

foreach(name IN ITEMS busy.c every_hook.c filtered.c habits.c hostile.c known_sizes.c mass_free.c plugin_storm.c starts.c
        waits.c cpp_leak.cpp native_holders.cpp)
    cmake_path(GET name STEM target)
    add_executable(${target} ${name})
endforeach()

add_library(plugin MODULE plugin.c)
set_target_properties(plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
set_target_properties(busy habits PROPERTIES BUILD_RPATH $ORIGIN/plugins ENABLE_EXPORTS ON)
target_compile_options(habits PRIVATE -fopenmp)
target_link_options(habits PRIVATE -fopenmp)

add_executable(cpp_leak_static cpp_leak.cpp)
target_link_options(cpp_leak_static PRIVATE -static)

add_executable(filtered_static filtered.c)
target_link_options(filtered_static PRIVATE -static)

add_executable(sleep_32 sleep_32.c)
set_property(TARGET sleep_32 PROPERTY LINK_LIBRARIES memtide_warnings)
target_compile_options(sleep_32 PRIVATE -m32 -fno-pie)
target_link_options(sleep_32 PRIVATE -m32 -nostdlib -static -no-pie)

add_executable(load_python load_python.c)

add_executable(own_allocator own_allocator.c)
target_include_directories(own_allocator PRIVATE ${PROJECT_SOURCE_DIR}/resources/include)

add_library(native_calls MODULE native_calls.c)
add_library(native_faults MODULE native_faults.c)
add_library(remote_disk MODULE remote_disk.c)
add_library(slow_realloc MODULE slow_realloc.c)
add_library(stalling_calloc MODULE stalling_calloc.c)
add_library(strict_allocator MODULE strict_allocator.c)

add_library(nvml-stand-in SHARED nvml_stand_in.cpp)
target_include_directories(nvml-stand-in PRIVATE ${PROJECT_SOURCE_DIR}/core)
set_target_properties(nvml-stand-in PROPERTIES
    OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/nvml)
