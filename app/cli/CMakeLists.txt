find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

memtide_check_includes(cli analysis model record store)
add_executable(memtide
    attach.cpp commands.cpp compare.cpp compare_json.cpp compare_text.cpp control.cpp json.cpp main.cpp mark.cpp
    open.cpp ps.cpp recording.cpp report.cpp report_json.cpp report_text.cpp run.cpp)
target_include_directories(memtide PRIVATE ${PROJECT_SOURCE_DIR}/app)
target_link_libraries(memtide PRIVATE
    memtide_analysis memtide_record CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
add_dependencies(memtide memtide-probe memtide-probe-inject memtide-probe-new)

foreach(file IN ITEMS python/memtide/__init__.py python/memtide/py.typed demo/image_service.py)
    configure_file(${PROJECT_SOURCE_DIR}/resources/${file} ${PROJECT_BINARY_DIR}/lib/memtide/${file} COPYONLY)
endforeach()
