find_package(Qt6 REQUIRED COMPONENTS Test)
find_program(XVFB_RUN xvfb-run REQUIRED)

# It has to lie beside memtide, as the window does.
add_executable(window-tests main.cpp driver.cpp capture_test.cpp compare_test.cpp files_test.cpp jobs_test.cpp
    live_test.cpp tasks_test.cpp)
set_target_properties(window-tests PROPERTIES AUTOMOC ON)
target_include_directories(window-tests PRIVATE ..)
target_link_libraries(window-tests PRIVATE memtide_ui Qt6::Test)
add_dependencies(window-tests memtide nvml-stand-in)

foreach(use capture compare files jobs live tasks)
    add_test(NAME window.${use} COMMAND ${XVFB_RUN} -a -s "-screen 0 1400x900x24" $<TARGET_FILE:window-tests> ${use})
    set_property(TEST window.${use} PROPERTY TIMEOUT 900)
    set_property(TEST window.${use} PROPERTY ENVIRONMENT
        PYTHON=${MEMTIDE_PYTHON}
        TESTS=${PROJECT_SOURCE_DIR}/tests
        DEMO=${PROJECT_SOURCE_DIR}/resources/demo/image_service.py
        ENVIRONMENTS=${MEMTIDE_TEST_ENVIRONMENTS}
        NVML_FOLDER=$<TARGET_FILE_DIR:nvml-stand-in>
        QT_QPA_PLATFORM=xcb
        # Qt and fontconfig keep their caches to the end.
        ASAN_OPTIONS=detect_leaks=0)
    # Two xvfb-runs at once can pick the same display.
    set_property(TEST window.${use} PROPERTY RUN_SERIAL ON)
endforeach()

add_executable(ui-unit-tests models_test.cpp overview_test.cpp viewport_test.cpp)
target_include_directories(ui-unit-tests PRIVATE ..)
target_link_libraries(ui-unit-tests PRIVATE memtide_ui Qt6::Test GTest::gmock_main)
memtide_compile_by_folder(ui-unit-tests)
gtest_discover_tests(ui-unit-tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
