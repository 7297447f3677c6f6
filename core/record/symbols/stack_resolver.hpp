#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <set>
#include <unordered_map>

#include "record/messages.hpp"
#include "record/omissions.hpp"
#include "record/symbols/module_symbols.hpp"
#include "record/symbols/source_files.hpp"
#include "record/symbols/versions.hpp"
#include "system/origin_classifier.hpp"

namespace memtide::store {
class CaptureWriter;
}

namespace memtide::record {

/// Turns the probe's stacks of addresses and keys into the capture's frames, stacks and source lines.
class StackResolver {
public:
    StackResolver(store::CaptureWriter& writer, Omissions omissions, std::string_view own_packages)
        : writer_(writer), omissions_(omissions), origins_(own_packages) {}

    void add(const RawModule& module);
    void add(RawFunction function);
    void add(const RawStack& stack);
    void add(const StackUse& use);
    /// Its frames are shown by its number. One that is in no stack is not stored.
    void add(NotebookCell cell);

    /// A stack of that line alone.
    StackId stack_of(const KeepingLine& line);

    void release_pages();

    StackId stored_id(StackId provisional) const {
        return stored_ids_.at(static_cast<std::size_t>(provisional.value) - 1);
    }

private:
    struct Code {
        /// Of a module: its library and language. Of a Python function: all but the line.
        Frame frame;
        bool interpreter = false;
        std::unique_ptr<ModuleSymbols> symbols;
        boost::unordered_flat_map<std::uint64_t, std::vector<FrameId>> frames_by_position;
    };

    const std::vector<FrameId>& frames_at(const wire::StackFrame& raw);
    std::vector<Frame> describe(Code& code, std::uint64_t position);
    /// Those of a thread that works for a backward pass go on into the stack that waits for it.
    std::vector<FrameId> frames_on_gpu(const StackUse& use);
    void store_source(const std::string& file, int line, int context);

    void store_cell(const std::string& file);

    store::CaptureWriter& writer_;
    Omissions omissions_;
    system::OriginClassifier origins_;
    SourceFiles sources_{omissions_.secrets};
    /// Of the stack that is being added.
    Time program_started_{};
    Versions versions_;
    /// By file, until a frame needs them.
    std::unordered_map<std::string, NotebookCell> cells_;
    std::unordered_map<std::uint64_t, Code> code_;

    struct ResolvedStack {
        std::vector<FrameId> frames;
        Time program_started{};
        bool starts_in_python = false;
    };
    boost::unordered_flat_map<std::uint64_t, ResolvedStack> stacks_;
    std::vector<StackId> stored_ids_;
    /// The frames with which such threads begin.
    std::set<FrameId> autograd_threads_;
    /// Python frames outside the user's code, whose source is stored only if one turns out to be a site.
    std::unordered_map<FrameId, std::pair<const Code*, int>> without_source_;
};

}  // namespace memtide::record
