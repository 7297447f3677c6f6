#include "store/stack_writer.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace memtide::store {
namespace {

template <class... Numbers>
std::u32string pack(Numbers... numbers) {
    return {static_cast<char32_t>(numbers)...};
}

}  // namespace

std::optional<NameId> StackWriter::add_name(const std::string& text) {
    if (text.empty()) {
        return std::nullopt;
    }
    const auto [entry, added] = name_ids_.try_emplace(text, NameId{static_cast<std::int32_t>(name_ids_.size() + 1)});
    if (added) {
        database_.run("INSERT INTO names VALUES (?, ?)", entry->second, text);
    }
    return entry->second;
}

FrameId StackWriter::add_frame(const Frame& frame) {
    const auto function = add_name(frame.function);
    const auto file = add_name(frame.file);
    const auto library = add_name(frame.library);
    const auto number = [](std::optional<NameId> name) { return name.value_or(NameId{}).value; };
    const auto [entry, added] = frame_ids_.try_emplace(
        pack(number(function), number(file), frame.line, number(library), frame.language, frame.origin),
        FrameId{static_cast<std::int32_t>(frames_.size() + 1)});
    if (added) {
        database_.run("INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?)", entry->second, function, file,
                      null_if_empty(frame.line), library, frame.language, frame.origin);
        frames_.push_back({.site_rank = site_rank(frame.origin, frame.line),
                           .allocator = frame.origin == Origin::Allocator,
                           .importing = is_import_machinery(frame)});
    }
    return entry->second;
}

StackId StackWriter::add_stack(std::span<const FrameId> frames, Domain domain) {
    const std::string_view bytes(reinterpret_cast<const char*>(frames.data()), frames.size_bytes());
    const std::size_t key = std::hash<std::string_view>()(bytes) + static_cast<std::size_t>(domain);
    const StackId id{static_cast<std::int32_t>(stacks_.size() + 1)};
    if (const auto [entry, added] = stack_ids_.try_emplace(key, id); !added) {
        return entry->second;
    }

    const StackFacts facts{
        .site = *std::ranges::min_element(frames, {}, [&](FrameId frame) { return facts_of(frame).site_rank; }),
        .importing = std::ranges::any_of(frames, [&](FrameId frame) { return facts_of(frame).importing; })};
    const FrameId owner =
        *std::ranges::min_element(frames, {}, [&](FrameId frame) { return facts_of(frame).allocator; });
    std::string path;
    for (const FrameId frame : frames) {
        const fmt::format_int digits(frame.value);
        path += path.empty() ? '[' : ',';
        path.append(digits.data(), digits.size());
    }
    database_.run("INSERT INTO stacks VALUES (?, ?, ?, ?, ?)", id, facts.site, owner, domain, facts.importing);
    database_.run("INSERT INTO stack_paths VALUES (?, ?)", id, path + ']');
    stacks_.push_back(facts);
    return id;
}

void StackWriter::show_file_as(const std::string& file, const std::string& shown) {
    database_.run("UPDATE names SET text = ? WHERE id = ?", shown, add_name(file));
}

void StackWriter::add_source(const std::string& file, std::span<const SourceLine> lines) {
    const auto name = add_name(file);
    for (const SourceLine& line : lines) {
        database_.run("INSERT OR IGNORE INTO source_lines VALUES (?, ?, ?)", name, line.number, line.text);
    }
}

}  // namespace memtide::store
