find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

memtide_check_includes(cli analysis model record store)
add_executable(memtide
    attach.cpp main.cpp mark.cpp open.cpp recording.cpp report.cpp report_json.cpp report_text.cpp run.cpp)
target_include_directories(memtide PRIVATE ${PROJECT_SOURCE_DIR}/app)
target_link_libraries(memtide PRIVATE
    memtide_analysis memtide_record CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
add_dependencies(memtide memtide-probe memtide-probe-new)

foreach(file IN ITEMS __init__.py py.typed)
    configure_file(${PROJECT_SOURCE_DIR}/resources/python/memtide/${file}
        ${PROJECT_BINARY_DIR}/lib/memtide/python/memtide/${file} COPYONLY)
endforeach()
