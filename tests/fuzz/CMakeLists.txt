# Compiled in every build, so that they stay in step with the code. Only the fuzz preset links and runs them.
add_library(fuzz-ring-objects OBJECT ring_fuzzer.cpp)
target_link_libraries(fuzz-ring-objects PUBLIC memtide_system memtide_wire fmt::fmt)

add_library(fuzz-capture-objects OBJECT capture_fuzzer.cpp)
target_include_directories(fuzz-capture-objects PRIVATE ..)
target_compile_definitions(fuzz-capture-objects PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
target_link_libraries(fuzz-capture-objects PUBLIC memtide_exchange)

add_library(fuzz-import-objects OBJECT import_fuzzer.cpp)
target_include_directories(fuzz-import-objects PRIVATE ..)
target_link_libraries(fuzz-import-objects PUBLIC memtide_exchange)

if(NOT MEMTIDE_SANITIZERS MATCHES "fuzzer")
    return()
endif()

foreach(name IN ITEMS ring capture import)
    add_executable(fuzz-${name})
    target_link_libraries(fuzz-${name} PRIVATE fuzz-${name}-objects)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
endforeach()

function(memtide_fuzz test fuzzer runs longest)
    add_test(NAME fuzz.${test} COMMAND fuzz-${fuzzer}
        -seed=1 -runs=${runs} -max_len=${longest} -len_control=0 -timeout=60 -malloc_limit_mb=256 -verbosity=0 ${ARGN})
endfunction()
memtide_fuzz(ring ring 20000 2000)
# The rest of that layer would take minutes to compile.
file(GLOB stacks ${PROJECT_SOURCE_DIR}/core/record/stacks/*.cpp)
target_sources(fuzz-ring PRIVATE
    ${stacks} ${PROJECT_SOURCE_DIR}/core/record/abstract_socket.cpp ${PROJECT_SOURCE_DIR}/core/record/ledger/region_map.cpp
    ${PROJECT_SOURCE_DIR}/core/record/gpu/gpu_history.cpp ${PROJECT_SOURCE_DIR}/core/record/gpu/gpu_model.cpp)
memtide_fuzz(capture capture 600 60)

set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
add_test(NAME fuzz.seeds COMMAND ${MEMTIDE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/import_seeds.py ${seeds})
set_property(TEST fuzz.seeds PROPERTY FIXTURES_SETUP seeds)
foreach(format IN ITEMS tracemalloc cuda statistics printed log mprof table nvidia massif listing)
    # Most changes to a pickle end it at once.
    set(runs 3000)
    if(format MATCHES "tracemalloc|cuda")
        set(runs 30000)
    endif()
    memtide_fuzz(import-${format} import ${runs} 1500 ${seeds}/${format})
    set_property(TEST fuzz.import-${format} PROPERTY FIXTURES_REQUIRED seeds)
endforeach()

# ThreadSanitizer cannot share a program with the others, so this takes no target that has them.
add_executable(ring-tsan ../wire/ring_test.cpp ${PROJECT_SOURCE_DIR}/core/wire/ring_reader.cpp)
target_include_directories(ring-tsan PRIVATE ${PROJECT_SOURCE_DIR}/core)
target_compile_options(ring-tsan PRIVATE -fsanitize=thread)
target_link_options(ring-tsan PRIVATE -fsanitize=thread)
target_link_libraries(ring-tsan PRIVATE GTest::gmock_main)
add_test(NAME fuzz.ring-tsan COMMAND ring-tsan)

add_custom_target(fuzzers DEPENDS fuzz-ring fuzz-capture fuzz-import ring-tsan)
