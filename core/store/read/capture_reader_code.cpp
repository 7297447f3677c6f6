#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "model/site.hpp"
#include "store/read/capture_reader.hpp"
#include "store/read/element.hpp"
#include "store/tables.hpp"

// The code behind the samples: frames, stacks, source and components.

namespace memtide::store {
namespace {

Frame frame_of(const FrameRow& row, std::span<const std::string> own_packages,
               const std::function<std::string(NameId)>& name) {
    Frame frame{.function = name(row.function),
                .file = name(row.file),
                .line = std::clamp(row.line, 0, 1 << 30),
                .library = name(row.library),
                .language = row.language,
                .origin = row.origin};
    if (frame.origin == Origin::Installed &&
        std::ranges::any_of(own_packages, [&](const std::string& package) { return belongs_to(frame, package); })) {
        frame.origin = Origin::User;
    }
    return frame;
}

}  // namespace

void CaptureReader::treat_as_own(std::span<const std::string> packages) {
    if (packages.empty()) {
        return;
    }
    own_packages_.assign(packages.begin(), packages.end());
    const std::vector<Frame> all = frames();
    for (const std::string& package : packages) {
        if (std::ranges::none_of(all, [&](const Frame& frame) { return belongs_to(frame, package); })) {
            throw Error("no stack in this capture runs through a package or library called '" + package +
                        "': give --own the name that it is imported by");
        }
    }
    std::vector<SiteTraits> traits;
    std::ranges::transform(all, std::back_inserter(traits), site_traits_of);
    const std::vector<StackInfo> infos = stacks();
    std::vector<FrameId> sites(infos.size());
    std::vector<SiteTraits> on_path;
    for_each_path([&](StackId stack, std::span<const FrameId> path) {
        on_path.clear();
        std::ranges::transform(path, std::back_inserter(on_path), [&](FrameId id) { return traits[index_of(id)]; });
        sites[index_of(stack)] = path[choose_site(on_path, infos[index_of(stack)].domain)];
    });
    chosen_sites_ = std::move(sites);
}

FrameId CaptureReader::site_of(StackId stack) const {
    return index_of(stack) < chosen_sites_.size()
               ? chosen_sites_[index_of(stack)]
               : tables().stacks.find(*database_, "WHERE id = ?", stack).value_or(StackRow{}).site;
}

std::vector<StackInfo> CaptureReader::stacks() const {
    std::vector<StackInfo> stacks(id_limit("stacks"));
    const auto frame_limit = static_cast<std::int64_t>(id_limit("frames"));
    const auto add = [&](StackRow& stack) {
        if (std::min(stack.site, stack.owner).value < 1 || std::max(stack.site, stack.owner).value >= frame_limit) {
            database_->fail_damaged("a stack's site is missing");
        }
        element(*database_, stacks, stack.id.value) = {
            chosen_sites_.empty() ? stack.site : element(*database_, chosen_sites_, stack.id.value),
            stack.owner,
            stack.domain,
            stack.importing,
            std::move(stack.heap),
            stack.gpu};
    };
    tables().stacks.for_each(*database_, add, "");
    if (std::ranges::count(stacks, FrameId{}, &StackInfo::site) > 1) {
        database_->fail_damaged("some stacks are missing");
    }
    return stacks;
}

std::vector<FrameKey> CaptureReader::frame_keys() const {
    std::vector<FrameKey> keys(id_limit("frames"));
    for (Query row = database_->query("SELECT id, function, file, line, library FROM frames"); row.next();) {
        element(*database_, keys, row.integer(0)) = {row.get<NameId>(1), row.get<NameId>(2), row.get<int>(3),
                                                     row.get<NameId>(4)};
    }
    return keys;
}

bool CaptureReader::has_name(std::string_view name) const {
    return database_->query("SELECT 1 FROM names WHERE text = ? LIMIT 1", std::string(name)).next();
}

Frame CaptureReader::frame(FrameId id) const {
    const auto row = tables().frames.find(*database_, "WHERE id = ?", id);
    if (!row) {
        database_->fail_damaged("a frame is missing");
    }
    return frame_of(*row, own_packages_, [this](NameId name) {
        Query found = database_->query("SELECT text FROM names WHERE id = ?", name);
        return found.next() ? found.text(0) : "";
    });
}

std::vector<FrameId> CaptureReader::stack_frames(StackId stack) const {
    std::vector<FrameId> frames;
    Query row =
        database_->query("SELECT step.value FROM stack_paths, json_each(frames) AS step WHERE stack = ?", stack);
    while (frames.size() < deepest_stack && row.next()) {
        frames.push_back(row.get<FrameId>(0));
    }
    return frames;
}

std::vector<SourceLine> CaptureReader::source(FrameId frame, int first, int last) const {
    const std::vector<SourceRow> rows = tables().source_lines.read(
        *database_, "WHERE line BETWEEN ? AND ? AND file = (SELECT file FROM frames WHERE id = ?) ORDER BY line", first,
        last, frame);
    return {rows.begin(), rows.end()};
}

std::vector<Frame> CaptureReader::frames() const {
    std::unordered_map<NameId, std::string> names;
    for (Query row = tables().names.select(*database_, ""); row.next();) {
        names[row.get<NameId>(0)] = row.text(1);
    }
    const auto name = [&](NameId id) {
        database_->allow_for_text(names[id].size());
        return names[id];
    };
    std::vector<Frame> frames(id_limit("frames"));
    for (const FrameRow& row : tables().frames.read(*database_, "WHERE id > 0")) {
        element(*database_, frames, row.id.value) = frame_of(row, own_packages_, name);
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
    for (Query row = tables().stack_paths.select(*database_, ""); row.next();) {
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
    return tables().histograms.read(*database_, "WHERE stack = ? AND bucket BETWEEN 0 AND 62", stack);
}

std::vector<Component> CaptureReader::components() const {
    return tables().components.read(*database_, "ORDER BY name");
}

}  // namespace memtide::store
