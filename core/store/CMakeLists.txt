find_package(SQLite3 3.38 REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

memtide_layer(store
    SOURCES
        schema.cpp sqlite.cpp table.cpp tables.cpp track_codec.cpp
        merge/capture_merger.cpp merge/capture_merger_series.cpp merge/capture_merger_stacks.cpp
        read/capture_file.cpp read/capture_reader.cpp read/capture_reader_code.cpp read/capture_reader_evidence.cpp
        read/capture_reader_gpus.cpp read/capture_reader_holders.cpp read/schema_check.cpp read/series_reader.cpp
        read/track_reader.cpp
        write/capture_copy.cpp write/capture_writer.cpp write/capture_writer_holders.cpp write/life_writer.cpp
        write/series_writer.cpp write/snapshot_writer.cpp write/stack_writer.cpp write/thinning.cpp write/track_writer.cpp
    USES model
    LIBRARIES SQLite::SQLite3 PkgConfig::zstd)
