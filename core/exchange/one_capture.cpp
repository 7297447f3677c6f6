#include "exchange/one_capture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "exchange/import.hpp"
#include "exchange/merge.hpp"
#include "store/read/capture_file.hpp"

namespace memtide::exchange {

namespace fs = std::filesystem;

bool are_captures(std::span<const fs::path> paths) {
    return std::ranges::all_of(paths, store::may_be_capture);
}

OneCapture::OneCapture(std::span<const fs::path> paths, const std::stop_token& stop) : path_(paths.front()) {
    const bool captures = are_captures(paths);
    if (captures && paths.size() == 1) {
        return;
    }
    const auto imported = captures ? std::nullopt : std::optional(read_imports(paths, {.stop = stop}));
    std::error_code failure;
    std::random_device random;
    const fs::path folder = fs::temp_directory_path(failure) / fmt::format("memtide-{:08x}{:08x}", random(), random());
    if (failure || !fs::create_directory(folder, failure)) {
        throw Error(fmt::format("cannot make a temporary folder ({}): set TMPDIR", failure.message()));
    }
    folder_ = folder;
    fs::permissions(folder_, fs::perms::owner_all, failure);
    path_ = folder_ / (captures ? "merged.memtide" : "imported.memtide");
    try {
        imported ? write_capture(*imported, path_, stop) : merge_captures(paths, path_, stop);
    } catch (...) {
        remove();
        throw;
    }
}

OneCapture::~OneCapture() {
    remove();
}

void OneCapture::remove() noexcept {
    if (std::error_code ignored; is_temporary()) {
        fs::remove_all(folder_, ignored);
    }
}

}  // namespace memtide::exchange
