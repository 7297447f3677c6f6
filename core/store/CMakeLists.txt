find_package(SQLite3 3.38 REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

memtide_layer(store
    SOURCES
        capture_file.cpp capture_merger.cpp capture_merger_series.cpp capture_merger_stacks.cpp
        capture_reader.cpp capture_reader_code.cpp capture_reader_evidence.cpp
        capture_reader_holders.cpp capture_writer.cpp capture_writer_holders.cpp
        schema.cpp schema_check.cpp series_reader.cpp series_writer.cpp snapshot_writer.cpp sqlite.cpp stack_writer.cpp
        thinning.cpp track_codec.cpp track_reader.cpp track_writer.cpp
    USES model
    LIBRARIES SQLite::SQLite3 PkgConfig::zstd)
