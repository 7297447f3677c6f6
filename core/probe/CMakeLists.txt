memtide_check_includes(probe wire cpython)

add_library(memtide_probe_options INTERFACE)
target_link_libraries(memtide_probe_options INTERFACE memtide_warnings)
target_include_directories(memtide_probe_options INTERFACE ${PROJECT_SOURCE_DIR}/core)
# Always optimised: the hooks rely on tail calls, and unoptimised standard headers call into libstdc++.
target_compile_options(memtide_probe_options INTERFACE
    -O2 -fPIC -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility=hidden -ftls-model=initial-exec
    -fasynchronous-unwind-tables -fno-plt -U_GLIBCXX_ASSERTIONS)

add_library(memtide_unwinder OBJECT eh_frame.cpp loader_list.cpp module.cpp unwinder.cpp)
target_link_libraries(memtide_unwinder PRIVATE memtide_probe_options)

add_library(memtide_probe_objects OBJECT
    channel.cpp events.cpp hooks_malloc.cpp hooks_mmap.cpp hooks_python.cpp interpreter.cpp pools.cpp
    python_frames.cpp real_functions.cpp sampled_blocks.cpp sampler.cpp session.cpp stack_capture.cpp)
target_link_libraries(memtide_probe_objects PRIVATE memtide_probe_options)

function(memtide_probe name)
    add_library(${name} MODULE ${ARGN})
    target_link_libraries(${name} PRIVATE memtide_probe_options memtide_probe_objects memtide_unwinder)
    # Naming the libraries makes any use of libstdc++ or libm a link error.
    target_link_options(${name} PRIVATE
        -nodefaultlibs LINKER:-z,defs,-z,now,-z,nodelete,--as-needed,--entry=memtide_enter
        LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
    target_link_libraries(${name} PRIVATE c gcc)
    set_target_properties(${name} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/memtide
        LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endfunction()

foreach(part IN ITEMS preloaded hooks_new)
    add_library(memtide_probe_${part} OBJECT ${part}.cpp)
    target_link_libraries(memtide_probe_${part} PRIVATE memtide_probe_options)
endforeach()

memtide_probe(memtide-probe $<TARGET_OBJECTS:memtide_probe_preloaded>)
# For jobs under jemalloc, tcmalloc or mimalloc, whose operator new does not call malloc.
memtide_probe(memtide-probe-new $<TARGET_OBJECTS:memtide_probe_preloaded> $<TARGET_OBJECTS:memtide_probe_hooks_new>)
# Loaded last, it would otherwise bind its own calls of the hooks to libc.
memtide_probe(memtide-probe-inject got_patcher.cpp injected.cpp $<TARGET_OBJECTS:memtide_probe_hooks_new>)
target_link_options(memtide-probe-inject PRIVATE LINKER:-Bsymbolic)
