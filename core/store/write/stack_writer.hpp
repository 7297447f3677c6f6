#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "model/site.hpp"
#include "store/sqlite.hpp"

namespace memtide::store {

/// Stores each distinct name, frame and stack once.
class StackWriter {
public:
    struct StackFacts {
        FrameId site;
        bool importing = false;
    };

    explicit StackWriter(Database& database) : database_(database) {}

    FrameId add_frame(const Frame& frame);
    /// `frames` is innermost first and not empty. `heap` names the inner heap that the blocks come from, if any.
    StackId add_stack(std::span<const FrameId> frames, Domain domain, const std::string& heap = {}, GpuId gpu = {});
    void add_source(const std::string& file, std::span<const SourceLine> lines);
    void remove_source(const std::string& file);

    bool has_file(const std::string& file) const { return name_ids_.contains(file); }
    /// Changes only what is stored: the file still goes by its own name here.
    void show_file_as(const std::string& file, const std::string& shown);

    const StackFacts& facts_of(StackId stack) const { return stacks_.at(static_cast<std::size_t>(stack.value) - 1); }

private:
    struct FrameFacts {
        SiteTraits traits;
        bool importing = false;
    };

    NameId add_name(const std::string& text);
    const FrameFacts& facts_of(FrameId frame) const { return frames_.at(static_cast<std::size_t>(frame.value) - 1); }

    Database& database_;
    std::unordered_map<std::string, NameId> name_ids_;
    /// By packed numbers.
    std::unordered_map<std::u32string, FrameId> frame_ids_;
    /// By a 64-bit hash, since the frames themselves would be most of the recorder's memory.
    std::unordered_map<std::size_t, StackId> stack_ids_;
    std::vector<FrameFacts> frames_;
    std::vector<StackFacts> stacks_;
};

}  // namespace memtide::store
