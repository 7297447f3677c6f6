# Compiled in every build, so that they stay in step with the code. Only the fuzz preset links and runs them.
add_library(fuzz-ring-objects OBJECT ring_fuzzer.cpp)
target_link_libraries(fuzz-ring-objects PUBLIC memtide_system memtide_wire fmt::fmt)

add_library(fuzz-capture-objects OBJECT capture_fuzzer.cpp)
target_include_directories(fuzz-capture-objects PRIVATE ..)
target_compile_definitions(fuzz-capture-objects PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
target_link_libraries(fuzz-capture-objects PUBLIC memtide_analysis)

if(NOT MEMTIDE_SANITIZERS MATCHES "fuzzer")
    return()
endif()

function(memtide_fuzzer name runs longest)
    add_executable(fuzz-${name})
    target_link_libraries(fuzz-${name} PRIVATE fuzz-${name}-objects)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    add_test(NAME fuzz.${name} COMMAND fuzz-${name}
        -seed=1 -runs=${runs} -max_len=${longest} -len_control=0 -timeout=60 -malloc_limit_mb=256 -verbosity=0)
endfunction()
memtide_fuzzer(ring 20000 2000)
# The rest of that layer would take minutes to compile.
file(GLOB stacks ${PROJECT_SOURCE_DIR}/core/record/stacks/*.cpp)
target_sources(fuzz-ring PRIVATE
    ${stacks} ${PROJECT_SOURCE_DIR}/core/record/abstract_socket.cpp ${PROJECT_SOURCE_DIR}/core/record/ledger/region_map.cpp)
memtide_fuzzer(capture 600 60)

# ThreadSanitizer cannot share a program with the others, so this takes no target that has them.
add_executable(ring-tsan ../wire/ring_test.cpp ${PROJECT_SOURCE_DIR}/core/wire/ring_reader.cpp)
target_include_directories(ring-tsan PRIVATE ${PROJECT_SOURCE_DIR}/core)
target_compile_options(ring-tsan PRIVATE -fsanitize=thread)
target_link_options(ring-tsan PRIVATE -fsanitize=thread)
target_link_libraries(ring-tsan PRIVATE GTest::gmock_main)
add_test(NAME fuzz.ring-tsan COMMAND ring-tsan)

add_custom_target(fuzzers DEPENDS fuzz-ring fuzz-capture ring-tsan)
