#include <charconv>
#include <unordered_map>

#include "store/capture_reader.hpp"
#include "store/element.hpp"

// The code behind the samples, in bulk: frames, stacks, source and components.

namespace memtide::store {

std::vector<Frame> CaptureReader::frames() const {
    std::unordered_map<NameId, std::string> names;
    for (Query row = database_->query("SELECT id, text FROM names"); row.next();) {
        names[row.get<NameId>(0)] = row.text(1);
    }
    const auto name = [&](NameId id) {
        database_->allow_for_text(names[id].size());
        return names[id];
    };
    std::vector<Frame> frames(id_limit("frames"));
    for (Query row =
             database_->query("SELECT id, function, file, line, library, language, origin FROM frames WHERE id > 0");
         row.next();) {
        element(*database_, frames, row.integer(0)) = {.function = name(row.get<NameId>(1)),
                                                       .file = name(row.get<NameId>(2)),
                                                       .line = std::clamp(row.get<int>(3), 0, 1 << 30),
                                                       .library = name(row.get<NameId>(4)),
                                                       .language = row.code(5, Language::Python),
                                                       .origin = row.code(6, Origin::Generated)};
    }
    return frames;
}

std::vector<std::string> CaptureReader::frame_sources() const {
    std::vector<std::string> sources(id_limit("frames"));
    for (Query row = database_->query("SELECT id, text FROM frames JOIN source_lines USING (file, line) WHERE id > 0");
         row.next();) {
        element(*database_, sources, row.integer(0)) = row.text(1);
    }
    return sources;
}

void CaptureReader::for_each_path(const std::function<void(StackId, std::span<const FrameId>)>& visit) const {
    const auto stack_limit = static_cast<std::int64_t>(id_limit("stacks"));
    const auto frame_limit = static_cast<std::int64_t>(id_limit("frames"));
    std::vector<FrameId> path;
    for (Query row = database_->query("SELECT stack, frames FROM stack_paths"); row.next();) {
        // json_each takes ten times as long over two million frames.
        const BlobView text = row.blob(1);
        const auto* next = reinterpret_cast<const char*>(text.data());
        const char* const end = next + text.size();
        for (path.clear(); next != end && path.size() < deepest_stack;) {
            FrameId frame;
            const auto [rest, failure] = std::from_chars(next, end, frame.value);
            next = std::max(rest, next + 1);
            if (failure == std::errc{} && frame.value > 0 && frame.value < frame_limit) {
                path.push_back(frame);
            } else if (failure != std::errc::invalid_argument) {
                database_->fail_damaged("a frame is missing");
            }
        }
        if (path.empty() || row.integer(0) < 1 || row.integer(0) >= stack_limit) {
            database_->fail_damaged("a stack is missing");
        }
        visit(row.get<StackId>(0), path);
    }
}

std::vector<HistogramBucket> CaptureReader::histograms(StackId stack) const {
    std::vector<HistogramBucket> buckets;
    for (Query row = database_->query(
             "SELECT kind, bucket, blocks FROM histograms WHERE stack = ? AND bucket BETWEEN 0 AND 62", stack);
         row.next();) {
        buckets.push_back({stack, row.code(0, HistogramKind::Lifetime), row.get<int>(1), row.integer(2)});
    }
    return buckets;
}

std::vector<Component> CaptureReader::components() const {
    std::vector<Component> components;
    for (Query row = database_->query("SELECT name, version FROM components ORDER BY name"); row.next();) {
        components.push_back({row.text(0), row.text(1)});
    }
    return components;
}

}  // namespace memtide::store
