add_executable(loader-list-tests loader_list_test.cpp)
target_include_directories(loader-list-tests PRIVATE .. ${PROJECT_SOURCE_DIR}/core)
target_compile_definitions(loader-list-tests PRIVATE
    FIRST_LIBRARY="$<TARGET_FILE:plugin>" SECOND_LIBRARY="$<TARGET_FILE:native_calls>")
target_link_libraries(loader-list-tests PRIVATE memtide_warnings memtide_modules GTest::gmock_main)
add_dependencies(loader-list-tests native_calls plugin)
gtest_discover_tests(loader-list-tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
