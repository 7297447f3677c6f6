find_package(Iconv REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
find_library(LIBCSV csv REQUIRED)
find_path(PROTOZERO_HEADERS protozero/pbf_writer.hpp REQUIRED)

memtide_layer(exchange
    SOURCES
        align.cpp import.cpp import_writer.cpp merge.cpp one_capture.cpp plausibility_checks.cpp series.cpp source.cpp
        steps.cpp
        from/cuda_snapshot.cpp from/log.cpp from/log_events.cpp from/log_lines.cpp from/log_speakers.cpp
        from/massif.cpp from/memory_table.cpp from/mprof.cpp
        from/nvidia_smi.cpp from/printed_statistics.cpp from/process_listing.cpp
        from/readers.cpp from/statistics_table.cpp
        from/tracemalloc_dump.cpp
        reading/calendar.cpp reading/cells.cpp reading/input.cpp reading/labels.cpp reading/log_clock.cpp reading/numbers.cpp
        reading/pickle.cpp reading/stamps.cpp reading/table.cpp reading/time_columns.cpp
        to/csv.cpp to/folded.cpp to/html.cpp to/markdown.cpp to/perfetto.cpp to/pprof.cpp
    USES analysis model secrets store wording
    LIBRARIES ${LIBCSV} Iconv::Iconv nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_include_directories(memtide_exchange SYSTEM PRIVATE ${PROTOZERO_HEADERS})
target_compile_definitions(memtide_exchange PRIVATE MEMTIDE_VERSION="${PROJECT_VERSION}")

# The page is compiled in, so that `memtide` needs no file beside it.
file(READ to/page.html MEMTIDE_PAGE)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS to/page.html)
file(CONFIGURE OUTPUT page/page.html.inc CONTENT "R\"page(@MEMTIDE_PAGE@)page\"\n" @ONLY)
target_include_directories(memtide_exchange PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page)
