find_package(Qt6 REQUIRED COMPONENTS Test)
find_program(XVFB_RUN xvfb-run REQUIRED)

add_executable(window-tests window_test.cpp)
set_target_properties(window-tests PROPERTIES AUTOMOC ON)
target_include_directories(window-tests PRIVATE ..)
target_link_libraries(window-tests PRIVATE memtide_ui Qt6::Test)
add_dependencies(window-tests memtide nvml-stand-in)

add_test(NAME window COMMAND ${XVFB_RUN} -a -s "-screen 0 1400x900x24" $<TARGET_FILE:window-tests>)
set_property(TEST window PROPERTY TIMEOUT 600)
set_property(TEST window PROPERTY ENVIRONMENT
    MEMTIDE=$<TARGET_FILE:memtide>
    PYTHON=${MEMTIDE_PYTHON}
    DEMO=${PROJECT_SOURCE_DIR}/resources/demo/image_service.py
    NVML_FOLDER=$<TARGET_FILE_DIR:nvml-stand-in>
    QT_QPA_PLATFORM=xcb
    # Qt and fontconfig keep their caches to the end.
    ASAN_OPTIONS=detect_leaks=0)
# Two xvfb-runs at once can pick the same display.
set_property(TEST window PROPERTY RUN_SERIAL ON)
