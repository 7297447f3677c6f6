find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

memtide_check_includes(cli analysis common exchange files model record secrets store system wording)
add_executable(memtide
    attach.cpp check.cpp commands.cpp compare.cpp compare_json.cpp compare_text.cpp control.cpp export.cpp import.cpp
    json.cpp main.cpp mark.cpp merge.cpp open.cpp outline_lines.cpp output.cpp ps.cpp recording.cpp report.cpp report_json.cpp
    report_text.cpp run.cpp saving.cpp top.cpp variable_lines.cpp
    watch/metrics.cpp watch/warnings.cpp watch/watch.cpp)
target_link_libraries(memtide PRIVATE
    memtide_app memtide_exchange memtide_record CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
memtide_compile_by_folder(memtide)
# CLI11 takes as long as all the rest, so the two are compiled side by side.
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(memtide memtide-environment memtide-probe memtide-probe-inject memtide-probe-new)

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB module RELATIVE ${resources} CONFIGURE_DEPENDS ${resources}/python/memtide/*.py)
foreach(file IN LISTS module ITEMS python/memtide/py.typed demo/image_service.py)
    configure_file(${resources}/${file} ${PROJECT_BINARY_DIR}/lib/memtide/${file} COPYONLY)
endforeach()
