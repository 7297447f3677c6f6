#pragma once

#include <map>
#include <memory>

#include "model/holder.hpp"
#include "record/census/python_source.hpp"
#include "record/symbols/source_files.hpp"

namespace memtide::record {

/// The Python source that one process runs: its files as they were when it started, and the cells of its notebook.
class UsersSource {
public:
    /// `program_started` counts from 1970.
    UsersSource(std::shared_ptr<SourceFiles> files, Time program_started)
        : files_(std::move(files)), program_started_(program_started) {}

    void add(const NotebookCell& cell);

    Time program_started() const { return program_started_; }
    /// The latest first.
    std::vector<std::string> cells() const;
    /// Nothing if the file cannot be read, has changed, or does not have the word.
    std::optional<PythonSource> read_if_it_has(const std::string& file, std::string_view word);

private:
    std::shared_ptr<SourceFiles> files_;
    Time program_started_;
    std::vector<NotebookCell> cells_;
};

}  // namespace memtide::record
