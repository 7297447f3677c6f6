add_executable(bench-capture-format capture_format.cpp generated_run.cpp)
target_include_directories(bench-capture-format PRIVATE ..)
target_link_libraries(bench-capture-format PRIVATE memtide_wording fmt::fmt)

if(MEMTIDE_GUI)
    find_package(Qt6 REQUIRED COMPONENTS Test)
    add_executable(bench-window window.cpp)
    target_link_libraries(bench-window PRIVATE memtide_ui Qt6::Test fmt::fmt)
endif()
