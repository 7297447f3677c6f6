memtide_check_includes(probe wire cpython)

add_library(memtide_probe_options INTERFACE)
target_link_libraries(memtide_probe_options INTERFACE memtide_warnings)
target_include_directories(memtide_probe_options INTERFACE ${PROJECT_SOURCE_DIR}/core)
# Always optimised: the hooks rely on tail calls, and unoptimised standard headers call into libstdc++.
target_compile_options(memtide_probe_options INTERFACE
    -O2 -fPIC -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility=hidden -ftls-model=initial-exec
    -fasynchronous-unwind-tables -fno-plt -U_GLIBCXX_ASSERTIONS)

function(memtide_probe_part name)
    add_library(${name} OBJECT ${ARGN})
    target_link_libraries(${name} PRIVATE memtide_probe_options)
endfunction()

memtide_probe_part(memtide_modules unwind/loader_list.cpp unwind/module.cpp system_calls.cpp)
memtide_probe_part(memtide_unwinder unwind/eh_frame.cpp unwind/unwinder.cpp)
memtide_probe_part(memtide_probe_filters hooks/filters.cpp next_definition.cpp)
memtide_probe_part(memtide_probe_environment environment.cpp hooks/exec.cpp)
memtide_probe_part(memtide_probe_sampling
    channel.cpp events.cpp gpu_events.cpp pools.cpp real_functions.cpp sampled_blocks.cpp sampler.cpp session.cpp
    slots.cpp stack_capture.cpp watched_blocks.cpp
    hooks/arrow.cpp hooks/malloc.cpp hooks/mmap.cpp hooks/python.cpp hooks/registered.cpp hooks/torch.cpp
    python/interpreter.cpp python/python_frames.cpp)
memtide_probe_part(memtide_probe_preloaded preloaded.cpp)
memtide_probe_part(memtide_probe_new hooks/new.cpp)

# A library that is loaded into jobs.
function(memtide_job_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PARTS")
    add_library(${name} MODULE ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE memtide_probe_options memtide_modules memtide_probe_filters ${arg_PARTS})
    # Naming the libraries makes any use of libstdc++ or libm a link error.
    target_link_options(${name} PRIVATE
        -nodefaultlibs LINKER:-z,defs,-z,now,-z,nodelete,--as-needed
        LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
    target_link_libraries(${name} PRIVATE c gcc)
    set_target_properties(${name} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/memtide
        LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endfunction()

function(memtide_probe name)
    memtide_job_library(${name} ${ARGN} memtide_probe_sampling memtide_unwinder)
    target_link_options(${name} PRIVATE LINKER:--entry=memtide_enter)
endfunction()

memtide_probe(memtide-probe PARTS memtide_probe_environment memtide_probe_preloaded)
# For jobs under jemalloc, tcmalloc or mimalloc, whose operator new does not call malloc.
memtide_probe(memtide-probe-new PARTS memtide_probe_environment memtide_probe_preloaded memtide_probe_new)
# Loaded last, it would otherwise bind its own calls of the hooks to libc.
memtide_probe(memtide-probe-inject SOURCES got_patcher.cpp injected.cpp reused_addresses.cpp PARTS memtide_probe_new)
target_link_options(memtide-probe-inject PRIVATE LINKER:-Bsymbolic)
memtide_job_library(memtide-environment SOURCES environment_only.cpp PARTS memtide_probe_environment)
