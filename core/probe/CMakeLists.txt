memtide_check_includes(probe wire cpython)

add_library(memtide_probe_options INTERFACE)
target_link_libraries(memtide_probe_options INTERFACE memtide_warnings)
target_include_directories(memtide_probe_options INTERFACE ${PROJECT_SOURCE_DIR}/core)
# Always optimised: the hooks rely on tail calls, and unoptimised standard headers call into libstdc++.
target_compile_options(memtide_probe_options INTERFACE
    -O2 -fPIC -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility=hidden -ftls-model=initial-exec
    -fasynchronous-unwind-tables -fno-plt -U_GLIBCXX_ASSERTIONS)

add_library(memtide_unwinder OBJECT eh_frame.cpp module.cpp unwinder.cpp)
target_link_libraries(memtide_unwinder PRIVATE memtide_probe_options)

add_library(memtide_probe_objects OBJECT
    channel.cpp events.cpp hooks_malloc.cpp hooks_mmap.cpp hooks_python.cpp interpreter.cpp pools.cpp
    python_frames.cpp real_functions.cpp sampled_blocks.cpp sampler.cpp stack_capture.cpp startup.cpp)
target_link_libraries(memtide_probe_objects PRIVATE memtide_probe_options)

function(memtide_probe name)
    add_library(${name} MODULE ${ARGN})
    target_link_libraries(${name} PRIVATE memtide_probe_options memtide_probe_objects memtide_unwinder)
    # Naming the libraries makes any use of libstdc++ or libm a link error.
    target_link_options(${name} PRIVATE
        -nodefaultlibs LINKER:-z,defs,-z,now,-z,nodelete,--as-needed
        LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
    target_link_libraries(${name} PRIVATE c gcc)
    set_target_properties(${name} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/memtide
        LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endfunction()

memtide_probe(memtide-probe)
# For jobs under jemalloc, tcmalloc or mimalloc, whose operator new does not call malloc.
memtide_probe(memtide-probe-new hooks_new.cpp)
