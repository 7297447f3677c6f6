#pragma once

#include "analysis/compare/code_match.hpp"
#include "store/read/capture_reader.hpp"

namespace memtide::analysis {

/// One place where a file of the user's differs, with a few unchanged lines around it.
struct SourceChange {
    struct Line {
        enum class Kind { Same, Removed, Added };

        Kind kind = Kind::Same;
        /// In the earlier file if it was removed, and otherwise in the later.
        SourceLine source;
    };

    std::string file;
    std::vector<Line> lines;
};

/// `frames` and `keys` are indexed by frame id.
struct MatchedCode {
    const store::CaptureReader& capture;
    std::span<const Frame> frames;
    std::span<const CodeKey> keys;
};

/// A capture holds only the lines near its frames, so an edit elsewhere is not seen.
std::vector<SourceChange> source_changes(const MatchedCode& before, const MatchedCode& after);

}  // namespace memtide::analysis
