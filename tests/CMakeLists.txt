find_package(GTest REQUIRED)
find_program(MEMTIDE_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python with pytest, which runs the end-to-end tests")
pkg_check_modules(libunwind REQUIRED IMPORTED_TARGET libunwind)
include(GoogleTest)

set(MEMTIDE_TEST_ENVIRONMENTS "" CACHE PATH
    "The conda-forge environments that .ci/environments makes. If set, every one of them is tested and must be there.")

add_subdirectory(programs)

add_executable(unit-tests
    analysis/compare_test.cpp analysis/holders_test.cpp analysis/ledger_test.cpp analysis/loops_test.cpp
    analysis/process_groups_test.cpp analysis/site_trends_test.cpp analysis/sites_test.cpp
    analysis/steady_range_test.cpp analysis/suppressions_test.cpp analysis/timeline_test.cpp analysis/trend_test.cpp
    model/command_line_test.cpp model/text_test.cpp
    probe/sampling_math_test.cpp
    pyheap/variables_test.cpp
    record/accounts_test.cpp record/census_schedule_test.cpp record/heap_model_test.cpp record/loops_test.cpp
    record/machine_sampler_test.cpp record/segment_book_test.cpp
    record/progress_test.cpp record/python_source_test.cpp record/symbols_test.cpp record/untouched_estimate_test.cpp
    store/capture_file_test.cpp store/lives_test.cpp store/series_test.cpp store/snapshots_test.cpp
    system/address_space_test.cpp system/drm_test.cpp system/machine_test.cpp system/nvml_test.cpp
    system/proc_test.cpp system/traced_thread_test.cpp
    wire/ring_test.cpp
    wording/remedies_test.cpp)
target_include_directories(unit-tests PRIVATE .)
target_compile_definitions(unit-tests PRIVATE NVML_STAND_IN="$<TARGET_FILE:nvml-stand-in>"
    PYTHON="${MEMTIDE_PYTHON}" ENVIRONMENTS="${MEMTIDE_TEST_ENVIRONMENTS}")
target_link_libraries(unit-tests PRIVATE memtide_wording memtide_record GTest::gmock_main)
memtide_compile_by_folder(unit-tests)
add_dependencies(unit-tests nvml-stand-in)
gtest_discover_tests(unit-tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

# On its own and without sanitizers, which would put their own frames and unwinder in the way.
add_executable(unwinder-tests probe/unwinder_test.cpp)
target_include_directories(unwinder-tests PRIVATE ${PROJECT_SOURCE_DIR}/core)
target_compile_options(unwinder-tests PRIVATE -O2)
target_link_libraries(unwinder-tests PRIVATE memtide_warnings memtide_modules memtide_unwinder PkgConfig::libunwind GTest::gmock_main)
gtest_discover_tests(unwinder-tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

add_subdirectory(cpython)
add_subdirectory(e2e)
add_subdirectory(fuzz)
add_subdirectory(probe)

if(MEMTIDE_TEST_ENVIRONMENTS)
    add_executable(nvml-abi-test system/nvml_abi_test.cpp)
    target_include_directories(nvml-abi-test SYSTEM PRIVATE ${MEMTIDE_TEST_ENVIRONMENTS}/tools/targets/x86_64-linux/include)
    target_link_libraries(nvml-abi-test PRIVATE memtide_system)
    add_test(NAME nvml-abi COMMAND nvml-abi-test)
endif()

if(MEMTIDE_GUI)
    add_subdirectory(ui)
endif()

add_subdirectory(bench)
