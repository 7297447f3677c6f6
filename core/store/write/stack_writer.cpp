#include "store/write/stack_writer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "store/tables.hpp"

namespace memtide::store {
namespace {

template <class... Numbers>
std::u32string pack(Numbers... numbers) {
    return {static_cast<char32_t>(numbers)...};
}

}  // namespace

NameId StackWriter::add_name(const std::string& text) {
    if (text.empty()) {
        return {};
    }
    const auto [entry, added] = name_ids_.try_emplace(text, NameId{static_cast<std::int32_t>(name_ids_.size() + 1)});
    if (added) {
        tables().names.insert(database_, entry->second, text);
    }
    return entry->second;
}

FrameId StackWriter::add_frame(const Frame& frame) {
    const auto function = add_name(frame.function);
    const auto file = add_name(frame.file);
    const auto library = add_name(frame.library);
    const auto [entry, added] = frame_ids_.try_emplace(
        pack(function.value, file.value, frame.line, library.value, frame.language, frame.origin),
        FrameId{static_cast<std::int32_t>(frames_.size() + 1)});
    if (added) {
        tables().frames.put(database_,
                            {entry->second, function, file, frame.line, library, frame.language, frame.origin});
        frames_.push_back({site_traits_of(frame), is_import_machinery(frame)});
    }
    return entry->second;
}

StackId StackWriter::add_stack(std::span<const FrameId> frames, Domain domain, const std::string& heap, GpuId gpu) {
    const std::string_view bytes(reinterpret_cast<const char*>(frames.data()), frames.size_bytes());
    const std::size_t key = std::hash<std::string_view>()(bytes) +
                            8 * (std::hash<std::string>()(heap) + 0x9E3779B9 * index_of(gpu)) +
                            static_cast<std::size_t>(domain);
    const StackId id{static_cast<std::int32_t>(stacks_.size() + 1)};
    if (const auto [entry, added] = stack_ids_.try_emplace(key, id); !added) {
        return entry->second;
    }

    std::vector<SiteTraits> traits;
    traits.reserve(frames.size());
    std::ranges::transform(frames, std::back_inserter(traits), [&](FrameId frame) { return facts_of(frame).traits; });
    const std::size_t site = choose_site(traits, domain);
    // What a module of the user's does at its top level is the job's own work.
    const auto before_site = traits[site].rank == SiteTraits::Rank::OwnLine ? frames.first(site) : frames;
    const StackFacts facts{.site = frames[site], .importing = std::ranges::any_of(before_site, [&](FrameId frame) {
                                                     return facts_of(frame).importing;
                                                 })};
    const FrameId owner = *std::ranges::min_element(
        frames, {}, [&](FrameId frame) { return facts_of(frame).traits.rank == SiteTraits::Rank::Allocator; });
    std::string path;
    for (const FrameId frame : frames) {
        const fmt::format_int digits(frame.value);
        path += path.empty() ? '[' : ',';
        path.append(digits.data(), digits.size());
    }
    tables().stacks.put(database_, {id, facts.site, owner, domain, facts.importing, heap, gpu});
    tables().stack_paths.insert(database_, id, path + ']');
    stacks_.push_back(facts);
    return id;
}

void StackWriter::show_file_as(const std::string& file, const std::string& shown) {
    database_.run("UPDATE names SET text = ? WHERE id = ?", shown, add_name(file));
}

void StackWriter::add_source(const std::string& file, std::span<const SourceLine> lines) {
    const auto name = add_name(file);
    for (const SourceLine& line : lines) {
        tables().source_lines.put(database_, {line, name}, "ON CONFLICT DO NOTHING");
    }
}

void StackWriter::remove_source(const std::string& file) {
    database_.run("DELETE FROM source_lines WHERE file = ?", add_name(file));
}

}  // namespace memtide::store
