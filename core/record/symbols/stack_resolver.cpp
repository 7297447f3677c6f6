#include "record/symbols/stack_resolver.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "model/text.hpp"
#include "secrets/masking.hpp"
#include "store/write/capture_writer.hpp"
#include "system/proc/proc.hpp"

namespace memtide::record {
namespace {

constexpr int lines_around = 12;

/// These are under every job. Their lines are of no use to its author, and take a tenth of a second or more to read.
ModuleSymbols::Depth depth_for(const RawModule& module) {
    const std::string_view name = base_name(module.path);
    const bool is_runtime = module.interpreter || name.starts_with("libc.so") || name.starts_with("ld-linux");
    return is_runtime ? ModuleSymbols::Depth::Functions : ModuleSymbols::Depth::Lines;
}

bool is_import(std::string_view line) {
    return trim(line).starts_with("import ") || trim(line).starts_with("from ");
}

std::unique_ptr<ModuleSymbols> open_symbols(const RawModule& module) {
    const auto open = [&](const std::string& path) {
        return ModuleSymbols::open(path, module.build_id, depth_for(module));
    };
    if (auto symbols = open(module.path)) {
        return symbols;
    }
    // The job may have a file system of its own, may have changed folder, or may have deleted its executable.
    const system::Proc proc;
    const std::string mapped = proc.mapped_path(module.pid, module.address);
    if (auto symbols = open(proc.path(module.pid, "root") + mapped)) {
        return symbols;
    }
    return module.build_id.empty() ? nullptr : open(proc.path(module.pid, "exe"));
}

}  // namespace

void StackResolver::add(const RawModule& module) {
    Code& code = code_[module.key];
    code.frame.library = std::filesystem::path(module.path).lexically_normal();
    code.interpreter = module.interpreter;
    // The vDSO has a name but no file.
    if (module.path.starts_with('/')) {
        if (const auto component = versions_.discover(code.frame, module.build_id)) {
            writer_.put_component(*component);
        }
        code.symbols = open_symbols(module);
        if (!code.symbols) {
            const std::string_view name = base_name(module.path);
            writer_.put_notice(fmt::format("symbols {}", name),
                               fmt::format("{} has no function names: it was deleted, rebuilt or unreadable.", name));
        }
    }
}

void StackResolver::add(RawFunction function) {
    Frame& frame = code_[function.key].frame;
    frame = {.function = std::move(function.name), .file = std::move(function.file), .language = Language::Python};
    frame.origin = origins_.classify(frame);
    if (const auto component = versions_.discover(frame, {})) {
        writer_.put_component(*component);
    }
}

void StackResolver::add(const RawStack& stack) {
    ResolvedStack& resolved = stacks_[stack.key];
    program_started_ = resolved.program_started = stack.program_started;
    resolved.frames.reserve(stack.frames.size());
    for (const wire::StackFrame& raw : stack.frames) {
        const auto& frames = frames_at(raw);
        resolved.frames.insert(resolved.frames.end(), frames.begin(), frames.end());
    }
    if (!stack.frames.empty()) {
        const Code& innermost = code_[stack.frames.front().code];
        resolved.starts_in_python = innermost.interpreter || innermost.frame.language == Language::Python;
    }
}

std::vector<FrameId> StackResolver::frames_on_gpu(const StackUse& use) {
    const ResolvedStack& own = stacks_[use.key];
    std::vector<FrameId> frames = use.key != 0 ? own.frames : std::vector<FrameId>{};
    if (use.caller != 0 &&
        std::ranges::any_of(frames, [&](FrameId frame) { return autograd_threads_.contains(frame); })) {
        std::ranges::copy(stacks_[use.caller].frames, std::back_inserter(frames));
    }
    return frames.empty() ? std::vector{writer_.stacks().add_frame({.function = "(allocated unseen)"})} : frames;
}

void StackResolver::add(const StackUse& use) {
    store::StackWriter& stacks = writer_.stacks();
    ResolvedStack& resolved = stacks_[use.key];
    if (resolved.frames.empty()) {
        resolved.frames.push_back(stacks.add_frame({}));
    }
    // The interpreter takes some memory straight from malloc, and under PYTHONMALLOC=malloc all of it.
    const Domain domain = use.domain == Domain::Heap && resolved.starts_in_python ? Domain::Python : use.domain;
    const StackId id = stored_ids_.emplace_back(
        stacks.add_stack(use.gpu ? frames_on_gpu(use) : resolved.frames, domain, use.heap, use.gpu));
    if (const auto site = without_source_.extract(stacks.facts_of(id).site)) {
        program_started_ = stacks_[use.key].program_started;
        store_source(site.mapped().first->frame.file, site.mapped().second, 0);
    }
}

StackId StackResolver::stack_of(const KeepingLine& line) {
    Frame frame = line.frame;
    frame.origin = origins_.classify(frame);
    const FrameId id = writer_.stacks().add_frame(frame);
    program_started_ = line.program_started;
    store_source(frame.file, frame.line, lines_around);
    return writer_.stacks().add_stack({&id, 1}, Domain::Python);
}

void StackResolver::release_pages() {
    for (const auto& [key, code] : code_) {
        if (code.symbols) {
            code.symbols->release_pages();
        }
    }
}

const std::vector<FrameId>& StackResolver::frames_at(const wire::StackFrame& raw) {
    Code& code = code_[raw.code];
    const auto [entry, added] = code.frames_by_position.try_emplace(raw.position);
    if (!added) {
        return entry->second;
    }
    for (const Frame& frame : describe(code, raw.position)) {
        const FrameId id = entry->second.emplace_back(writer_.stacks().add_frame(frame));
        if (frame.function.starts_with("torch::autograd::Engine::thread_init")) {
            autograd_threads_.insert(id);
        }
        if (frame.origin == Origin::User) {
            store_source(frame.file, frame.line, lines_around);
        } else if (frame.language == Language::Python) {
            without_source_.try_emplace(id, &code, frame.line);
        }
    }
    return entry->second;
}

std::vector<Frame> StackResolver::describe(Code& code, std::uint64_t position) {
    if (code.frame.language == Language::Python) {
        Frame frame = code.frame;
        frame.line = static_cast<int>(position & 0xFFFFFFFU);
        return {frame};
    }
    std::vector<Frame> frames = code.symbols ? code.symbols->frames_at(position) : std::vector<Frame>(1);
    for (Frame& frame : frames) {
        frame.library = code.frame.library;
        frame.line = std::clamp(frame.line, 0, 0xFFFFFFF);
        frame.origin = code.interpreter ? Origin::Installed : origins_.classify(frame);
        // An offset is something to give to addr2line, but in other people's code it only splits stacks apart.
        if (frame.function.empty() && frame.origin == Origin::User) {
            frame.function = fmt::format("{:#x}", position);
        }
    }
    return frames;
}

void StackResolver::add(NotebookCell cell) {
    const std::string file = cell.file;
    cells_[file] = std::move(cell);
    if (writer_.stacks().has_file(file)) {
        store_cell(file);
    }
}

void StackResolver::store_cell(const std::string& file) {
    const auto cell = cells_.extract(file);
    if (!cell) {
        return;
    }
    writer_.stacks().show_file_as(file, fmt::format("In[{}]", cell.mapped().number));
    std::vector<SourceLine> lines;
    const std::vector<std::string>& typed = omissions_.source ? std::vector<std::string>{} : cell.mapped().lines;
    for (const std::string& text : omissions_.secrets ? secrets::mask_source(typed) : typed) {
        lines.push_back({static_cast<int>(lines.size() + 1), text});
    }
    writer_.stacks().add_source(file, lines);
}

void StackResolver::store_source(const std::string& file, int line, int context) {
    store_cell(file);
    if (omissions_.source || line <= 0) {
        return;
    }
    SourceFiles::Excerpt excerpt = sources_.lines(file, line - context, line + context, program_started_);
    // Settings files are in many stacks for their imports alone, and what stands near those is of no use.
    if (const auto own = std::ranges::find(excerpt.lines, line, &SourceLine::number);
        own != excerpt.lines.end() && is_import(own->text)) {
        excerpt.lines = {*own};
    }
    writer_.stacks().add_source(file, excerpt.lines);
    if (excerpt.version == SourceFiles::Version::Several) {
        writer_.stacks().remove_source(file);
    }
    if (excerpt.version != SourceFiles::Version::Known) {
        writer_.put_notice("changed source",
                           fmt::format("Files that changed while the job ran, such as {}, are not quoted: their lines "
                                       "may have moved.",
                                       base_name(file)));
    }
}

}  // namespace memtide::record
