#pragma once

#include "exchange/source.hpp"

namespace memtide::exchange {

/// Files that have been read, checked and put on one clock, which starts at zero.
struct Imported {
    RunInfo run;
    std::vector<Source> sources;
    Code code;
    std::vector<std::string> notices;
    std::size_t file_count = 0;
};

/// Each path is a file, or a folder of them. Throws an Error that names the file, the line and the cause.
Imported read_imports(std::span<const std::filesystem::path> paths, const ImportOptions& options = {});

/// What read_imports does once the files have been read.
void assemble(Imported& imported, const ImportOptions& options);

/// `capture` must be missing or empty.
void write_capture(const Imported& imported, const std::filesystem::path& capture, const std::stop_token& stop = {});

}  // namespace memtide::exchange
