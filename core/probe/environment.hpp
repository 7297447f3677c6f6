#pragma once

#include <cstddef>

// A job must see LD_PRELOAD, ASAN_OPTIONS and PYTHONPATH as it would without memtide: scripts test whether they are
// set, and build on their values. So each image takes memtide's part out of the first two as it starts, and puts it
// back for each program that it runs. The third is never changed, and only Python's own reading of it is answered.

namespace memtide::probe {

/// Call first of all in a preloaded library. False if the job has added a seccomp filter.
bool adopt_environment(char** environment);

/// Null if it is not set.
const char* find_variable(char* const* environment, const char* name);

/// Whether a program that is run with this environment should get the library, and could load it.
bool passes_library_on(char* const* environment);

/// An environment with memtide's part put back, in memory of the caller's.
std::size_t size_with_library(char* const* environment);
char** with_library(char* const* environment, void* room);

/// A command for sh that runs `command` with memtide's part put back. Returns its size, and writes it unless `room` is
/// null.
std::size_t command_with_library(const char* command, char* room);

}  // namespace memtide::probe
